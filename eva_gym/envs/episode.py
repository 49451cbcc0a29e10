"""The rules of an episode, written once for a batch of slots."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from eva_gym.basics.arrays import Array, from_host, like, namespace, repeating_last, to_numpy
from eva_gym.envs.actions import ActionLayout
from eva_gym.envs.batches import Batch
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.moves import Moves, missed
from eva_gym.envs.rewards import are_right, log_loss_rewards
from eva_gym.envs.sight import Sight


@dataclass(frozen=True)
class Rules:
    config: EnvConfig
    layout: ActionLayout
    moves: Moves
    mixed_sizes: bool
    hold: bool = False  # a finished slot idles, and only `reset` replaces it
    ignore_stop: bool = False


class Record(NamedTuple):
    """Of N episodes that began together. After its end, each repeats its last entries."""

    fixations: np.ndarray  # (N, T, 2)
    scores: np.ndarray  # (N, T, classes)
    lengths: np.ndarray  # (N,)
    labels: np.ndarray  # (N,)
    boxes: np.ndarray | None  # (N, K, 5)


class Episode:
    """N images, each seen up to `glimpses` times and then classified.

    `taken` counts each slot's glimpses, and `ended` says which have answered. Both stay on the
    host, so that no step has to wait for an accelerator, unless it may stop. `path` holds the
    latest fixations (N, 2); a slot that does not move repeats its own.
    """

    def __init__(
        self, batch: Batch, start: Array, rules: Rules, errors: Array | None, plan: Array | None
    ) -> None:
        """Saccades' `errors` and the `plan`, which overrules where not NaN, are (N, T, 2)."""
        self.rules, self.config, self.glimpses = rules, rules.config, rules.config.glimpses
        self.scene, self.labels, self.boxes = batch
        self.taken, self.ended = np.ones(len(start), int), np.zeros(len(start), bool)
        self.path: deque[Array] = deque([start], self.glimpses)
        self._errors, self._plan = errors, plan
        self._sight = Sight(self.scene, start, self.config, rules.mixed_sizes)
        self._scores: list[Array] = []  # kept only with a plan
        self._was_right = self._zeros() if self.config.reward == "gain" else None
        self._finite: Any = True
        self.finished = 0  # how many of the slots have ended

    @property
    def over(self) -> bool:
        return self.finished == len(self.ended)

    @property
    def images(self) -> Sequence[np.ndarray]:
        return self.scene.images(slice(None))

    @property
    def _xp(self) -> Any:
        return namespace(self.labels)

    def info(self) -> dict[str, tuple[Array, np.ndarray]]:
        """Each entry in a new array, which is 0 elsewhere, beside the slots that may see it."""
        xp = self._xp
        if self.config.reveal_label:
            shown = {"label": self.labels} | ({} if self.boxes is None else {"boxes": self.boxes})
            everywhere = np.ones_like(self.ended)
            return {key: (xp.asarray(x, copy=True), everywhere) for key, x in shown.items()}
        if not self.finished:
            return {}
        return {"label": (self.labels * from_host(self.ended, self.labels), self.ended)}

    def observe(self) -> dict[str, Array]:
        """The current glimpse, in new arrays that the episode never touches again."""
        again = self.config.stop or self.taken[0] == self.glimpses  # a last glimpse shows twice
        return self._sight.observe(self.path[-1], self.taken, keep=again)

    def peek(self, fixations: Array) -> dict[str, Array]:
        """The observations (N, K, ...) that fixations (N, K, 2) would bring as the next moves."""
        if not self.config.reveal_label:
            raise ValueError(
                "peek sees more than an agent may, so it exists only in training. Make the "
                "environment with reveal_label=True, or reset it with that option."
            )
        xp, count = self._xp, len(self.labels)
        places = like(fixations, self.labels, xp.float32)
        if places.ndim != 3 or (len(places), places.shape[2]) != (count, 2) or not places.shape[1]:
            raise ValueError(f"peek takes fixations ({count}, K, 2), not {tuple(places.shape)}.")
        places = self.rules.moves.kept_inside(self._checked(places, last=False))
        sight, seen = self._sight.fork(), []
        for number, place in enumerate(places.swapaxes(0, 1), 1):
            sight.look(place, None)
            seen.append(sight.observe(place, (self.taken + number).clip(max=self.glimpses), False))
        return {key: xp.stack([each[key] for each in seen]).swapaxes(0, 1) for key in seen[0]}

    def step(self, actions: Array, may_idle: bool = False) -> tuple[Array, np.ndarray]:
        """Take actions, which the episode keeps. Returns rewards (N,), and which slots end now."""
        rules, idle, ends = self.rules, self.finished, self.taken == self.glimpses
        if idle and not (may_idle or rules.hold):
            raise ResetNeeded(
                "An episode is over. Call reset() before the next step(); a vector environment "
                "takes options={'reset_mask': terminated}."
            )
        if self.over:
            return self._zeros(), np.zeros_like(ends)
        if rules.layout.stop and not rules.ignore_stop:
            ends |= to_numpy(rules.layout.stopping(actions) > 0)
        ended = ends | self.ended if idle else ends
        self.finished = int(np.count_nonzero(ended))
        try:
            actions = self._checked(actions, last=self.finished > idle)
        except ValueError:
            self.finished = idle
            raise
        running, self.ended = ~self.ended if idle else None, ended
        ends = ends if running is None else ends & running
        rewards = self._rewards(actions, ends, running)
        if self._plan is not None:
            self._scores.append(rules.layout.scores(actions))
        if not self.over:
            self._move(rules.layout.move(actions), ~ended if self.finished else None)
        return rewards, ends

    def replace(self, slots: np.ndarray, other: "Episode") -> None:
        """Those slots begin the episodes of `other`."""
        rows = from_host(slots, self.labels)
        self.scene.replace(slots, other.scene)
        self._sight.replace(rows, other._sight)
        for name in ("labels", "boxes", "_errors", "_was_right"):
            if (own := getattr(self, name)) is not None:
                own[rows] = getattr(other, name)
        for fixations in self.path:
            fixations[rows] = other.path[0]
        self.taken[slots], self.ended, self._plan = 1, self.ended.copy(), None
        self.ended[slots] = False
        self.finished = int(np.count_nonzero(self.ended))

    def record(self) -> Record:
        """Of the steps that were made, which are fewer than all if a wrapper ended it."""
        if not self._scores:
            raise ValueError("A wrapper passed on no step of the episode. Evaluate without it.")
        lengths = np.minimum(self.taken, len(self._scores))
        path, scores = (
            repeating_last(np.stack(list(map(to_numpy, each)), axis=1), lengths, self.glimpses)
            for each in (self.path, self._scores)
        )
        boxes = None if self.boxes is None else to_numpy(self.boxes)
        return Record(path, scores, lengths, to_numpy(self.labels), boxes)

    def _rewards(self, actions: Array, ends: np.ndarray, running: np.ndarray | None) -> Array:
        config, layout, labels = self.config, self.rules.layout, self.labels
        if config.reward == "log_loss":
            rewards = log_loss_rewards(config, layout.scores(actions), labels, layout.move(actions))
        elif config.reward == "final" and not self.finished:
            rewards = self._zeros()
        else:
            rewards = right = are_right(layout.scores(actions), labels)
            if config.reward == "dense":
                rewards = right / self.glimpses
            elif config.reward == "gain":
                rewards, self._was_right = right - self._was_right, right
            else:
                rewards = right * from_host(ends, labels)
        if config.glimpse_cost:
            rewards -= from_host(np.float32(config.glimpse_cost) * ~self.ended, labels)
        return rewards if running is None else rewards * from_host(running, labels)

    def _move(self, move: Array, moving: np.ndarray | None) -> None:
        """`moving` is None where all do."""
        xp, moves, location = self._xp, self.rules.moves, self.path[-1]
        fixations = moves.aim(location, move)
        if self._errors is not None:
            fixations = missed(location, fixations, self._next(self._errors), self.scene.extent)
        if self._plan is not None:
            planned = self._next(self._plan)
            fixations = xp.where(xp.isnan(planned), fixations, planned)
        fixations = moves.kept_inside(fixations)
        if moving is not None:
            fixations = xp.where(from_host(moving, location)[:, None], fixations, location)
        self.taken = self.taken + (1 if moving is None else moving)
        self.path.append(fixations)
        self._sight.look(fixations, None if moving is None else np.flatnonzero(moving))

    def _next(self, entries: Array) -> Array:
        """Of entries (N, T, 2), each slot's for its next glimpse."""
        slots = self._xp.arange(len(entries), device=entries.device)
        return entries[slots, from_host(self.taken % self.glimpses, slots)]

    def _zeros(self) -> Array:
        return self._xp.zeros(len(self.ended), dtype=self._xp.float32, device=self.labels.device)

    def _checked(self, actions: Array, last: bool) -> Array:
        xp = self._xp
        finite = xp.isfinite(actions).all()
        if xp is not np and actions.device.type != "cpu":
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
