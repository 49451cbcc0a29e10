"""What a run stores about its folder, to keep its splits and to recognise a new folder."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eva_gym.sources.content import digest
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.views import Size

LEFT_OUT = "left out"
PARTS = ("train", "val", "test", LEFT_OUT)


class Manifest(NamedTuple):
    """A row for each picture of a folder. It holds only digests, so a run reveals no names."""

    names: np.ndarray
    files: np.ndarray
    pixels: np.ndarray
    parts: np.ndarray  # positions in PARTS
    groups: np.ndarray  # (G, 2): a group's digest, such as a patient's, and a row in it

    @classmethod
    def of(
        cls, part_of: Mapping[str, str], entries: Mapping[str, Any], ties: Iterable[tuple[str, Any]]
    ) -> "Manifest":
        rows = [
            (name_digest(name), entries[name]["file"], entries[name]["pixels"], PARTS.index(part))
            for name, part in part_of.items()
        ]
        row_of = {name: row for row, name in enumerate(part_of)}
        groups = [(group_digest(group), row_of[name]) for name, group in ties if name in row_of]
        names, files, pixels, parts = np.array(rows, np.int64).T
        return cls(names, files, pixels, parts, np.array(groups, np.int64).reshape(-1, 2))

    def parts_of(self, entries: Mapping[str, Any], by_name_alone: bool = False) -> dict[str, str]:
        """Return the split of each known picture, matched by content. Names break ties."""
        names, files, pixels, parts = (column.tolist() for column in self[:4])
        # Where identical files were in several parts, a renamed one counts as a training picture.
        rows = sorted(zip(parts, names, files, pixels, strict=True), reverse=True)
        part_by: dict[Any, int] = {
            key: part for part, *keys in rows for key in (*keys, tuple(keys[:2]))
        }
        found = {}
        for name, entry in entries.items():
            keys = [(name_digest(name), entry["file"]), entry["file"], entry["pixels"]]
            keys += [name_digest(name)] if by_name_alone else []
            if known := [part_by[key] for key in keys if key in part_by]:
                found[name] = PARTS[known[0]]
        return found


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
        """Whether the run has format 1 or 2, so that its folder is read by the earlier rules."""
        return self.manifest is None

    def in_training(self, column: str) -> set[int]:
        """Return the digests of the training pictures' `names`, `files` or `groups`."""
        if self.manifest is None:
            return set()
        rows = np.isin(self.manifest.parts, [PARTS.index(each) for each in self.split.split("+")])
        if column == "groups":
            digests, members = self.manifest.groups.T
            return set(digests[rows[members]].tolist())
        return set(getattr(self.manifest, column)[rows].tolist())

    def trained_among(self, entries: Mapping[str, Any]) -> list[str]:
        """Return the pictures whose file or pixels match a training picture."""
        files = self.in_training("files")
        pixels = set() if self.digests is None else set(self.digests.tolist())
        return [name for name, e in entries.items() if e["file"] in files or e["pixels"] in pixels]

    def is_most_of(self, entries: Mapping[str, Any]) -> bool:
        """Return whether these pictures are mostly the same as the run's own."""
        if self.digests is None:
            return True  # Assume so, because scoring all of them could score training pictures.
        trained = len(self.trained_among(entries))
        met = len(self.manifest.parts_of(entries)) if self.manifest else 2 * trained
        return 2 * trained > len(self.digests) and 2 * max(met, trained) > len(entries)


def name_digest(name: str) -> int:
    """Hash a name without its extension, which changes when pictures are converted."""
    return digest(os.fsencode(name.rpartition(".")[0] or name))


def group_digest(group: object) -> int:
    return digest(ascii(group).encode())
