"""The rules of an episode, written once for a batch that moves in lockstep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from eva_gym.basics.arrays import Array, like, namespace, to_numpy
from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.batches import Batch
from eva_gym.envs.config import EnvConfig


class Episode:
    """N images, each seen `config.glimpses` times and then classified.

    `path` holds the fixations (N, 2) so far and `scores` the class scores (N, classes) of each
    step. `dictated`, when set, is (N, glimpses, 2) and overrules the actions where it is not NaN.
    With `hold`, the episode idles after its end, and only `reset` replaces it.
    """

    def __init__(
        self,
        batch: Batch,
        start: Array,
        config: EnvConfig,
        layout: ActionLayout,
        hold: bool,
        shows_size: bool,
    ) -> None:
        (self.scene, self.labels, self.boxes), self.config, self.hold = batch, config, hold
        self.glimpses, self._layout = config.glimpses, layout
        self.path: list[Array] = [start]
        self.scores: list[Array] = []
        self.dictated: Array | None = None
        self._constant: dict[str, Array] = {}  # the entries that every observation repeats
        if shape := config.overview_shape:
            stretch = isinstance(config.overview, int) and not shows_size
            self._constant["overview"] = self.scene.overview(shape, stretch)
        if shows_size:
            self._constant["size"] = self.scene.extent[:, [1, 0]]
        self._last_glimpse: dict[str, Array] = {}
        self._finite: Any = True

    @property
    def over(self) -> bool:
        return len(self.scores) == self.glimpses

    @property
    def images(self) -> Sequence[np.ndarray]:
        return self.scene.images(slice(None))

    def info(self) -> dict[str, Array]:
        """In new arrays: the labels, once they may be shown, and in training the boxes."""
        shown = {"label": self.labels} if self.over or self.config.reveal_label else {}
        if self.config.reveal_label and self.boxes is not None:
            shown["boxes"] = self.boxes
        return {key: namespace(x).asarray(x, copy=True) for key, x in shown.items()}

    def observe(self) -> dict[str, Array]:
        """The current glimpse, in new arrays that the episode never touches again."""
        location = self.path[-1]
        glimpse = self._last_glimpse or self.scene.glimpse(location)
        if len(self.path) == self.glimpses:  # it is shown twice
            self._last_glimpse, xp = glimpse, namespace(location)
            glimpse = {key: xp.asarray(patch, copy=True) for key, patch in glimpse.items()}
        return self._observation(glimpse, location, len(self.path))

    def peek(self, fixations: Array) -> dict[str, Array]:
        """The observations (N, K, ...) that fixations (N, K, 2) would bring as the next moves."""
        if not self.config.reveal_label:
            raise ValueError(
                "peek sees more than an agent may, so it exists only in training. Make the "
                "environment with reveal_label=True, or reset it with that option."
            )
        xp, count = namespace(self.labels), len(self.labels)
        places = like(fixations, self.labels, xp.float32)
        if places.ndim != 3 or (len(places), places.shape[2]) != (count, 2) or not places.shape[1]:
            raise ValueError(f"peek takes fixations ({count}, K, 2), not {tuple(places.shape)}.")
        moves = self._checked(places, last=False).clip(-1, 1).swapaxes(0, 1)
        seen = [
            self._observation(self.scene.glimpse(move), move, min(number, self.glimpses))
            for number, move in enumerate(moves, len(self.path) + 1)
        ]
        return {key: xp.stack([each[key] for each in seen]).swapaxes(0, 1) for key in seen[0]}

    def step(self, actions: Array) -> tuple[Array, bool]:
        """Take actions, which the episode keeps. Returns rewards (N,), and whether it has ended."""
        xp = namespace(actions)
        nothing = xp.zeros_like(self.labels, dtype=xp.float32)
        if self.over and self.hold:
            return nothing, False
        if self.over:
            raise ResetNeeded("The episode is over. Call reset() before the next step().")
        actions = self._checked(actions, last=len(self.path) == self.glimpses)
        self.scores.append(self._layout.scores(actions))
        if self.over:
            return xp.asarray(self.scores[-1].argmax(axis=1) == self.labels, dtype=xp.float32), True
        fixations = self._layout.move(actions)
        if self.dictated is not None:
            dictated = like(self.dictated[:, len(self.path)], actions)
            fixations = xp.where(xp.isnan(dictated), fixations, dictated)
        self.path.append(xp.asarray(fixations.clip(-1, 1), dtype=xp.float32))
        return nothing, False

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        """The fixations (N, T, 2) and the scores (N, T, classes) so far."""
        path, scores = (np.stack(list(map(to_numpy, x)), axis=1) for x in (self.path, self.scores))
        return path, scores

    def _observation(
        self, glimpse: dict[str, Array], location: Array, number: int
    ) -> dict[str, Array]:
        xp = namespace(location)
        glimpse["location"] = xp.asarray(location, copy=True)
        glimpse["time"] = xp.full_like(location[:, :1], number / self.glimpses)
        glimpse |= {key: xp.asarray(x, copy=True) for key, x in self._constant.items()}
        return dict(sorted(glimpse.items()))

    def _checked(self, actions: Array, last: bool) -> Array:
        xp = namespace(actions)
        finite = xp.isfinite(actions).all()
        if str(actions.device) != "cpu":
            # Reading the answer would stall an accelerator, so that waits for the last step.
            finite = self._finite = self._finite & finite
            if not last:
                return xp.nan_to_num(actions)
        if not finite:
            raise ValueError(
                "An action holds NaN or infinity. Fixations and scores must be finite; "
                "if a network made them, its training has probably diverged."
            )
        return actions
