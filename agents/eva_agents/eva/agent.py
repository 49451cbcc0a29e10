"""Algorithm 1: one glimpse of EVA. Numbers in brackets are the paper's equations."""

import torch
from torch import nn

from eva_agents.agent import Agent, Spec, Step, Tensors
from eva_agents.eva.config import EvaConfig
from eva_agents.eva.encoder import GlimpseEncoder
from eva_agents.eva.gate import Gate, gate_penalties
from eva_agents.eva.variance import control_variance, label_error, self_error
from eva_agents.parts.locator import Baseline, Locator
from eva_agents.parts.priority import PriorityMap


class Eva(Agent):
    """A lower LSTM moves the eye, an upper one classifies, and a gate stands between them."""

    config_type = EvaConfig
    config: EvaConfig

    def __init__(self, spec: Spec, config: EvaConfig | None = None) -> None:
        config = config or EvaConfig()
        super().__init__(spec, config)
        self.reads_labels = config.error == "label"
        self.encoder = GlimpseEncoder(spec, config)
        features, classes = self.encoder.width, len(spec.classes)
        evidence = config.lower + features
        self.lower = _lstm(features + config.context, config.lower)
        self.gate = Gate(evidence, config) if config.gate else None
        self.upper = _lstm(2 * config.upper if config.gate else evidence, config.upper)
        self.classifier = nn.Linear(config.upper, classes)
        self.auxiliary = nn.Linear(features, classes) if config.auxiliary else None
        self.locator = (
            PriorityMap(config.lower, config.head, config.priority_side, spec)
            if config.priority_side
            else Locator(config.lower, config.head)
        )
        self.baseline = Baseline(config.lower + config.upper + 1, config.head)

    def initial_state(self, observation: Tensors) -> Tensors:
        config, classes = self.config, len(self.spec.classes)
        zero = torch.zeros_like(observation["time"][:, 0])
        widths = {
            **dict.fromkeys(["lower", "lower_cell"], config.lower),
            **dict.fromkeys(["upper", "upper_cell", "gate"], config.upper),
            "feature_sum": self.encoder.width,
            "visited": config.priority_side**2,
        }
        return {
            **{name: zero.new_zeros(len(zero), width) for name, width in widths.items()},
            **dict.fromkeys(["short_error", "long_error", "seen"], zero),
            "next_sigma": zero + (config.sigma_min + config.sigma_max) / 2,
            "probabilities": zero.new_full((len(zero), classes), 1 / classes),
        }

    def step(self, observation: Tensors, state: Tensors) -> Step:
        sigma = state["next_sigma"]  # σ_t
        new = state | {"sigma": sigma}

        features, context = self.encoder(observation)  # φ, ψ (3)
        glimpse = torch.cat([features, context], dim=1)  # s_t (3)
        lower, new["lower_cell"] = self.lower(glimpse, (state["lower"], state["lower_cell"]))  # (4)

        relayed, penalties = torch.cat([lower, features], dim=1), {}
        if self.gate is not None:
            relayed, gates = self.gate(relayed, sigma, state)  # U_t (9 to 15)
            penalties = gate_penalties(gates["top_down"], gates["bottom_up"], self.config)  # (18)
            new |= gates
        upper, new["upper_cell"] = self.upper(
            relayed, (state["upper"], state["upper_cell"])
        )  # (15)
        logits = self.classifier(upper)  # (2)

        if isinstance(self.locator, PriorityMap):
            new["visited"] = self.locator.visit(state["visited"], observation["location"])
            fixation = self.locator(lower, new["visited"], sigma)
        else:
            fixation = self.locator(lower, sigma)  # (5)

        probabilities = logits.detach().float().softmax(dim=1)
        if self.config.variance_control:
            if self.reads_labels and self.training:
                error = label_error(probabilities, observation["label"])
            else:
                error = self_error(probabilities, state["probabilities"])
            new |= control_variance(error, state, self.config)  # σ_{t+1} (6 to 8)

        auxiliary = None
        if self.auxiliary is not None and self.training:
            new["feature_sum"], new["seen"] = state["feature_sum"] + features, state["seen"] + 1
            auxiliary = self.auxiliary(new["feature_sum"] * new["seen"][:, None].rsqrt())

        new |= {"lower": lower, "upper": upper, "probabilities": probabilities}
        baseline = self.baseline(lower, upper, observation["time"])
        return Step(logits, fixation, baseline, new, auxiliary, penalties)

    def trace(self, state: Tensors) -> Tensors:
        """σ_t, both LSTMs' states, and the means of the gate and of its two inputs."""
        traces = {name: state[name] for name in ("sigma", "lower", "upper")}
        if self.gate is not None:
            traces["gate"] = state["gate"].mean(dim=1)
            traces |= {f"gate_{name}": state[name] for name in ("top_down", "bottom_up")}
        return traces


def _lstm(inputs: int, units: int) -> nn.LSTMCell:
    lstm = nn.LSTMCell(inputs, units)
    nn.init.constant_(lstm.bias_ih[units : 2 * units], 2)  # the forget gate starts open
    return lstm
