"""A summary of an environment's images, and the checks of `reset`'s choices among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.config import EnvConfig

PICKING_OPTIONS = ("index", "fixation", "scanpath")


@dataclass(frozen=True)
class Catalog:
    """A summary of an environment. It holds no images, so it is cheap to send between processes."""

    config: EnvConfig
    classes: tuple[str, ...]
    sizes: np.ndarray  # (N, 2): each image's height and width
    image_size: tuple[int, int] | None
    is_search: bool  # If so, an answer is a place, and counts only where the agent stops.
    starts: np.ndarray | None = None  # (N, 2): each image's own first fixation, if it has one

    def __post_init__(self) -> None:
        if self.config.start == "trial" and self.starts is None:
            raise ValueError(
                "These images have no starts of their own. Set start to random or center."
            )

    def has_images(self, indices: np.ndarray) -> bool:
        whole = indices.dtype.kind in "iu"
        return whole and bool(((indices >= 0) & (indices < len(self.sizes))).all())

    def first_fixations(self, rng: np.random.Generator, indices: np.ndarray) -> np.ndarray:
        if self.config.start == "trial" and self.starts is not None:
            return self.starts[indices]
        if self.config.start == "center":
            return np.zeros((len(indices), 2), np.float32)
        uniform = rng.uniform(-1, 1, (len(indices), 2))
        reach = 1 - self.config.fovea / self.sizes[indices, ::-1]
        return (uniform * reach.clip(0)).astype(np.float32)

    def picked(self, options: dict[str, Any], count: int) -> list[np.ndarray | None]:
        """Return the options' indices (N,), starts (N, 2) and plan (N, T, 2), or None for each."""
        indices, start, plan = (options.get(name) for name in PICKING_OPTIONS)
        if indices is not None:
            indices = to_numpy(indices)
            if indices.shape not in ((), (count,)) or not self.has_images(indices):
                raise ValueError(
                    f"options['index'] must be a whole number from 0 to {len(self.sizes) - 1}, "
                    f"or one for each environment, not {options['index']!r}."
                )
            indices = np.broadcast_to(indices, (count,)).astype(np.int64)
        if start is not None:
            start = to_numpy(start).astype(np.float32)
            if start.shape not in ((2,), (count, 2)) or not np.isfinite(start).all():
                raise ValueError(
                    "options['fixation'] must be a finite (x, y), or one for each environment, "
                    f"not {options['fixation']!r}."
                )
            start = np.broadcast_to(start, (count, 2))
        if plan is not None:
            plan = np.broadcast_to(plan, (count, self.config.glimpses, 2))
        return [indices, start, plan]
