"""Section 3.4: the gate between the two LSTMs (equations 9 to 15), and its penalties (18, 19)."""

import math

import torch
from torch import Tensor, nn

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.eva.config import EvaConfig
from eva_agents.parts.interfaces import Gate
from eva_agents.parts.layers import zeros

LOG_FLOOR = 1e-6  # ε in equation 19


class OpenGate(Gate):
    """The ablation without a gate: the upper LSTM reads the evidence unchanged."""

    def __init__(self, evidence: int) -> None:
        super().__init__()
        self.width = evidence

    def forward(self, evidence: Tensor, sigma: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        return evidence, {}


class AttentionGate(Gate):
    def __init__(self, evidence: int, config: EvaConfig) -> None:
        super().__init__()
        self.config, self.width = config, 2 * config.upper
        self.top_down = nn.Linear(config.upper, config.upper)  # f_td
        self.bottom_up = nn.Linear(config.lower, config.upper)  # f_bu
        self.query = nn.Linear(config.upper, config.upper, bias=False)  # W_Q
        self.key = nn.Linear(evidence, config.upper, bias=False)  # W_K
        self.value = nn.Linear(evidence, config.upper, bias=False)  # W_V
        # With zero biases β would start below the clamp, where it gets no gradient.
        nn.init.constant_(self.top_down.bias, 0.7)
        nn.init.constant_(self.bottom_up.bias, 0.3)

    def initial_state(self, observation: Tensors) -> Tensors:
        zero = torch.zeros_like(observation["time"][:, 0])
        return zeros(observation, gate=self.config.upper) | {"top_down": zero, "bottom_up": zero}

    def forward(self, evidence: Tensor, sigma: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return U_t (N, 2·upper) and the gate's new state.

        `evidence` is [h¹_t ∥ φ], `sigma` is σ_t (N,), and `state` is that of step t - 1.
        """
        upper, sigma, memory = state["upper"], sigma[:, None], self.config.gate_memory
        top_down = self.top_down(upper).relu()
        bottom_up = self.bottom_up(state["lower"]).relu()
        instant = instant_gate(top_down, bottom_up, sigma)
        gate = memory * state["gate"] + (1 - memory) * instant  # (10)

        query, key, value = self.query(upper), self.key(evidence), self.value(evidence)  # (11, 12)
        match = (query * key).sum(dim=1, keepdim=True) / math.sqrt(query.shape[1])
        attention = match.sigmoid()  # α_t (13)
        admitted = (1 - gate) * (attention + self.config.attention_floor) * value  # z_t (14)
        kept = gate * upper  # ρ_t (14)
        means = {"top_down": top_down.mean(dim=1), "bottom_up": bottom_up.mean(dim=1)}
        return torch.cat([admitted, kept], dim=1), {"gate": gate, **means}  # (15)

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        top_down, bottom_up = (episodes.stacked(n).flatten() for n in ("top_down", "bottom_up"))
        return gate_penalties(top_down, bottom_up, self.config)

    def trace(self, state: Tensors) -> Tensors:
        """Return the means of the gate and of its two inputs."""
        inputs = {f"gate_{name}": state[name] for name in ("top_down", "bottom_up")}
        return {"gate": state["gate"].mean(dim=1), **inputs}


def instant_gate(top_down: Tensor, bottom_up: Tensor, sigma: Tensor) -> Tensor:
    return ((top_down - sigma) * (bottom_up + sigma)).clamp(0, 1)  # β_t (9)


def gate_penalties(top_down: Tensor, bottom_up: Tensor, config: EvaConfig) -> Tensors:
    """Return equation 18's last three terms, from each image's mean gates β_t and β_b (N,)."""
    # The ReLUs are unbounded. Without the clamp, the entropy term would push them up for ever.
    gates = torch.stack([top_down, bottom_up]).float().clamp(max=1)
    entropy = -(gates * torch.log(gates + LOG_FLOOR)).sum(dim=0)  # H_β (19)
    return {
        "gate_cost": config.gate_cost * bottom_up.mean(),
        "gate_l1": config.gate_l1 * bottom_up.abs().mean(),
        "gate_entropy": config.gate_entropy * entropy.mean(),
    }
