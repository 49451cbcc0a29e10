"""RAM (Mnih et al., 2014), and MRAM, which gives it a second LSTM."""

import torch
from torch import nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.aids import Modulation, RunningClassifier
from eva_agents.parts.encoder import Patches
from eva_agents.parts.layers import lstm, mlp, zeros
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.rivals.configs import RamConfig


class Ram(Agent):
    """The lower LSTM moves the eye. It also classifies, unless there is an upper one."""

    config_type = RamConfig
    config: RamConfig

    def __init__(self, spec: Spec, config: RamConfig | None = None) -> None:
        config = config or RamConfig()
        super().__init__(spec, config)
        features, units, classes = config.features, config.units, len(spec.classes)
        self.patches = Patches(spec, config)
        self.what = mlp(spec.scales * self.patches.pixels, config.hidden, features)
        self.where = mlp(2, config.hidden, features)
        self.modulation = Modulation(features, config.modulation_units) if config.modulate else None
        self.lower = lstm(features, units)
        self.upper = lstm(units, units) if config.levels == 2 else None
        self.classifier = nn.Linear(units, classes)
        self.auxiliary = RunningClassifier(features, classes) if config.auxiliary else None
        self.locator = make_locator(units, config.head, config.priority_side, spec)
        self.baseline = Baseline(units + 1, 0 if config.detach else config.head)

    def initial_state(self, observation: Tensors) -> Tensors:
        config = self.config
        levels = ["lower", "lower_cell", "upper", "upper_cell"][: 2 * config.levels]
        others = {"visited": config.priority_side**2, "feature_sum": config.features, "seen": 1}
        return zeros(observation, **dict.fromkeys(levels, config.units), **others)

    def encode(self, observation: Tensors) -> Tensors:
        location = observation["location"]
        what = self.what(self.patches(observation).flatten(1))
        if self.modulation is not None:
            what = self.modulation.scale(what, location)
        return observation | {"glimpse": (what + self.where(location)).relu()}

    def update(self, features: Tensors, state: Tensors) -> Step:
        glimpse, location, time = features["glimpse"], features["location"], features["time"]
        new = dict(state)
        lower, new["lower_cell"] = self.lower(glimpse, (state["lower"], state["lower_cell"]))
        new["lower"] = top = lower
        if self.upper is not None:
            top, new["upper_cell"] = self.upper(lower, (state["upper"], state["upper_cell"]))
            new["upper"] = top

        read = lower.detach() if self.config.detach else lower
        sigma = torch.full_like(time[:, 0], self.config.sigma)
        fixation, new["visited"] = self.locator(read, sigma, location, state["visited"])
        auxiliary, sums = self.auxiliary.step(glimpse, state) if self.auxiliary else (None, {})
        return Step(self.classifier(top), fixation, self.baseline(top, time), new | sums, auxiliary)

    def trace(self, state: Tensors) -> Tensors:
        return {name: state[name] for name in ("lower", "upper") if name in state}
