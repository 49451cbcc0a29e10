"""Labelled picture files as an image source."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.sources.boxes import from_pixels
from eva_gym.sources.cache import Decoded, decode
from eva_gym.sources.download import Place, data_root
from eva_gym.sources.faults import Faults
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.stored import Overviews, Stored
from eva_gym.sources.trained_on import Manifest
from eva_gym.sources.views import Size, View
from eva_gym.sources.windowed import WindowSource

SIDE, MAX_SIDE = 224, 4096  # the default and the largest side of resized pictures
Labelled = dict[str, str]  # a file's path under the root, and its class
ImageSize = int | tuple[int, int] | Literal["native"]


class Files:
    """Decoded picture files. `files` has their paths, and `to_original` maps fixations back."""

    objects: Sequence[np.ndarray] | None
    mirrorable = False  # whether a mirrored picture is known to keep its class
    # These four are set for a user's own folder.
    has_separate_boxes = False  # whether it has boxes that did not give the labels
    split: str | None = None
    manifest: Manifest | None = None
    is_the_runs_own = False  # whether this is the folder that `trained_on` was trained on

    def __init__(
        self,
        root: Path,
        chosen: Labelled,
        classes: Sequence[str],
        decoded: Decoded,
        note: str,
        boxes: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`boxes` maps each file to its boxes (K, 5), in the original's pixels."""
        self.root, self.files, self.note = root, list(chosen), note
        self.classes: Sequence[str] = list(classes)
        self.preparation = decoded.preparation
        numbers = {name: number for number, name in enumerate(classes)}
        self.labels = np.array([numbers[name] for name in chosen.values()], np.int64)
        self._pixels, entries = decoded.pixels, [decoded.entries[name] for name in chosen]
        self._numbers = np.array([entry["number"] for entry in entries], np.int64)
        self._firsts = np.array([entry["first"] for entry in entries], np.int64)
        # The part of each original picture that its image shows.
        self.boxes = np.array([entry["box"] for entry in entries])
        self.original_sizes = np.array([entry["size"] for entry in entries])  # (W, H)
        self.digests = np.array([entry["pixels"] for entry in entries], np.int64)
        self.file_digests = np.array([entry["file"] for entry in entries], np.int64)
        sizes = [entry["stamp"][0] for entry in entries]
        digest, self.objects = zlib.crc32(ascii([*chosen.items(), sizes]).encode()), None
        if boxes is not None:
            self.objects = list(map(from_pixels, map(boxes.__getitem__, chosen), self.boxes))
            digest = zlib.crc32(np.concatenate(self.objects).tobytes(), digest)
        self.fingerprint = f"{len(chosen)} files, crc32 {digest:08x}"

    @property
    def is_resized(self) -> bool:
        return self._pixels.size is not None

    def __len__(self) -> int:
        return len(self.files)

    def to_original(self, indices: Any, fixations: Any) -> np.ndarray:
        """Convert fixations (N, T, 2) to (x, y) in the pixels of each upright original."""
        boxes = self.boxes[indices][:, None]
        return boxes[..., :2] + (np.asarray(fixations) + 1) / 2 * (boxes[..., 2:] - boxes[..., :2])


class FileSource(Files):
    """Picture files that are all resized to one size."""

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self._pixels.pictures[self._numbers[indices]]


class NativeFiles(Files, WindowSource):
    """Picture files that are read window by window, at the sizes at which they were decoded."""

    def __init__(self, *arguments: Any, mixed: bool = False) -> None:
        """`mixed` says that pictures may differ in size, even if those in this split do not."""
        super().__init__(*arguments)
        own, fitted = self.original_sizes[:, ::-1], self._pixels.size
        self.sizes = np.broadcast_to(fitted, own.shape) if fitted else own
        self._mixed, self._overviews = mixed, Overviews()

    @property
    def image_size(self) -> Size | None:
        return None if self._mixed else super().image_size

    def view(self, index: int) -> View:
        height, width = self.sizes[index].tolist()
        return Stored(self._pixels, int(self._firsts[index]), (height, width), self._overviews)


def checked_root(root: Place, wanted: str) -> Path:
    if root is None:
        raise ValueError(f"Give root= (on the command line, --root DIR): {wanted}.")
    if not (folder := Path(root).expanduser()).is_dir():
        raise FileNotFoundError(f"{root} is not a folder. The root must be {wanted}.")
    return folder


def size_of(image_size: ImageSize) -> Size | None:
    """Return the height and width that the keyword `image_size` stands for."""
    if image_size == "native":
        return None
    is_pair = isinstance(image_size, tuple | list) and len(image_size) == 2
    sides: Any = image_size if is_pair else (image_size, image_size)
    name = 'image_size, unless "native" or (height, width),'
    height, width = (whole_number(name, side, most=MAX_SIDE) for side in sides)
    return height, width


def decoded_files(
    root: Path,
    names: Sequence[str],
    size: Size | None,
    preparation: Preparation,
    data_dir: Place,
    faults: Faults | None = None,
    infer_depth: bool = True,
) -> Decoded:
    """Decode files. Unreadable ones are added to `faults`, or raise an error if it is None."""
    decoded = decode(root, names, size, preparation, data_root(data_dir) / "decoded", infer_depth)
    found = faults or Faults()
    for name, cause in decoded.unreadable.items():
        found.add("unreadable", f"{name} is unreadable: {cause}")
    if faults is None:
        found.check(root)
    return decoded


def select(splits: Mapping[str, Labelled], split: str, root: Path) -> Labelled:
    chosen = {name: label for part in split.split("+") for name, label in splits[part].items()}
    if not chosen:
        raise ValueError(f"{root} has too few images for a {split} split. Add some to each class.")
    return chosen
