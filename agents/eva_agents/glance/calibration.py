"""Fit the weight of each kind of evidence, and the decision threshold, on validation pictures."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from eva_agents.glance.agent import Mix
from eva_agents.glance.linear import balancing
from eva_gym.evaluation.statistics import balanced_share

RIDGE = 0.01  # pulls the weights towards the first term, since validation may be tiny


class Calibration(NamedTuple):
    loss: float
    weights: Tensor
    bias: Tensor
    right: Tensor  # (N,): whether each validation picture is then answered rightly

    def set(self, mix: Mix) -> None:
        mix.weights.copy_(self.weights)
        mix.bias.copy_(self.bias)

    def balanced_accuracy(self, labels: Tensor) -> float:
        return balanced_share(self.right.numpy(), labels.numpy())


def calibrate(terms: Tensor, labels: Tensor, training_labels: Tensor) -> Calibration:
    """Fit non-negative weights for logits (N, terms, classes), and the commonest class's bias.

    Every class counts the same, unless most pictures have one class. That then counts as much as
    all the others together, so that rare classes do not bury it in false alarms.
    """
    counts, terms = torch.bincount(training_labels), terms.cpu().double()
    commonest = int(counts.argmax())
    is_dominant = 2 * counts[commonest] > len(training_labels)
    weights = balancing((labels == commonest).long() if is_dominant else labels).double()
    marked = torch.eye(terms.shape[2], dtype=torch.double)[commonest]
    prior = torch.eye(terms.shape[1] + 1, dtype=torch.double)[0]

    def logits_of(mix: Tensor) -> Tensor:
        return mix[:-1] @ terms + mix[-1] * marked

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        mix = torch.tensor(values, requires_grad=True)
        loss = functional.cross_entropy(logits_of(mix), labels, reduction="none") @ weights
        loss = loss + RIDGE * (mix - prior).square().sum()
        return loss.item(), torch.autograd.grad(loss, mix)[0].numpy()

    bounds = [(0, None)] * terms.shape[1] + [(None, None)]
    with torch.enable_grad():
        found = minimize(loss_and_gradient, prior.numpy(), jac=True, bounds=bounds)
    mix = torch.tensor(found.x)
    right = logits_of(mix).argmax(dim=1) == labels
    return Calibration(float(found.fun), mix[:-1], mix[-1] * marked, right)
