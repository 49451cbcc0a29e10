"""Plain layers, and the empty states that they start from."""

from torch import nn

from eva_agents.core.episodes import Tensors
from eva_agents.parts import kernels


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Classifier(nn.Linear):
    """A linear layer that may have no outputs, for a task whose answer is a place."""

    def reset_parameters(self) -> None:
        if self.out_features:
            super().reset_parameters()


def lstm(inputs: int, units: int) -> nn.LSTMCell:
    cell = kernels.LSTMCell(inputs, units)
    nn.init.constant_(cell.bias_ih[units : 2 * units], 2)  # the forget gate starts open
    return cell


def zeros(observation: Tensors, **widths: int) -> Tensors:
    """Return a state with zeros (N, width) under each name, on the observation's device."""
    time = observation["time"]
    return {name: time.new_zeros(time.shape[0], width) for name, width in widths.items()}
