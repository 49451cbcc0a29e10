"""The record of an evaluation, which is all that metrics and figures read."""

import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FORMAT_VERSION = 1
_TRACE = "trace."


@dataclass(frozen=True, eq=False)
class Rollouts:
    """One episode on each of N images."""

    indices: np.ndarray  # (N,) in the split
    labels: np.ndarray  # (N,)
    fixations: np.ndarray  # (N, T, 2), the first included
    scores: np.ndarray  # (N, T, classes) after each glimpse
    image_size: tuple[int, int]  # (H, W)
    classes: tuple[str, ...]
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (N, T, ...)

    def __repr__(self) -> str:
        images, glimpses, _ = self.scores.shape
        return f"Rollouts({images} images, {glimpses} glimpses, accuracy {self.accuracy:.4f})"

    @property
    def predictions(self) -> np.ndarray:
        """(N,): the answers."""
        return self.scores[:, -1].argmax(axis=1)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predictions == self.labels))

    @property
    def accuracy_by_glimpse(self) -> np.ndarray:
        """(T,): the accuracy if the episode had ended after each glimpse."""
        return np.mean(self.scores.argmax(axis=2) == self.labels[:, None], axis=0)

    def top(self, count: int) -> float:
        """The share of images whose label is among the `count` highest final scores."""
        ranked = np.argsort(-self.scores[:, -1], axis=1, kind="stable")[:, :count]
        return float(np.mean((ranked == self.labels[:, None]).any(axis=1)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new NumPy .npz file. An existing file is never replaced."""
        if Path(path).exists():
            raise FileExistsError(f"{path} exists already. Choose another name, or delete it.")
        arrays = {name: value for name, value in vars(self).items() if name != "traces"}
        arrays |= {_TRACE + name: trace for name, trace in self.traces.items()}
        with Path(path).open("xb") as file:
            np.savez_compressed(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)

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
        size, classes = (tuple(arrays.pop(name).tolist()) for name in ("image_size", "classes"))
        return cls(**arrays, image_size=size, classes=classes, traces=traces)
