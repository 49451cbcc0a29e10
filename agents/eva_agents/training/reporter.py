"""How far a run has come, told to its log and to the progress bar."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from eva_agents.agent import Agent
from eva_agents.runs.folder import Run
from eva_agents.training.validation import validate

LOG_EVERY = 20  # batches of episodes
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left{postfix}"


@dataclass
class Progress:
    """Everything besides tensors that resuming needs."""

    updates: int = 0
    episodes: int = 0
    seconds: float = 0  # in updates, so without validation
    flops: int = 0
    update_flops: dict[str, int] = field(default_factory=dict)  # for each kind of episode
    val_accuracy: float | None = None
    position: dict[str, Any] | None = None  # the environment's

    def count(self, episodes: int, flops: int) -> None:
        self.updates += 1
        self.episodes += episodes
        self.flops += flops

    def result(self) -> dict[str, Any]:
        return {
            "val_accuracy": self.val_accuracy,
            "episodes": self.episodes,
            "training_seconds": self.seconds,
            "training_tflop": self.flops / 1e12,
        }


class Reporter:
    """`run` is None in every process but the leader. Close `bar` at the end."""

    def __init__(
        self, run: Run | None, progress: Progress, total: int, done: int, show: bool
    ) -> None:
        self._run, self._progress, self._train_accuracy = run, progress, 0.0
        style = {"bar_format": BAR, "smoothing": 0, "mininterval": 1}
        self.bar = tqdm(total=total, initial=done, disable=not (show and run), **style)

    def begin_epoch(self, epoch: int, epochs: int) -> None:
        self.bar.set_description_str(f"epoch {epoch + 1}/{epochs}")

    def log(self, measures: list[dict[str, float]], batch_size: int, seconds: float) -> None:
        """One point for the batches since the last."""
        progress = self._progress
        progress.seconds += seconds
        means = {  # a tag may be missing from the batches of an earlier stage
            tag: float(np.mean([each[tag] for each in measures if tag in each]))
            for tag in measures[-1]
        }
        means["cost/images_per_second"] = len(measures) * batch_size / seconds
        means["cost/seconds"], means["cost/tflop"] = progress.seconds, progress.flops / 1e12
        if self._run:
            self._run.log.scalars(progress.episodes, means)
        self._train_accuracy = means["accuracy/train"]
        self._show()

    def validate(self, agent: Agent, envs: Any, fixations: str) -> None:
        if self._run and envs:
            log, episodes = self._run.log, self._progress.episodes
            self._progress.val_accuracy = validate(agent, envs, fixations, log, episodes)
            self._show()

    def _show(self) -> None:
        train, val = self._train_accuracy, self._progress.val_accuracy
        self.bar.set_postfix_str(f"train {train:.1%}" + ("" if val is None else f", val {val:.1%}"))
