"""eva-search: the overview says where the target may be, and each glimpse says whether it is."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.policy import as_batch
from eva_agents.core.spec import Spec
from eva_agents.glance.locator import NEVER, peaks_of
from eva_agents.parts.priority import GaussianMixture
from eva_agents.search.config import SceneSearchConfig
from eva_agents.search.network import PATCH, SHARPNESS, STRIDE, Describer, likeness
from eva_gym.basics.checks import whole_number
from eva_gym.sources.files import MAX_SIDE
from eva_gym.sources.targets import TARGET_SIDE

FAR, NEAR = TARGET_SIDE // PATCH, 2  # The overview is 4 times smaller, and a glimpse is halved.
SEEN, CLOSE = (
    32,
    20,
)  # Distances in pixels: a glimpse rules out places within SEEN, and may stop within CLOSE.
SIGMA = 0.01  # the standard deviation of a sampled fixation, where the image is 2 wide


class EvaSearch(Agent):
    """An agent that visits the overview's locations in order of similarity to the target.

    It remembers the best location that it has seen. When that is far enough ahead of the best
    unseen location, or when time runs out, it goes there and stops.
    """

    config_type: ClassVar[type] = SceneSearchConfig
    config: SceneSearchConfig
    reads: ClassVar[tuple[str, ...]] = ("overview",)
    # The weights of the three `clues` in the logit that a location is the target, then the bias.
    weights: Tensor

    def __init__(self, spec: Spec, config: SceneSearchConfig | None = None) -> None:
        super().__init__(spec, config or SceneSearchConfig())
        _check(spec)
        self.describer = Describer(self.config.width)
        self.register_buffer("weights", torch.tensor([1.0, 1.0, -1.0, -SHARPNESS / 2]))

    @property
    def pixel(self) -> Tensor:
        """A pixel's width and height (2,), in units in which the image is 2 by 2."""
        assert self.image_size
        return 2 / self.weights.new_tensor(self.image_size[::-1])

    def at_size(self, height: int, width: int) -> Self:
        """Return a copy for images of about this size. Small targets need large images."""
        sides = [whole_number("A side", side, most=MAX_SIDE) for side in (height, width)]
        rows, columns = (math.ceil(max(side, self.spec.fovea) / FAR) for side in sides)
        twin = copy.copy(self)
        twin.spec = replace(
            self.spec, image_size=(FAR * rows, FAR * columns), overview=(rows, columns)
        )
        return twin

    @torch.no_grad()
    def target_logits(self, observation: Mapping[str, Any]) -> np.ndarray:
        """Return target logits (N, H, W) over the overview, for a batch of NumPy observations."""
        far = self.eval().likeness_map(as_batch(self, observation, single=False))
        fine = functional.interpolate(far[:, None], scale_factor=STRIDE, mode="bilinear")
        (height, width), rim = self.spec.needed_overview_shape, (PATCH - STRIDE) // 2
        rest = width - rim - fine.shape[3], height - rim - fine.shape[2]
        return functional.pad(fine, (rim, rest[0], rim, rest[1]), "replicate")[:, 0].cpu().numpy()

    def likeness_map(self, observation: Tensors) -> Tensor:
        """Return the logit that each patch of the overview is the target, (N, rows, columns)."""
        target = self.describer(functional.avg_pool2d(observation["target"], FAR))
        return SHARPNESS * likeness(self.describer(observation["overview"]), target)

    def initial_state(self, observation: Tensors) -> Tensors:
        far = self.likeness_map(observation)
        priority, cells = peaks_of(far)
        return {
            "far": far.flatten(1),
            "priority": priority,
            "points": (STRIDE * (cells - 0.5) + PATCH / 2) * FAR * self.pixel - 1,
            "target": self.describer(functional.avg_pool2d(observation["target"], NEAR)),
            "best": torch.full_like(priority[:, 0], -NEVER),
            "best_place": observation["location"],
            "place": observation["location"],
            "on_target": torch.zeros_like(priority[:, 0]),
            "clues": priority.new_zeros(len(far), 3),
        }

    def step(self, observation: Tensors, state: Tensors) -> Step:
        location, points = observation["location"], state["points"]
        near, place = self._read(observation["fovea"], state["target"], location)
        priority = state["priority"] - NEVER * self._within(SEEN, points, location[:, None])
        far = (state["far"] - NEVER * ~self._within(SEEN, points, place[:, None])).amax(dim=1)
        clues = torch.stack([near, far, priority.amax(dim=1)], dim=1).clamp(min=-SHARPNESS)

        evidence = clues[:, :2] @ self.weights[:2]
        best_place = torch.where((evidence > state["best"])[:, None], place, state["best_place"])
        best = torch.maximum(evidence, state["best"])
        belief = best + self.weights[2] * clues[:, 2] + self.weights[3]
        one_move_left = observation["time"][:, 0] > 1 - 1.5 / self.spec.glimpses
        needed = math.log(self.config.confidence / (1 - self.config.confidence))
        settles = (belief > needed) | (one_move_left & (self.spec.glimpses > 2))

        fixation = GaussianMixture(
            torch.cat([priority, torch.where(settles, NEVER, -2 * NEVER)[:, None]], dim=1),
            torch.cat([points, best_place[:, None]], dim=1),
            torch.full_like(best, SIGMA),
        )
        is_there = self._within(CLOSE, best_place, location)
        stop = torch.where(settles & is_there, NEVER, -NEVER)
        state = state | {"priority": priority, "best": best, "best_place": best_place}
        state |= {"place": place, "clues": clues, "on_target": belief.sigmoid() * is_there}
        return Step(clues[:, :0], fixation, torch.zeros_like(best), state, stop=stop)

    def trace(self, state: Tensors) -> Tensors:
        """Return the probability of being `on_target`, and the glimpse's best `place` and `clues`.

        The three clues are that place's similarity to the target in the glimpse, its similarity in
        the overview, and the similarity of the best unseen place.
        """
        return {name: state[name] for name in ("on_target", "place", "clues")}

    def _read(self, fovea: Tensor, target: Tensor, location: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logit (N,) and the place (N, 2) of the glimpse's best match."""
        matches = likeness(self.describer(functional.avg_pool2d(fovea, NEAR)), target)
        best, cell = matches.flatten(1).max(dim=1)
        side = matches.shape[1]
        corner = STRIDE * NEAR * torch.stack([cell % side, cell // side], dim=1)
        offset = corner + (TARGET_SIDE - self.spec.fovea) / 2
        return SHARPNESS * best, (location + offset * self.pixel).clamp(-1, 1)

    def _within(self, pixels: int, first: Tensor, second: Tensor) -> Tensor:
        return ((first - second).abs() <= (pixels + 0.01) * self.pixel).all(dim=-1)


def _check(spec: Spec) -> None:
    if spec.cues.get("target") != (3, TARGET_SIDE, TARGET_SIDE) or spec.image_size is None:
        raise ValueError("eva-search searches photographs. Give it --env EvaSceneSearch-v0.")
    height, width = (side // FAR for side in spec.image_size)
    if spec.overview_shape != (height, width):
        raise ValueError(
            f"eva-search needs an overview with a quarter of the image's sides. Give it --overview "
            f"{height} {width}."
        )
    if spec.fovea < TARGET_SIDE or spec.scales > 1 or not spec.stop or spec.glimpses < 2:
        raise ValueError(
            "eva-search needs the stop action, two or more glimpses, one scale, and a fovea of at "
            f"least {TARGET_SIDE} pixels. Leave those options at their defaults."
        )
