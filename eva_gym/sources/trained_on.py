"""What a run remembers of its folder, so that it keeps its splits and knows a new folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eva_gym.sources.content import digest
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.views import Size

PARTS = ("train", "val", "test", "left out")


class Manifest(NamedTuple):
    """A row for each picture of a folder. It has digests only, so a shared run reveals no names."""

    names: np.ndarray
    files: np.ndarray
    parts: np.ndarray  # positions in PARTS

    @classmethod
    def of(cls, part_of: Mapping[str, str], entries: Mapping[str, Any]) -> "Manifest":
        rows = [(name_digest(n), entries[n]["file"], PARTS.index(p)) for n, p in part_of.items()]
        return cls(*np.array(rows, np.int64).T)

    def parts_of(self, entries: Mapping[str, Any]) -> dict[str, str]:
        """Look up the pictures that it lists by their content, and identical files by name."""
        names, files, parts = (column.tolist() for column in self)
        by_name: dict[tuple[int, int], int] = dict(
            zip(zip(names, files, strict=True), parts, strict=True)
        )
        # Where identical files were in several parts, a renamed one counts as a training picture.
        by_file: dict[int, int] = dict(sorted(zip(files, parts, strict=True), reverse=True))
        return {
            name: PARTS[by_name.get((name_digest(name), entry["file"]), by_file[entry["file"]])]
            for name, entry in entries.items()
            if entry["file"] in by_file
        }


@dataclass(frozen=True)
class TrainedOn:
    root: Path | None  # where the folder was
    classes: tuple[str, ...]
    preparation: Preparation
    image_size: Size | None
    split: str  # train, or train+val
    fingerprints: Mapping[str, str]  # of each split
    digests: np.ndarray | None  # of the training pictures' pixels; format 1 has none
    manifest: Manifest | None

    @property
    def before_manifests(self) -> bool:
        """A run of format 1 or 2 gets its pictures back by the rules that chose them then."""
        return self.manifest is None

    def in_training(self, column: str) -> set[int]:
        """The digests of the training pictures' `names` or `files`."""
        if self.manifest is None:
            return set()
        rows = np.isin(self.manifest.parts, [PARTS.index(each) for each in self.split.split("+")])
        return set(getattr(self.manifest, column)[rows].tolist())

    def trained_among(self, entries: Mapping[str, Any]) -> list[str]:
        """The pictures whose file or pixels are those of a training picture."""
        files = self.in_training("files")
        pixels = set() if self.digests is None else set(self.digests.tolist())
        return [name for name, e in entries.items() if e["file"] in files or e["pixels"] in pixels]

    def is_most_of(self, entries: Mapping[str, Any]) -> bool:
        """Whether these are the run's own pictures, give or take some."""
        if self.digests is None:
            return True  # with nothing to tell by, scoring all might score the training pictures
        trained = len(self.trained_among(entries))
        met = len(self.manifest.parts_of(entries)) if self.manifest else 2 * trained
        return 2 * trained > len(self.digests) and 2 * max(met, trained) > len(entries)


def name_digest(name: str) -> int:
    return digest(os.fsencode(name))
