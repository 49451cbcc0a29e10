"""The rules of an episode, written once for a batch of slots."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from eva_gym.basics.arrays import Array, from_host, like, namespace, repeating_last, to_numpy
from eva_gym.envs.actions import NOT_FINITE, ActionLayout
from eva_gym.envs.batches import Batch
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.moves import Moves, missed
from eva_gym.envs.sight import Sight
from eva_gym.envs.task import Task, Turn


@dataclass(frozen=True)
class Rules:
    task: Task
    config: EnvConfig
    layout: ActionLayout
    moves: Moves
    mixed_sizes: bool
    hold: bool = False  # a finished slot idles, and only `reset` replaces it
    ignore_stop: bool = False


class Record(NamedTuple):
    """The record of N episodes that began together. Each repeats its last entry after it ends."""

    fixations: np.ndarray  # (N, T, 2)
    scores: np.ndarray  # (N, T, classes)
    right: np.ndarray  # (N, T): whether the task would have accepted each step's answer
    lengths: np.ndarray  # (N,)
    labels: np.ndarray  # (N,)
    boxes: np.ndarray | None  # (N, K, 5)


class Episode:
    """N images, each seen up to `glimpses` times, under the rules of a task.

    `taken` counts each slot's glimpses, and `ended` says which have answered. They are NumPy
    arrays, except in a training episode on a torch device that may end early. There they stay on
    the device until the last step, so that no other step has to wait for it. `path` holds the
    latest fixations (N, 2), and a slot that does not move repeats its own.
    """

    def __init__(
        self,
        batch: Batch,
        indices: np.ndarray,
        cues: dict[str, Array],
        start: Array,
        rules: Rules,
        errors: Array | None,
        plan: Array | None,
    ) -> None:
        """Start the episodes. `errors` and `plan` are (N, T, 2), or None.

        `errors` is the saccade noise. `plan` overrides the agent's fixations where it is not NaN.
        """
        self.rules, self.config, self.glimpses = rules, rules.config, rules.config.glimpses
        self.scene, self.labels, self.boxes = batch
        self.indices, self.cues = indices, cues  # `replace` changes the cues in place
        self.taken, self.ended = np.ones(len(start), int), np.zeros(len(start), bool)
        self.path: deque[Array] = deque([start], self.glimpses)
        self._errors: Array = errors
        self._plan = plan
        self._sight = Sight(self.scene, start, self.config, rules.mixed_sizes, cues)
        self._answers: list[tuple[Array, Array]] = []  # scores and verdicts, kept only with a plan
        self._earned = self._zeros()
        self._finite: Any = True
        self.finished = 0  # how many of the slots the host knows to have ended
        self._stops = rules.layout.stop and not rules.ignore_stop
        may_end_early = self._stops or type(rules.task).ends is not Task.ends
        self._on_device = may_end_early and rules.hold and self.config.reveal_label
        self._on_device &= self._xp is not np
        if self._on_device:
            self.taken, self.ended = from_host(self.taken, start), from_host(self.ended, start)

    @property
    def over(self) -> bool:
        return self.finished == len(self.ended)

    @property
    def images(self) -> Sequence[np.ndarray]:
        return self.scene.images(slice(None))

    @property
    def right(self) -> Array:
        """Whether the task would accept each answer (N,) of the latest step."""
        return self.rules.task.is_right(self._turn)

    @property
    def _xp(self) -> Any:
        return namespace(self.labels)

    def info(self) -> dict[str, tuple[Array, np.ndarray]]:
        """Return a copy of each `info` entry, with a mask of the slots that may see it."""
        info = {"index": (self.indices.copy(), self.indices >= 0)}
        if self.config.reveal_label:
            shown = {"label": self.labels} | ({} if self.boxes is None else {"boxes": self.boxes})
            everywhere = np.ones(len(self.ended), bool)
            info |= {key: (self._xp.asarray(x, copy=True), everywhere) for key, x in shown.items()}
        elif self.finished:
            info["label"] = self.labels * from_host(self.ended, self.labels), self.ended
        return info

    def observe(self) -> dict[str, Array]:
        """Return the current observation, in new arrays that the episode never changes."""
        # An episode's last glimpse shows twice.
        again = self.config.stop or self._on_device or self.taken[0] == self.glimpses
        return self._sight.observe(self.path[-1], self.taken, keep=again)

    def peek(self, fixations: Array) -> dict[str, Array]:
        """Return the observations (N, K, ...) that the next fixations (N, K, 2) would give."""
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

    def step(self, actions: Array, may_idle: bool = False) -> tuple[Array, Array]:
        """Apply actions without copying them. Return the rewards (N,) and which slots end now."""
        rules, idle = self.rules, self.finished
        if idle and not (may_idle or rules.hold):
            raise ResetNeeded(
                "An episode is over. Call reset() before the next step(); a vector environment "
                "takes options={'reset_mask': terminated}."
            )
        if self.over:
            return self._zeros(), np.zeros_like(self.ended)
        turn, ends = self._turn_of(actions), self.taken == self.glimpses
        for early in (
            rules.layout.stopping(actions) > 0 if self._stops else None,
            rules.task.ends(turn),
        ):
            if early is not None:
                ends |= like(early, ends) if self._on_device else to_numpy(early)
        running = ~self.ended if idle or self._on_device else None
        ended = ends if running is None else ends | self.ended
        if not self._on_device:
            self.finished = int(np.count_nonzero(ended))
        elif len(self.path) == self.glimpses:
            self.finished = len(ended)
        try:
            actions = self._checked(actions, last=self.finished > idle)
        except ValueError:
            self.finished = idle
            raise
        self.ended, ends = ended, ends if running is None else ends & running
        some_ended = self.finished or self._on_device
        self._turn, rewards = turn, self._rewards(turn, ends if some_ended else None, running)
        if self._plan is not None:
            self._answers.append((turn.scores, self.right))
        if not self.over:
            self._move(rules.layout.move(actions), ~ended if some_ended else None)
        else:
            self.count_on_host()
        return rewards, ends

    def count_on_host(self) -> None:
        """Make `taken` and `ended` NumPy arrays for the rest of the episode."""
        if self._on_device:
            self.taken, self.ended = to_numpy(self.taken), to_numpy(self.ended)
            self.finished, self._on_device = int(np.count_nonzero(self.ended)), False

    def replace(self, slots: np.ndarray, other: "Episode") -> None:
        """Restart the given slots with the episodes of `other`."""
        self.count_on_host()
        rows = from_host(slots, self.labels)
        self.scene.replace(slots, other.scene)
        self._sight.replace(rows, other._sight)
        for name in ("labels", "boxes", "_errors", "_earned"):
            if (own := getattr(self, name)) is not None:
                own[rows] = getattr(other, name)
        for fixations in self.path:
            fixations[rows] = other.path[0]
        self.indices[slots] = other.indices
        self.taken[slots], self.ended, self._plan = 1, self.ended.copy(), None
        self.ended[slots] = False
        self.finished = int(np.count_nonzero(self.ended))

    def record(self) -> Record:
        """Return the record of the steps so far. A wrapper may have ended the episodes early."""
        if not self._answers:
            raise ValueError("A wrapper passed on no step of the episode. Evaluate without it.")
        lengths = np.minimum(to_numpy(self.taken), len(self._answers))
        path, scores, right = (
            repeating_last(np.stack(list(map(to_numpy, each)), axis=1), lengths, self.glimpses)
            for each in (self.path, *zip(*self._answers, strict=True))
        )
        boxes = None if self.boxes is None else to_numpy(self.boxes)
        return Record(path, scores, right, lengths, to_numpy(self.labels), boxes)

    def _turn_of(self, actions: Array) -> Turn:
        scores, move = self.rules.layout.scores(actions), self.rules.layout.move(actions)
        truth = self.labels, self.boxes
        return Turn(scores, move, self.path[-1], *truth, self._earned, self.glimpses)

    def _rewards(self, turn: Turn, ends: Array | None, running: Array | None) -> Array:
        labels, cost = self.labels, np.float32(self.config.glimpse_cost)
        rewards = self.rules.task.pay(turn, ends if ends is None else from_host(ends, labels))
        if rewards is None:
            rewards = self._zeros()
        else:
            rewards = like(rewards, labels, self._xp.float32)
            self._earned = self._earned + rewards
        if cost:
            rewards = rewards - from_host(~self.ended * cost, labels)
        return rewards if running is None else rewards * from_host(running, labels)

    def _move(self, move: Array, moving: Array | None) -> None:
        """Move the eyes of the slots that are `moving`, or of all slots if that is None."""
        xp, moves, location = self._xp, self.rules.moves, self.path[-1]
        fixations = moves.aim(location, move)
        if self._errors is not None:
            fixations = missed(location, fixations, self._next_errors(), self.scene.extent)
        if self._plan is not None:
            planned = self._plan[:, len(self.path)]  # Planned episodes began together.
            fixations = xp.where(xp.isnan(planned), fixations, planned)
        fixations = moves.kept_inside(fixations)
        if moving is not None:
            fixations = xp.where(from_host(moving, location)[:, None], fixations, location)
        self.taken = self.taken + (1 if moving is None else moving)
        self.path.append(fixations)
        self._sight.look(fixations, moving)

    def _next_errors(self) -> Array:
        """Pick each slot's saccade error (N, 2) for its next glimpse."""
        slots = self._xp.arange(len(self._errors), device=self._errors.device)
        return self._errors[slots, from_host(self.taken % self.glimpses, slots)]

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
            raise ValueError(NOT_FINITE)
        return actions
