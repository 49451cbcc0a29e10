import math

import pytest
import torch

from eva_agents import EvaConfig
from eva_agents.eva.gate import AttentionGate, gate_penalties


def test_the_gate_follows_equations_9_to_15():
    gate = AttentionGate(3, EvaConfig(lower=3, upper=3, gate_memory=0.75, attention_floor=0.1))
    eye, zero = torch.eye(3), torch.zeros(3)
    weights = {"top_down": eye, "bottom_up": eye, "query": eye, "key": 2 * eye, "value": -eye}
    biases = {"top_down.bias": zero, "bottom_up.bias": zero}
    gate.load_state_dict({f"{name}.weight": value for name, value in weights.items()} | biases)
    state = {
        "upper": torch.tensor([[0.7, -1.0, 2.2]]),
        "lower": torch.tensor([[0.4, 1.0, 0.8]]),
        "gate": torch.tensor([[0.2, 0.4, 0.0]]),
    }
    relayed, new = gate(torch.tensor([[1.0, 2.0, 0.5]]), torch.tensor([0.2]), state)

    # β = clamp([0.5 · 0.6, -0.2 · 1.2, 2 · 1]) = [0.3, 0, 1]
    assert new["gate"][0].tolist() == pytest.approx([0.225, 0.3, 0.25])
    # Q·K = 2 · (0.7 - 2 + 1.1)
    weight = 1 / (1 + math.exp(0.4 / math.sqrt(3))) + 0.1
    admitted = [-0.775 * weight, -1.4 * weight, -0.375 * weight]
    assert relayed[0].tolist() == pytest.approx([*admitted, 0.1575, -0.3, 0.55], rel=1e-5)
    assert [new["top_down"].item(), new["bottom_up"].item()] == pytest.approx([2.9 / 3, 2.2 / 3])


def test_the_penalties_follow_equations_18_and_19():
    config = EvaConfig(gate_cost=2, gate_l1=3, gate_entropy=5)
    terms = gate_penalties(torch.tensor([0.5, 7.0]), torch.tensor([0.25, 0.0]), config)
    entropy = (0.5 * math.log(2) + 0.25 * math.log(4)) / 2  # the second image adds none
    expected = {"gate_cost": 0.25, "gate_l1": 0.375, "gate_entropy": 5 * entropy}
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, abs=1e-4)
