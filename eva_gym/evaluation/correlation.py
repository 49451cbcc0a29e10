"""A searcher of real scenes that needs no training, since it only correlates pixels."""

from typing import Any

import numpy as np
import scipy
from PIL import Image

from eva_gym.envs.actions import ActionLayout
from eva_gym.sources.copies import GREY_WEIGHTS

SHARPNESS = 16  # turns a correlation into a logit
FLAT = 0.004  # a grey level. It keeps the correlation with a flat patch near 0.


class CorrelationSearcher:
    """A searcher that visits the peaks of the target's normalised cross-correlation in turn.

    It correlates the target with the overview. It never stops, so score it by where it looks, as in
    `Rollouts.hits`.
    """

    def __init__(self, image_size: tuple[int, int] = (768, 1024)) -> None:
        self.image_size = image_size

    def predict(
        self,
        observation: Any,
        state: np.ndarray | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the action and the state, which is the maps with the visited places removed."""
        starts = np.reshape(np.array(episode_start, bool), (-1, 1, 1))
        if state is None or starts.any():
            fresh = self.target_logits(observation)
            state = fresh if state is None else np.where(starts, fresh, state)
        count, height, width = state.shape
        y, x = np.divmod(state.reshape(count, -1).argmax(axis=1), width)
        reach = self._target_side(observation) / 2
        across, down = (
            abs(np.arange(n) - at[:, None]) <= reach for n, at in ((width, x), (height, y))
        )
        moves = (2 * np.column_stack([x, y]) + 1) / (width, height) - 1
        actions = ActionLayout(0, stop=True).join(moves, np.empty((count, 0)), -np.ones(count))
        actions = actions.astype(np.float32).reshape(*observation["location"].shape[:-1], -1)
        return actions, np.where(down[:, :, None] & across[:, None], -np.inf, state)

    def target_logits(self, observation: Any) -> np.ndarray:
        """Return the correlation (N, H, W) at each pixel of the overview, as a logit."""
        scenes, targets = (_grey(observation[key]) for key in ("overview", "target"))
        side, maps = self._target_side(observation), []
        for scene, target in zip(scenes, targets, strict=True):
            small = np.asarray(Image.fromarray(target).resize((side, side), Image.Resampling.BOX))
            pattern = (small - small.mean()) / (small.std() + FLAT) / side**2
            padded = np.pad(scene, (side // 2, (side - 1) // 2), "symmetric")
            mean, square = (scipy.ndimage.uniform_filter(each, side) for each in (scene, scene**2))
            spread = np.sqrt(np.maximum(square - mean**2, 0)) + FLAT
            maps.append(scipy.signal.correlate(padded, pattern, "valid", "fft") / spread)
        return SHARPNESS * np.array(maps)

    def _target_side(self, observation: Any) -> int:
        """Return the target's side in the overview's pixels."""
        zoom = observation["overview"].shape[-1] / self.image_size[1]
        return max(2, round(zoom * observation["target"].shape[-1]))


def _grey(planes: np.ndarray) -> np.ndarray:
    pixels = np.moveaxis(planes.reshape(-1, *planes.shape[-3:]), 1, 3)
    return (pixels @ GREY_WEIGHTS).astype(np.float32)
