"""Labelled picture files as an image source, and how a missing split is carved out of them."""

import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eva_gym.basics.checks import one_of, whole_number
from eva_gym.sources.boxes import from_pixels
from eva_gym.sources.cache import Decoded, decode
from eva_gym.sources.download import Place, data_root
from eva_gym.sources.pictures import FITS
from eva_gym.sources.stored import Overviews, Stored
from eva_gym.sources.views import Size, View
from eva_gym.sources.windowed import WindowSource

MAX_SIDE = 4096
HELD_OUT = 0.1  # of each class, for each split that has to be carved out
MAX_NAMED = 200  # problems in one error
Labelled = dict[str, str]  # a file's path under the root, and its class
ImageSize = int | Literal["native"]


class Files:
    """Decoded files. `files` has their paths, and `to_original` leads back to their own pixels."""

    objects: Sequence[np.ndarray] | None

    def __init__(
        self,
        root: Path,
        chosen: Labelled,
        classes: Sequence[str],
        decoded: Decoded,
        note: str,
        boxes: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`boxes` has each file's, (K, 5) in the pixels of the original."""
        self.root, self.files, self.note = root, list(chosen), note
        self.classes: Sequence[str] = list(classes)
        numbers = {name: number for number, name in enumerate(classes)}
        self.labels = np.array([numbers[name] for name in chosen.values()], np.int64)
        self._pixels, entries = decoded.pixels, [decoded.entries[name] for name in chosen]
        self._rows = np.array([entry["row"] for entry in entries], np.int64)
        self.boxes = np.array([entry["box"] for entry in entries])  # what the images show of them
        self.original_sizes = np.array([entry["size"] for entry in entries])  # (W, H)
        self.digests = np.array([entry["pixels"] for entry in entries], np.int64)
        self.file_digests = np.array([entry["file"] for entry in entries], np.int64)
        sizes = [entry["stamp"][0] for entry in entries]
        digest, self.objects = zlib.crc32(ascii([*chosen.items(), sizes]).encode()), None
        if boxes is not None:
            self.objects = list(map(from_pixels, map(boxes.__getitem__, chosen), self.boxes))
            digest = zlib.crc32(np.concatenate(self.objects).tobytes(), digest)
        self.fingerprint = f"{len(chosen)} files, crc32 {digest:08x}"

    def __len__(self) -> int:
        return len(self.files)

    def to_original(self, indices: Any, fixations: Any) -> np.ndarray:
        """Fixations (N, T, 2) as (x, y) in the pixels of each upright original."""
        boxes = self.boxes[indices][:, None]
        return boxes[..., :2] + (np.asarray(fixations) + 1) / 2 * (boxes[..., 2:] - boxes[..., :2])


class FileSource(Files):
    """Resized to one side."""

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self._pixels.rows[self._rows[indices]]


class NativeFiles(Files, WindowSource):
    """At their own sizes. With `mixed`, those of other splits may differ."""

    def __init__(self, *arguments: Any, mixed: bool = False) -> None:
        super().__init__(*arguments)
        self.sizes, self._mixed = self.original_sizes[:, ::-1], mixed
        self._overviews = Overviews()

    @property
    def image_size(self) -> Size | None:
        return None if self._mixed else super().image_size

    def view(self, index: int) -> View:
        height, width = self.sizes[index].tolist()
        return Stored(self._pixels, int(self._rows[index]), (height, width), self._overviews)


def source_of(
    root: Path,
    chosen: Labelled,
    classes: Sequence[str],
    decoded: Decoded,
    note: str,
    boxes: Mapping[str, np.ndarray] | None = None,
    *,
    mixed: bool,
) -> Files:
    arguments = root, chosen, classes, decoded, note, boxes
    return FileSource(*arguments) if decoded.pixels.side else NativeFiles(*arguments, mixed=mixed)


def checked_root(root: Place, wanted: str) -> Path:
    if root is None:
        raise ValueError(f"Give root= (on the command line, --root DIR): {wanted}.")
    if not (folder := Path(root).expanduser()).is_dir():
        raise FileNotFoundError(f"{root} is not a folder. The root must be {wanted}.")
    return folder


def decoded_or_refused(
    root: Path,
    names: list[str],
    problems: list[str],
    size: ImageSize,
    fit: str,
    data_dir: Place,
    bit_depth: int | None = None,
) -> Decoded:
    """One error names the unreadable files together with the problems that were found before."""
    side = (
        None
        if size == "native"
        else whole_number('image_size, unless "native",', size, most=MAX_SIDE)
    )
    one_of("fit", fit, FITS)
    bit_depth = None if bit_depth is None else whole_number("bit_depth", bit_depth, most=16)
    decoded = decode(root, names, side, fit, data_root(data_dir) / "decoded", bit_depth)
    problems = problems + [
        f"{name} is unreadable: {why}" for name, why in decoded.unreadable.items()
    ]
    if problems:
        more = [f"and {len(problems) - MAX_NAMED:,} more"] if len(problems) > MAX_NAMED else []
        lines = "".join(f"\n- {line}" for line in problems[:MAX_NAMED] + more)
        raise ValueError(f"Mend or remove these in {root}, and try again:{lines}")
    return decoded


def carve(files: Labelled, parts: int) -> list[Labelled]:
    """What remains, then `parts` parts with a tenth of each class that is large enough.

    The order is that of the names' hashes: the same on every machine, and nearly the same after
    some files are added or removed.
    """
    by_class = defaultdict(list)
    for name in sorted(files, key=lambda name: hashlib.sha256(os.fsencode(name)).digest()):
        by_class[files[name]].append(name)
    part_of: dict[str, int] = {}
    for names in by_class.values():
        size = max(1, round(HELD_OUT * len(names))) if len(names) > parts else 0
        part_of |= {name: 1 + place // size for place, name in enumerate(names[: parts * size])}
    return [
        {name: label for name, label in files.items() if part_of.get(name, 0) == part}
        for part in range(1 + parts)
    ]


def select(splits: dict[str, Labelled], split: str, root: Path) -> Labelled:
    chosen = {name: label for part in split.split("+") for name, label in splits[part].items()}
    if not chosen:
        raise ValueError(f"{root} has too few images for a {split} split. Add some to each class.")
    return chosen
