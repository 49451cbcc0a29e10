"""DRAM (Ba et al., 2015), with EVA's glimpse encoder, as in the EVA paper."""

from typing import Any, ClassVar

import torch
from torch import nn

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.auxiliary import make_auxiliary
from eva_agents.parts.cnn import CompactCnn, standardized
from eva_agents.parts.encoder import make_encoder
from eva_agents.parts.layers import Classifier, lstm
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.parts.recurrent import RecurrentAgent
from eva_agents.parts.stopper import make_stopper
from eva_agents.rivals.configs import DramConfig

CONTEXT_CHANNELS, CONTEXT_MAP = (16, 32), 3


class Dram(RecurrentAgent):
    """The lower LSTM classifies. The upper LSTM moves the eye, and only it sees the overview."""

    config_type = DramConfig
    config: DramConfig
    default_sensing: ClassVar[dict[str, Any]] = {"overview": 16}

    def __init__(self, spec: Spec, config: DramConfig | None = None) -> None:
        config = config or DramConfig()
        super().__init__(spec, config)
        self.encoder = make_encoder(spec, config)
        context = CompactCnn(spec.channels, spec.needed_overview, CONTEXT_CHANNELS, CONTEXT_MAP)
        self.context = nn.Sequential(context, nn.Linear(context.width, config.upper))
        features, classes = self.encoder.width, len(spec.classes)
        self.lower = lstm(features + config.context, config.lower)
        self.upper = lstm(config.lower, config.upper)
        self.classifier = Classifier(config.lower, classes)
        self.auxiliary = make_auxiliary(config.auxiliary, features, classes)
        self.locator = make_locator(config.upper, config.head, config.priority_side, spec)
        self.baseline = Baseline(config.lower + config.upper + 1, config.head)
        self.stopper = make_stopper(spec, features, config.lower + config.upper, config.head)

    def initial_state(self, observation: Tensors) -> Tensors:
        gist = self.context(standardized(observation["overview"]))
        return super().initial_state(observation) | {"upper": gist.tanh(), "upper_cell": gist}

    def encode(self, observation: Tensors) -> Tensors:
        features, context = self.encoder(observation)
        return observation | {"features": features, "sensed": torch.cat([features, context], 1)}

    def recur(self, glimpse: Tensors, state: Tensors) -> Step:
        lower, lower_cell = self.lower(glimpse["sensed"], (state["lower"], state["lower_cell"]))
        upper, upper_cell = self.upper(lower, (state["upper"], state["upper_cell"]))

        logits, heads_state = self.answer(self.classifier(lower), glimpse, state)
        sigma = torch.full_like(glimpse["time"][:, 0], self.config.sigma)
        fixation, locator_state = self.locator(upper, sigma, glimpse["location"], state)
        baseline = self.baseline(lower, upper, glimpse["time"])
        new = {"lower": lower, "lower_cell": lower_cell, "upper": upper, "upper_cell": upper_cell}
        return Step(logits, fixation, baseline, state | new | heads_state | locator_state)
