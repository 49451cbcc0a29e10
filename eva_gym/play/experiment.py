"""What all participants of an experiment share: the task, the pictures and their starts."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.envs.core import core_of
from eva_gym.envs.episode import Episode
from eva_gym.evaluation.evaluate import evaluate
from eva_gym.play.actions import Actions
from eva_gym.registration import id_of
from eva_gym.sources.content import digest
from eva_gym.wrappers.discrete import beneath_discrete_actions

TRIALS, PRACTICE, MAX_TRIALS = 20, 3, 1000


@dataclass(frozen=True)
class Outcome:
    """What a person or an agent did with one picture."""

    path: list[list[float]]  # the fixations, from -1 to 1
    answer: int | None  # a class, unless the task has none
    right: bool


class Experiment:
    """An experiment's task and pictures. A picture is identified by its index in the split.

    Args:
        envs: a vector environment.
        trials: the number of scored trials; by default 20, or as many as there are.
        practice: the number of practice trials; by default 3, or fewer in a small split.
        seed: the seed for the pictures, their first fixations, and each participant's order.
        feedback: whether the picture and the right answer are shown after each trial.
        trail: whether earlier glimpses stay on the screen.
    """

    def __init__(
        self,
        envs: Any,
        trials: int | None = None,
        practice: int | None = None,
        seed: int = 0,
        feedback: bool = True,
        trail: bool = True,
    ) -> None:
        self.envs, self.core, self.actions = envs, core_of(envs), Actions(envs)
        self.seed, self.feedback, self.trail = whole_number("--seed", seed, 0), feedback, trail
        self.classes, self.glimpses = self.core.catalog.classes, self.core.config.glimpses
        if self.core.batches.changes_images:
            raise ValueError(
                "With augment or flip, participants would see different pictures. Register the "
                "environment without them."
            )
        if beneath_discrete_actions(envs) is not envs.unwrapped:
            warnings.warn("People play this environment without its wrappers.", stacklevel=2)
        trials, practice = _counts(trials, practice, len(self.core.source))
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(self.core.source))[: trials + practice]
        self.scored, self.practice = chosen[:trials].tolist(), chosen[trials:].tolist()
        starts = self.core.catalog.first_fixations(rng, chosen)
        self.starts: dict[int, np.ndarray] = dict(zip(chosen.tolist(), starts, strict=True))
        self.agent_name: str | None = None
        self.agent_outcomes: dict[int, Outcome] = {}

    def order_for(self, participant: int) -> list[int]:
        rng = np.random.default_rng([self.seed, participant])
        return self.practice + rng.permutation(self.scored).tolist()

    def begin(self, picture: int, participant: int = 0) -> Episode:
        """Return a new episode. The same moves always replay it, even with saccade noise."""
        rng = np.random.default_rng([self.seed, participant, picture])
        options = {"index": picture, "fixation": self.starts[picture]}
        self.core.begin(1, rng, options, new_pass=True)
        return self.core.episode

    def add_agent(self, name: str, policy: Any, deterministic: bool = True) -> None:
        """Let a policy play every picture, from the same first fixation as people."""
        pictures = list(self.starts)
        plan = np.full((len(pictures), self.glimpses, 2), np.nan)
        plan[:, 0] = list(self.starts.values())
        how: dict[str, Any] = {"seed": self.seed, "deterministic": deterministic}
        played = evaluate(policy, self.envs, indices=pictures, fixations=plan, **how)
        self.agent_name = name
        for row, picture in enumerate(pictures):
            path = played.fixations[row, : played.lengths[row]].tolist()
            answer = int(played.predictions[row])
            named = answer if answer >= 0 else None
            self.agent_outcomes[picture] = Outcome(path, named, bool(played.right[row]))

    def settings(self) -> dict[str, Any]:
        """Return the settings that must not change when an experiment is resumed."""
        pictures = list(map(self._contents, self.starts))
        return {
            "env": id_of(self.envs),
            "split": self.core.split,
            "seed": self.seed,
            "trials": len(self.scored),
            "practice": len(self.practice),
            "feedback": self.feedback,
            "trail": self.trail,
            **self.core.config.sensing,
            "pictures": f"{digest(ascii([self.classes, pictures]).encode()) % 2**64:016x}",
        }

    def _contents(self, picture: int) -> list[Any]:
        core = self.core
        arrays = [core.image(picture), *core.task.cues(np.array([picture])).values()]
        digests = [digest(np.asarray(each).tobytes()) for each in (*arrays, self.starts[picture])]
        return [picture, int(core.labels[picture]), *digests]


def _counts(trials: int | None, practice: int | None, pictures: int) -> tuple[int, int]:
    if trials is not None:
        whole_number("--trials", trials, most=MAX_TRIALS)
    if practice is None:
        spare = pictures // 4 if trials is None else max(0, pictures - trials)
        practice = min(PRACTICE, spare)
    whole_number("--practice", practice, least=0, most=MAX_TRIALS)
    if trials is None:
        trials = max(1, min(TRIALS, pictures - practice))
    if trials + practice > pictures:
        raise ValueError(
            f"This needs {trials + practice:,} different pictures, and the split has {pictures:,}. "
            "Ask for fewer --trials or --practice trials, or choose another --split. In your own "
            "folder, --split all takes every picture."
        )
    return trials, practice
