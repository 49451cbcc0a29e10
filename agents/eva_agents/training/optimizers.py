"""Which optimiser trains which parameter, and their state as plain tensors."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

import torch
from torch import Tensor

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.parts.backbone import Backbone
from eva_agents.parts.score_map import Scout
from eva_agents.training.muon import Muon

THIN = 16  # matrices with a side this short, such as output layers, do better under Adam


@contextmanager
def frozen(agent: Agent, patterns: tuple[str, ...]) -> Iterator[None]:
    """Freeze the parameters whose names match the patterns, inside this context."""
    resting = [
        weight
        for pattern in patterns
        for name, weight in agent.named_parameters()
        if weight.requires_grad and fnmatchcase(name, pattern)
    ]
    for weight in resting:
        weight.requires_grad_(False)
    try:
        yield
    finally:
        for weight in resting:
            weight.requires_grad_(True)


def states_of(optimizers: dict[str, torch.optim.Optimizer]) -> Tensors:
    return {
        f"{name}.{number}.{key}": value
        for name, optimizer in optimizers.items()
        for number, entries in optimizer.state_dict()["state"].items()
        for key, value in entries.items()
    }


def restore_states(optimizers: dict[str, torch.optim.Optimizer], tensors: Tensors) -> None:
    states: dict[str, dict[int, Tensors]] = {name: defaultdict(dict) for name in optimizers}
    for path, value in tensors.items():
        name, number, key = path.split(".")
        states[name][int(number)][key] = value
    for name, optimizer in optimizers.items():
        optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(states[name])})


class Optimizers:
    def __init__(self, agent: Agent, recipe: Recipe) -> None:
        locator: list[Tensor] = []
        matrices: list[Tensor] = []
        rest: list[Tensor] = []
        pretrained = [
            weight
            for module in agent.modules()
            if isinstance(module, Backbone) and module.pretrained
            for weight in module.parameters()
        ]
        apart = set(pretrained)
        # A locator's CNN is trained like any other CNN, and not at `locator_lr`.
        seeing = {
            x for each in agent.modules() if isinstance(each, Scout) for x in each.parameters()
        }
        for name, weight in agent.named_parameters():
            wide = weight.ndim > 1 and min(weight.flatten(1).shape) > THIN
            if name.split(".")[0] == "locator" and weight not in seeing and weight not in apart:
                locator.append(weight)
            elif weight not in apart:
                (matrices if wide and recipe.optimizer == "muon" else rest).append(weight)
        groups: list[dict] = [
            {"params": rest},
            {"params": locator, "lr": recipe.locator_lr},
            {"params": pretrained, "lr": recipe.backbone_lr},
        ]
        adam = torch.optim.Adam(groups, recipe.lr, betas=(0.9, 0.99), fused=True)
        self._each: dict[str, torch.optim.Optimizer] = {"adam": adam}
        if matrices:
            self._each["muon"] = Muon(matrices, recipe.muon_lr, recipe.weight_decay)
        self._full_rates = [group["lr"] for group in self._groups()]

    def step(self, lr_factor: float) -> None:
        """Update the weights, and clear their gradients."""
        for group, rate in zip(self._groups(), self._full_rates, strict=True):
            group["lr"] = rate * lr_factor
        for optimizer in self._each.values():
            optimizer.step()
            optimizer.zero_grad()

    def tensors(self) -> Tensors:
        return states_of(self._each)

    def restore(self, tensors: Tensors) -> None:
        restore_states(self._each, tensors)

    def _groups(self) -> list[dict]:
        return [group for optimizer in self._each.values() for group in optimizer.param_groups]
