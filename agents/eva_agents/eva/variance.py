"""Section 3.3: the prediction error sets the spread of the next fixation (equations 6 to 8)."""

from typing import Any

import torch
from torch import Tensor

from eva_agents.core.episodes import Tensors
from eva_agents.core.spec import Spec
from eva_agents.eva.config import EvaConfig
from eva_agents.parts.interfaces import Part


class FixedVariance(Part):
    """The ablation: σ stays at its first value."""

    def __init__(self, spec: Spec, config: EvaConfig) -> None:
        super().__init__()
        self.config, self.classes = config, len(spec.classes)

    def initial_state(self, observation: Tensors) -> Tensors:
        return first_variance(torch.zeros_like(observation["time"][:, 0]), self.config)

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> Tensors:
        """Return the new entries of the state. `sigma` is σ_t, and `next_sigma` is σ_{t+1}."""
        return {}


class VarianceControl(FixedVariance):
    @property
    def reads_labels(self) -> bool:  # type: ignore[override]
        return self.config.error != "self"

    def initial_state(self, observation: Tensors) -> Tensors:
        ones = observation["time"].new_ones(observation["time"].shape[0], self.classes)
        return super().initial_state(observation) | {"probabilities": ones / self.classes}

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> Tensors:
        probabilities, previous = logits.detach().float().softmax(dim=1), state["probabilities"]
        if self.reads_labels and self.training:
            error = training_error(self.config.error, probabilities, previous, glimpse["label"])
        else:
            error = self_error(probabilities, previous)
        new = {"sigma": state["next_sigma"], "probabilities": probabilities}
        return new | control_variance(error, state, self.config)


def self_error(probabilities: Tensor, previous: Tensor) -> Tensor:
    """Return e_t without labels: the probability that moved between classes, from 0 to 1."""
    return (probabilities - previous).abs().sum(dim=1) / 2


def label_error(probabilities: Tensor, labels: Tensor) -> Tensor:
    """Return e_t from the label. This leaks to the classifier, through σ and the gate."""
    return 1 - probabilities.gather(1, labels[:, None])[:, 0]


def training_error(reading: str, probabilities: Tensor, previous: Tensor, labels: Tensor) -> Tensor:
    """Return e_t from the label, in one of three ways, since section 3.5 does not define it.

    "label-change" leaks less of the label than the plain error, and "label-batch" leaks least.
    """
    error = label_error(probabilities, labels)
    if reading == "label-change":
        return (error - label_error(previous, labels)).abs()
    return error.mean().expand_as(error) if reading == "label-batch" else error


def first_variance(zero: Tensor, config: Any) -> Tensors:
    """Return the initial state, before any error. `zero` is a tensor (N,) of zeros."""
    sigma = zero + (config.sigma_min + config.sigma_max) / 2
    return {"short_error": zero, "long_error": zero, "sigma": sigma, "next_sigma": sigma}


def control_variance(error: Tensor, state: Tensors, config: Any) -> Tensors:
    """Return the two running errors and σ_{t+1}, each (N,), after the error e_t."""
    short, long = config.short_memory, config.long_memory  # τ
    short_error = short * state["short_error"] + (1 - short) * error  # (6)
    long_error = long * state["long_error"] + (1 - long) * error  # (6)
    uncertainty = (short_error - long_error).abs()  # u_t (7)
    spread = config.sigma_max - config.sigma_min
    sigma = config.sigma_min + spread * torch.tanh(config.sigma_gain * uncertainty)  # (8)
    return {"short_error": short_error, "long_error": long_error, "next_sigma": sigma}
