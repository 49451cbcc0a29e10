"""RAM (Mnih et al., 2014), and MRAM, which gives it a second LSTM."""

import torch

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.auxiliary import make_auxiliary
from eva_agents.parts.encoder import Patches
from eva_agents.parts.layers import Classifier, lstm, mlp
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.parts.modulation import Modulation
from eva_agents.parts.recurrent import RecurrentAgent
from eva_agents.parts.search import SearchEncoder
from eva_agents.parts.stopper import make_stopper
from eva_agents.rivals.configs import RamConfig


class Ram(RecurrentAgent):
    """RAM or MRAM. The lower LSTM moves the eye, and also classifies if there is no upper one."""

    config_type = RamConfig
    config: RamConfig

    def __init__(self, spec: Spec, config: RamConfig | None = None) -> None:
        config = config or RamConfig()
        super().__init__(spec, config)
        features, units, classes = config.features, config.units, len(spec.classes)
        if spec.has_target:  # As published, it would see neither the target nor the overview.
            if config.patch_side:
                raise ValueError("Search has an encoder of its own. Leave patch_side out.")
            self.encoder = SearchEncoder(spec, features, config.hidden)
            self.where: torch.nn.Module = torch.nn.Linear(config.hidden, features)
        else:
            self.patches = Patches(spec, config)
            self.what = mlp(spec.scales * self.patches.pixels, config.hidden, features)
            self.where = mlp(2, config.hidden, features)
        self.modulation = Modulation(features, config.modulation_units) if config.modulate else None
        self.lower = lstm(features, units)
        self.upper = lstm(units, units) if config.levels == 2 else None
        self.classifier = Classifier(units, classes)
        self.auxiliary = make_auxiliary(config.auxiliary, features, classes)
        self.locator = make_locator(units, config.head, config.priority_side, spec)
        self.baseline = Baseline(units + 1, 0 if config.detach else config.head)
        self.stopper = make_stopper(spec, features, config.levels * units, config.head)

    def encode(self, observation: Tensors) -> Tensors:
        location = observation["location"]
        if self.spec.has_target:
            what, context = self.encoder(observation)
        else:
            what, context = self.what(self.patches(observation).flatten(1)), location
        if self.modulation is not None:
            what = self.modulation.scale(what, location)
        return observation | {"features": (what + self.where(context)).relu()}

    def recur(self, glimpse: Tensors, state: Tensors) -> Step:
        lower, lower_cell = self.lower(glimpse["features"], (state["lower"], state["lower_cell"]))
        new, top = {"lower": lower, "lower_cell": lower_cell}, lower
        if self.upper is not None:
            top, upper_cell = self.upper(lower, (state["upper"], state["upper_cell"]))
            new |= {"upper": top, "upper_cell": upper_cell}

        logits, heads_state = self.answer(self.classifier(top), glimpse, state)
        hidden = lower.detach() if self.config.detach else lower
        sigma = torch.full_like(glimpse["time"][:, 0], self.config.sigma)
        fixation, locator_state = self.locator(hidden, sigma, glimpse["location"], state)
        baseline = self.baseline(top, glimpse["time"])
        return Step(logits, fixation, baseline, state | new | heads_state | locator_state)
