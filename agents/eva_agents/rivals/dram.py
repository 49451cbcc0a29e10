"""DRAM (Ba et al., 2015), with EVA's glimpse encoder, as in the EVA paper."""

from typing import Any, ClassVar

import torch
from torch import nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.aids import RunningClassifier
from eva_agents.parts.cnn import CompactCnn, standardized
from eva_agents.parts.encoder import GlimpseEncoder
from eva_agents.parts.layers import lstm, zeros
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.rivals.configs import DramConfig

CONTEXT_CHANNELS, CONTEXT_MAP = (16, 32), 3


class Dram(Agent):
    """The lower LSTM classifies. The upper one moves the eye, and alone is told of the overview."""

    config_type = DramConfig
    config: DramConfig
    default_sensing: ClassVar[dict[str, Any]] = {"overview": 16}

    def __init__(self, spec: Spec, config: DramConfig | None = None) -> None:
        config = config or DramConfig()
        super().__init__(spec, config)
        self.encoder = GlimpseEncoder(spec, config)
        context = CompactCnn(spec.channels, spec.needed_overview, CONTEXT_CHANNELS, CONTEXT_MAP)
        self.context = nn.Sequential(context, nn.Linear(context.width, config.upper))
        features, classes = self.encoder.width, len(spec.classes)
        self.lower = lstm(features + config.context, config.lower)
        self.upper = lstm(config.lower, config.upper)
        self.classifier = nn.Linear(config.lower, classes)
        self.auxiliary = RunningClassifier(features, classes) if config.auxiliary else None
        self.locator = make_locator(config.upper, config.head, config.priority_side, spec)
        self.baseline = Baseline(config.lower + config.upper + 1, config.head)

    def initial_state(self, observation: Tensors) -> Tensors:
        config, gist = self.config, self.context(standardized(observation["overview"]))
        return {
            **zeros(observation, lower=config.lower, lower_cell=config.lower),
            **zeros(observation, visited=config.priority_side**2),
            **zeros(observation, feature_sum=self.encoder.width, seen=1),
            "upper": gist.tanh(),
            "upper_cell": gist,
        }

    def encode(self, observation: Tensors) -> Tensors:
        features, context = self.encoder(observation)
        return observation | {"features": features, "glimpse": torch.cat([features, context], 1)}

    def update(self, features: Tensors, state: Tensors) -> Step:
        glimpse, location, time = features["glimpse"], features["location"], features["time"]
        new = dict(state)
        lower, new["lower_cell"] = self.lower(glimpse, (state["lower"], state["lower_cell"]))
        upper, new["upper_cell"] = self.upper(lower, (state["upper"], state["upper_cell"]))

        sigma = torch.full_like(time[:, 0], self.config.sigma)
        fixation, new["visited"] = self.locator(upper, sigma, location, state["visited"])
        summed = features["features"]
        auxiliary, sums = self.auxiliary.step(summed, state) if self.auxiliary else (None, {})
        new |= sums | {"lower": lower, "upper": upper}
        baseline = self.baseline(lower, upper, time)
        return Step(self.classifier(lower), fixation, baseline, new, auxiliary)

    def trace(self, state: Tensors) -> Tensors:
        return {name: state[name] for name in ("lower", "upper")}
