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
    """One episode on each of N images."""

    indices: np.ndarray  # (N,) in the split
    labels: np.ndarray  # (N,)
    fixations: np.ndarray  # (N, T, 2), the first included; NaN after an episode has stopped
    scores: np.ndarray  # (N, T, classes) after each glimpse; after a stop, the last again
    image_size: tuple[int, int] | None  # (H, W), unless the images differ in size
    classes: tuple[str, ...]
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (N, T, ...)
    image_sizes: Any = None  # (N, 2), by default all `image_size`
    boxes: np.ndarray | None = None  # (N, K, 5), if the images have any
    answered: Any = None  # (N, T): False where an action named no class; by default all True
    rewards: np.ndarray | None = None  # (N, T), as the environment and its wrappers paid them
    # (N, T): whether the task accepted each answer. None where the right answer is the label.
    verdicts: np.ndarray | None = None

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
        """(N,): how many glimpses each episode took."""
        return np.sum(~np.isnan(self.fixations[..., 0]), axis=1)

    @property
    def predictions_by_glimpse(self) -> np.ndarray:
        """(N, T): the class with the highest score, or -1 for no answer."""
        return self._named(self.scores, self.answered)

    @property
    def predictions(self) -> np.ndarray:
        """(N,): the answers, with -1 for none."""
        return self._named(self.scores[:, -1], self.answered[:, -1])

    def _named(self, scores: np.ndarray, answered: np.ndarray) -> np.ndarray:
        best = scores.argmax(axis=-1) if self.classes else -1
        return np.where(answered, best, -1)

    @property
    def right_by_glimpse(self) -> np.ndarray:
        """(N, T): whether the answer would have been right after each glimpse."""
        if self.verdicts is not None:
            return self.verdicts
        return self.predictions_by_glimpse == self.labels[:, None]

    @property
    def right(self) -> np.ndarray:
        """(N,): whether each answer is right."""
        return self.predictions == self.labels if self.verdicts is None else self.verdicts[:, -1]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def accuracy_by_glimpse(self) -> np.ndarray:
        """(T,): the accuracy if the episode had ended after each glimpse."""
        return self.right_by_glimpse.mean(axis=0)

    @property
    def deciding(self) -> np.ndarray:
        """(N,): the glimpse, counted from 0, that gave most evidence for the answer.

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
        """(N,): whether the image has a box of its own class."""
        return np.any(self._own_boxes(), axis=1)

    @property
    def hits(self) -> np.ndarray:
        """(N, T): whether each fixation lies in a box of its image's class."""
        if self.boxes is None:
            return np.zeros(self.fixations.shape[:2], bool)
        return (holds(self.boxes, self.fixations) & self._own_boxes()[:, None]).any(axis=2)

    def _own_boxes(self) -> np.ndarray:
        kinds = np.empty((len(self.labels), 0)) if self.boxes is None else self.boxes[..., 4]
        return kinds == self.labels[:, None]

    def top(self, count: int) -> float:
        """The share of images whose label is among the `count` highest final scores."""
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
