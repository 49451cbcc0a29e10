"""Muon (Jordan et al., 2024): momentum whose update to each matrix is made orthogonal.

`torch.optim.Muon` takes no convolution kernels, and always works in bfloat16, which is very slow
on processors without it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

MOMENTUM = 0.9
ITERATIONS = 3
QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al.'s Newton-Schulz coefficients
# A dead unit's momentum decays into subnormal numbers, which slow Intel's processors manyfold.
NEGLIGIBLE = 1e-8


def orthogonalized(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and singular values pushed towards 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T  # the smaller Gram matrix is cheaper
    linear, cubic, quintic = QUINTIC
    matrix = functional.hardshrink(matrix / (matrix.norm() + 1e-12), NEGLIGIBLE)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                state["momentum"] = functional.hardshrink(state["momentum"], NEGLIGIBLE**2)
                nesterov = weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1)
                rows, columns = nesterov.shape
                rate = group["lr"] * max(1, rows / columns) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(orthogonalized(nesterov).reshape(weight.shape), alpha=rate)
