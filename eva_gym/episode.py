"""The rules of an episode, written once for a batch that moves in lockstep."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from eva_gym.arrays import Array, like, namespace, to_numpy
from eva_gym.retina import Retina, Scene


class Episode:
    """N images, each seen `glimpses` times and then classified.

    `path` holds the fixations (N, 2) so far and `scores` the class scores (N, classes) of each
    step. `dictated`, when set, is (N, glimpses, 2) and overrules the actions where it is not NaN.
    """

    def __init__(
        self,
        images: Array,
        labels: Array,
        start: Array,
        *,
        retina: Retina,
        glimpses: int,
        overview: int | None,
    ) -> None:
        self.images, self.labels, self.glimpses = images, labels, glimpses
        self.path: list[Array] = [start]
        self.scores: list[Array] = []
        self.dictated: Array | None = None
        self._scene = Scene(retina, images)
        self._overview = None if overview is None else self._scene.overview(overview)
        self._last_glimpse: dict[str, Array] = {}
        self._finite: Any = True

    @property
    def over(self) -> bool:
        return len(self.scores) == self.glimpses

    def observe(self) -> dict[str, Array]:
        """The current glimpse, in new arrays that the episode never touches again."""
        location = self.path[-1]
        xp = namespace(location)
        observation = self._last_glimpse or self._scene.glimpse(location)
        if len(self.path) == self.glimpses:  # it is shown twice
            self._last_glimpse = observation
            observation = {key: xp.asarray(patch, copy=True) for key, patch in observation.items()}
        observation["location"] = xp.asarray(location, copy=True)
        observation["time"] = xp.full_like(location[:, :1], len(self.path) / self.glimpses)
        if self._overview is not None:
            observation["overview"] = xp.asarray(self._overview, copy=True)
        return dict(sorted(observation.items()))

    def step(self, actions: Array) -> Array:
        """Take actions (N, 2 + classes), which the episode keeps, and return the rewards (N,)."""
        if self.over:
            raise ResetNeeded("The episode is over. Call reset() before the next step().")
        xp = namespace(actions)
        actions = self._checked(actions)
        self.scores.append(actions[:, 2:])
        if self.over:
            return xp.asarray(self.scores[-1].argmax(axis=1) == self.labels, dtype=xp.float32)
        fixations = actions[:, :2]
        if self.dictated is not None:
            dictated = like(self.dictated[:, len(self.path)], actions)
            fixations = xp.where(xp.isnan(dictated), fixations, dictated)
        self.path.append(xp.asarray(fixations.clip(-1, 1), dtype=xp.float32))
        return xp.zeros_like(self.labels, dtype=xp.float32)

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        """The fixations (N, T, 2) and the scores (N, T, classes) so far."""
        path, scores = (np.stack(list(map(to_numpy, x)), axis=1) for x in (self.path, self.scores))
        return path, scores

    def _checked(self, actions: Array) -> Array:
        xp = namespace(actions)
        finite = xp.isfinite(actions).all()
        if str(actions.device) != "cpu":
            # Reading the answer would stall an accelerator, so that waits for the last step.
            finite = self._finite = self._finite & finite
            if len(self.path) < self.glimpses:
                return xp.nan_to_num(actions)
        if not finite:
            raise ValueError(
                "An action holds NaN or infinity. Fixations and scores must be finite; "
                "if a network made them, its training has probably diverged."
            )
        return actions
