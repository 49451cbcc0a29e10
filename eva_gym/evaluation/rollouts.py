"""The record of an evaluation, which is all that metrics and figures read."""

import io
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.writing import write_new
from eva_gym.sources.boxes import holds

FORMAT_VERSION = (
    3  # version 2 lacks rewards and verdicts, and version 1 also image_sizes, boxes and answered
)
_TRACE = "trace."


@dataclass(frozen=True, eq=False)
class Rollouts:
    """The record of an evaluation: one episode of up to T glimpses on each of N images."""

    indices: np.ndarray
    """Each image's index in its split (N,)."""
    labels: np.ndarray
    """Each image's true class (N,)."""
    fixations: np.ndarray
    """The fixations (N, T, 2) as (x, y) from -1 to 1, including the first.
    They are NaN after an episode has stopped.
    """
    scores: np.ndarray
    """The class scores (N, T, classes) after each glimpse. A stopped episode repeats its last."""
    image_size: tuple[int, int] | None
    """The images' height and width in pixels, or None if they differ in size."""
    classes: tuple[str, ...]
    """The class names, in the order of the labels."""
    traces: dict[str, np.ndarray] = field(default_factory=dict)
    """The arrays (N, T, ...) that the policy's `trace` reported, if `traces=True` was passed."""
    image_sizes: Any = None
    """Each image's height and width in pixels (N, 2)."""
    boxes: np.ndarray | None = None
    """The images' bounding boxes (N, K, 5), or None if they have none."""
    answered: Any = None
    """Whether the action after each glimpse (N, T) named a class."""
    rewards: np.ndarray | None = None
    """The rewards (N, T), after any wrappers."""
    verdicts: np.ndarray | None = None
    """Whether the task accepted each answer (N, T).
    It is None if the correct answer is simply the label.
    """

    def __post_init__(self) -> None:
        if self.answered is None or self.answered.shape != self.scores.shape[:2]:
            object.__setattr__(self, "answered", np.ones(self.scores.shape[:2], bool))
        if self.image_size is not None:
            object.__setattr__(self, "image_sizes", np.tile(self.image_size, (len(self.labels), 1)))

    def __repr__(self) -> str:
        images, glimpses, _ = self.scores.shape
        return f"Rollouts({images} images, {glimpses} glimpses, accuracy {self.accuracy:.4f})"

    @property
    def lengths(self) -> np.ndarray:
        """The number of glimpses (N,) that each episode took."""
        return np.sum(~np.isnan(self.fixations[..., 0]), axis=1)

    @property
    def predictions_by_glimpse(self) -> np.ndarray:
        """The class with the highest score after each glimpse (N, T), or -1 for no answer."""
        return self._named(self.scores, self.answered)

    @property
    def predictions(self) -> np.ndarray:
        """The final answers (N,), with -1 for no answer."""
        return self._named(self.scores[:, -1], self.answered[:, -1])

    def _named(self, scores: np.ndarray, answered: np.ndarray) -> np.ndarray:
        best = scores.argmax(axis=-1) if self.classes else -1
        return np.where(answered, best, -1)

    @property
    def right_by_glimpse(self) -> np.ndarray:
        """Whether the answer after each glimpse (N, T) would have been correct."""
        if self.verdicts is not None:
            return self.verdicts
        return self.predictions_by_glimpse == self.labels[:, None]

    @property
    def right(self) -> np.ndarray:
        """Whether each final answer (N,) is correct."""
        return self.predictions == self.labels if self.verdicts is None else self.verdicts[:, -1]

    @property
    def accuracy(self) -> float:
        """The fraction of episodes whose final answer is correct."""
        return float(self.right.mean())

    @property
    def accuracy_by_glimpse(self) -> np.ndarray:
        """The accuracy (T,) if the episodes had ended after each glimpse."""
        return self.right_by_glimpse.mean(axis=0)

    @property
    def deciding(self) -> np.ndarray:
        """The glimpse (N,) that gave the most evidence for each answer, counted from 0.

        Evidence is the trace `evidence` (N, T, classes), if there is one. Otherwise it is the rise
        in the answer's score.
        """
        if not self.classes:
            return self.lengths - 1
        answers = self.scores[:, -1:].argmax(axis=2, keepdims=True)
        if (evidence := self.traces.get("evidence")) is None:
            own = np.take_along_axis(self.scores, answers, axis=2)[..., 0]
            return np.diff(own, axis=1, prepend=1 / len(self.classes)).argmax(axis=1)
        return np.take_along_axis(evidence, answers, axis=2)[..., 0].argmax(axis=1)

    @property
    def has_object(self) -> np.ndarray:
        """Whether each image (N,) has a box of its own class."""
        return np.any(self._own_boxes(), axis=1)

    @property
    def hits(self) -> np.ndarray:
        """Whether each fixation (N, T) lies in a box of its image's class."""
        if self.boxes is None:
            return np.zeros(self.fixations.shape[:2], bool)
        return (holds(self.boxes, self.fixations) & self._own_boxes()[:, None]).any(axis=2)

    def _own_boxes(self) -> np.ndarray:
        kinds = np.empty((len(self.labels), 0)) if self.boxes is None else self.boxes[..., 4]
        return kinds == self.labels[:, None]

    def top(self, count: int) -> float:
        """Return the fraction of images whose label is among the `count` highest final scores."""
        ranked = np.argsort(-self.scores[:, -1], axis=1, kind="stable")[:, :count]
        return float(np.mean((ranked == self.labels[:, None]).any(axis=1) & self.answered[:, -1]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new NumPy .npz file. An existing file is never replaced."""
        arrays = {
            name: value
            for name, value in vars(self).items()
            if name != "traces" and value is not None
        }
        arrays |= {_TRACE + name: trace for name, trace in self.traces.items()}
        if any(np.asarray(each).dtype.hasobject for each in arrays.values()):
            raise ValueError("A trace holds Python objects, which need pickles. Make it an array.")
        np.savez_compressed(content := io.BytesIO(), format_version=FORMAT_VERSION, **arrays)
        write_new(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rollouts":
        """Read rollouts that `save` wrote. Loading never runs code."""
        with Path(path).open("rb") as file:
            try:
                arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
                version = int(arrays.pop("format_version"))
            except (zipfile.BadZipFile, KeyError, ValueError) as error:
                raise ValueError(
                    f"{path} is damaged, or was not written by Rollouts.save. Evaluate again."
                ) from error
        if version > FORMAT_VERSION:
            raise ValueError(f"{path} has the newer format {version}. Upgrade eva-gym to read it.")
        traced = [name for name in arrays if name.startswith(_TRACE)]
        traces = {name.removeprefix(_TRACE): arrays.pop(name) for name in traced}
        size, classes = (
            tuple(np.ravel(arrays.pop(k, ())).tolist()) for k in ("image_size", "classes")
        )
        return cls(**arrays, image_size=size or None, classes=classes, traces=traces)
