"""Memory for algorithms that have none: every glimpse so far, painted where it was seen."""

from typing import Any

import numpy as np
from gymnasium import spaces

from eva_agents.core.spec import Spec
from eva_gym.envs.retina import window_corners
from eva_gym.wrappers.transform import Memory, Transform

FADE = 1 / 16  # the weight of each scale, against the next finer one


class Canvas(Transform):
    """Adds `canvas` (C + 1, side, side): the image as far as it is known, and how well it is."""

    def __init__(self, observation_space: Any, action_space: Any, spec: Spec, side: int) -> None:
        box = spaces.Box(0, 1, (spec.channels + 1, side, side))
        super().__init__(spaces.Dict({**observation_space.spaces, "canvas": box}), action_space)
        if spec.image_size is None:
            raise ValueError("A canvas needs images of one size. Give image_size a number.")
        self._spec, self._side = spec, side
        self._extent = np.array(spec.image_size[::-1], np.float32)

    def observe(self, observations: Any, memory: Memory) -> Any:
        spec, location = self._spec, observations["location"]
        patches = [observations["fovea"]]
        if spec.scales > 1:
            patches += np.split(observations["periphery"], spec.scales - 1, axis=1)
        sums = memory.get("sums", 0)
        for scale, (patch, side) in enumerate(zip(patches, spec.retina.sides, strict=True)):
            corners = window_corners(location, self._extent, side)
            across, down = (self._overlaps(corners[:, axis], side, axis) for axis in (0, 1))
            counted = np.concatenate([patch, np.ones_like(patch[:, :1])], axis=1)
            sums = sums + (FADE**scale * down) @ counted @ across.mT
        memory["sums"] = sums
        pixels, weights = sums[:, :-1], sums[:, -1:]
        canvas = np.concatenate([pixels / np.maximum(weights, 1e-12), weights**0.25], axis=1)
        return observations | {"canvas": canvas.clip(0, 1)}

    def _overlaps(self, corners: np.ndarray, side: int, axis: int) -> np.ndarray:
        """(N, 1, canvas cells, patch cells): the share of each canvas cell that each covers."""
        ticks = np.linspace(0, side, self._spec.fovea + 1)
        edges = ((corners[:, None] + ticks) * self._side / self._extent[axis]).astype(np.float32)
        covered = (edges[:, None] - np.arange(self._side, dtype=np.float32)[:, None]).clip(0, 1)
        return np.diff(covered, axis=2)[:, None]
