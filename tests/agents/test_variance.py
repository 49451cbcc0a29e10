import math

import pytest
import torch

from eva_agents import EvaConfig
from eva_agents.eva.variance import control_variance, self_error, training_error


def test_sigma_follows_equations_6_to_8():
    config = EvaConfig(
        sigma_min=0.1, sigma_max=0.4, sigma_gain=3, short_memory=0.5, long_memory=0.9
    )
    state = {"short_error": torch.zeros(1), "long_error": torch.zeros(1)}
    # error, then the short and long averages worked out from equation 6
    for error, short, long in [
        (0.8, 0.4, 0.08),
        (0, 0.2, 0.072),
        (0, 0.1, 0.0648),
        (0, 0.05, 0.05832),
    ]:
        state = control_variance(torch.tensor([error]), state, config)
        expected = [short, long, 0.1 + 0.3 * math.tanh(3 * abs(short - long))]
        assert [value.item() for value in state.values()] == pytest.approx(expected)


def test_the_self_error():
    now, before = torch.tensor([[0.7, 0.2, 0.1]]), torch.tensor([[0.2, 0.3, 0.5]])
    assert self_error(now, before).item() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("reading", "expected"),
    [("label", [0.8, 0.4]), ("label-change", [0.1, 0.5]), ("label-batch", [0.6, 0.6])],
)
def test_the_readings_of_the_label_based_error(reading, expected):
    now, before = torch.tensor([[0.8, 0.2], [0.6, 0.4]]), torch.tensor([[0.7, 0.3], [0.1, 0.9]])
    errors = training_error(reading, now, before, torch.tensor([1, 0]))
    assert errors.tolist() == pytest.approx(expected)
