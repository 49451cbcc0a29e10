"""Report a run's progress to its log, the progress bar and the user's callbacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from eva_agents.core.agent import Agent
from eva_agents.runs.folder import Run
from eva_agents.training.validation import validate

Metrics = dict[str, float]
Callback = Callable[[int, Metrics], Any]  # given the epochs done; False finishes the run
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
    stopped_after: int | None = None  # epochs, if a callback cut the run short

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
            **({"stopped_after": self.stopped_after} if self.stopped_after else {}),
        }


@dataclass
class Reporter:
    """The reporter of one process. Only rank 0's has a run, a progress bar and callbacks."""

    run: Run | None = None
    validation_envs: Any = None
    callbacks: Sequence[Callback] = ()
    show: bool = False
    validation_indices: np.ndarray | None = None  # by default all

    def begin(self, progress: Progress, total: int, done: int) -> tqdm:
        """Return the progress bar, which the caller must close."""
        self._progress, self._train_accuracy = progress, 0.0
        style = {"bar_format": BAR, "smoothing": 0, "mininterval": 1}
        self.bar = tqdm(total=total, initial=done, disable=not self.show, **style)
        return self.bar

    def begin_epoch(self, epoch: int, epochs: int) -> None:
        self._epoch: list[Metrics] = []
        self._latest: Metrics = {}
        self.bar.set_description_str(f"epoch {epoch + 1}/{epochs}")

    def log(self, measures: list[Metrics], batch_size: int, seconds: float) -> None:
        """Log one point for the batches since the last point."""
        progress, means = self._progress, _means(measures)
        progress.seconds += seconds
        costs = {"cost/images_per_second": len(measures) * batch_size / seconds}
        costs["cost/seconds"], costs["cost/tflop"] = progress.seconds, progress.flops / 1e12
        if self.run:
            self.run.log.scalars(progress.episodes, means | costs)
        self._epoch += measures
        self._latest |= costs
        self._train_accuracy = means["accuracy/train"]
        self._show()

    def validate(self, agent: Agent, fixations: str, most_images: int = 0) -> None:
        if self.run and self.validation_envs is not None:
            scalars, picture = validate(
                agent, self.validation_envs, self.validation_indices, fixations, most_images
            )
            self.run.log.scalars(self._progress.episodes, scalars)
            self.run.log.picture(self._progress.episodes, "scanpaths/val", picture)
            self._latest |= scalars
            self._progress.val_accuracy = scalars["accuracy/val"]
            self._show()

    def call_back(self, epochs_done: int) -> bool:
        """Call every callback, and return whether training should continue."""
        metrics = {"episodes": self._progress.episodes, **_means(self._epoch), **self._latest}
        return self.tell_callbacks(epochs_done, metrics)

    def tell_callbacks(self, epochs_done: int, metrics: dict[str, Any]) -> bool:
        answers = [callback(epochs_done, dict(metrics)) for callback in self.callbacks]
        return not any(answer is False or answer is np.False_ for answer in answers)

    def _show(self) -> None:
        train, val = self._train_accuracy, self._progress.val_accuracy
        self.bar.set_postfix_str(f"train {train:.1%}" + ("" if val is None else f", val {val:.1%}"))


def _means(measures: list[Metrics]) -> Metrics:
    """Average each tag over the batches that have it. An earlier stage may lack some."""
    return {
        tag: float(np.mean([each[tag] for each in measures if tag in each])) for tag in measures[-1]
    }
