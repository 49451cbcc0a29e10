"""A cache that decodes picture files once, into a memory-mapped file of pixels.

The cache's files are append-only. A line is added to the index only after its pixels are on disk.
So a killed process loses at most one chunk, and a reader never sees data change.
"""

import errno
import json
import math
import mmap
import os
import shutil
import sys
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from eva_gym.sources.content import digest
from eva_gym.sources.copies import SKETCH_SHAPE
from eva_gym.sources.pictures import (
    Picture,
    UnreadablePicture,
    depth_for,
    pillow_kept_quiet,
    read_picture,
    upright_size,
)
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.views import Size

FORMAT_VERSION = 3  # part of the folder's name, so another version decodes afresh
CHUNK_BYTES = 32 * 2**20
ANNOUNCED_BYTES = 10**7
MAX_THREADS = 16
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
Entry = dict[str, Any]


@dataclass
class Pixels:
    """The cache's file of pixels, with one picture after another. Pickling copies no pixels."""

    path: Path
    size: Size | None  # the size of every picture, or None if each keeps its own

    @cached_property
    def file(self) -> BinaryIO:
        file = self.path.open("rb")
        weakref.finalize(self, file.close)
        return file

    @cached_property
    def pictures(self) -> np.ndarray:
        """All pictures as (N, H, W, 3). This needs them to have one size."""
        assert self.size
        count = os.fstat(self.file.fileno()).st_size // (3 * math.prod(self.size))
        return np.memmap(self.file, np.uint8, "r", shape=(count, *self.size, 3))

    def lines(self, first: int, height: int, width: int) -> np.ndarray:
        """Map `height` rows, starting at pixel `first`. The mapping is freed with the array."""
        start = 3 * first - (skipped := 3 * first % mmap.ALLOCATIONGRANULARITY)
        length = skipped + 3 * height * width
        mapped = mmap.mmap(self.file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        return np.ndarray((height, width, 3), np.uint8, mapped, skipped)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "size": self.size}


@dataclass(frozen=True)
class Decoded:
    """The decoded files. `entries` has each one's cache position, box, size and digests."""

    pixels: Pixels
    sketches: np.ndarray  # indexed by each entry's "number"
    entries: dict[str, Entry]
    unreadable: dict[str, str]  # each unreadable file, with the cause
    preparation: Preparation  # with the bit depth, if that was inferred


def decode(
    root: Path,
    names: Sequence[str],
    size: Size | None,
    preparation: Preparation,
    caches: Path,
    infer_depth: bool = True,
) -> Decoded:
    """Decode the files `root / name` that are not cached yet. A `size` of None keeps sizes."""
    key = json.dumps([FORMAT_VERSION, str(root.resolve()), size, size and preparation.fit]).encode()
    label = f"{root.resolve().name[:40]}-{size[0] if size else 'native'}"
    folder = caches / f"{label}-{digest(key) % 2**48:012x}"
    try:
        with ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(folder / ".lock"))
            except OSError as error:  # a complete cache needs no writing, and so no lock
                if error.errno not in READ_ONLY:
                    raise
            return _Cache(folder, root, size).update(names, preparation, infer_depth)
    except OSError as error:
        raise OSError(
            f"Could not keep the decoded images in {folder}: {error.strerror or error}. Free some "
            "space, or choose another place with data_dir or $EVA_GYM_DATA. The images decoded so "
            "far are kept."
        ) from error


class _Cache:
    def __init__(self, folder: Path, root: Path, size: Size | None) -> None:
        self._root, self._size = root, size
        self._index, self._pixels = folder / "index.jsonl", folder / "pixels.uint8"
        self._sketches = folder / "sketches.int8"
        self._entries: dict[str, Entry] = {}
        self._count = self._pixel_count = self._index_bytes = 0  # outdated pictures included
        if not self._read():
            self._clear()

    def update(self, names: Sequence[str], preparation: Preparation, infer_depth: bool) -> Decoded:
        stamps = {name: _stamp(os.path.join(self._root, name)) for name in names}  # noqa: PTH118
        stale = {n for n in names if self._entries.get(n, {}).get("stamp", 0) != stamps[n]}
        live = sum(self._area(e["size"]) for n, e in self._entries.items() if n not in stale)
        if stale and self._pixel_count - live > live:  # Over half of the cache is outdated.
            self._clear()
            stale = set(names)
        unreadable = self._decode([name for name in names if name in stale], stamps, preparation)
        peaks = {n: self._entries[n]["peak"] for n in names if n not in unreadable}
        peaks = {name: peak for name, peak in peaks.items() if peak is not None}
        if peaks and infer_depth and preparation.bit_depth is None:
            depth = _common_depth(self._root, peaks)
            preparation = replace(preparation, bit_depth=depth, depth_is_inferred=True)
        # Files may have been scaled by their own peaks. Use one scale, so dim pictures stay dim.
        rescaled = [n for n in peaks if self._entries[n]["depth"] != _depth(preparation, peaks[n])]
        unreadable |= self._decode(rescaled, stamps, preparation)
        for name in (name for name in names if name not in unreadable):
            try:
                preparation.check(name, self._entries[name]["peak"], self._entries[name]["pages"])
            except UnreadablePicture as error:
                unreadable[name] = error.cause
        entries = {name: self._entries[name] for name in names if name not in unreadable}
        pixels, sketches = Pixels(self._pixels, self._size), np.empty((0, *SKETCH_SHAPE), np.int8)
        if entries:  # Open both under the lock, since they may be replaced later.
            _ = pixels.file
            sketches = np.memmap(self._sketches, np.int8, "r", shape=(self._count, *SKETCH_SHAPE))
        return Decoded(pixels, sketches, entries, unreadable, preparation)

    @property
    def _lengths(self) -> dict[Path, int]:
        """The bytes of each file that are in use. A killed process may have left more."""
        return {
            self._index: self._index_bytes,
            self._pixels: 3 * self._pixel_count,
            self._sketches: math.prod(SKETCH_SHAPE) * self._count,
        }

    def _read(self) -> bool:
        """Read the index. Return False if the cache is damaged."""
        try:
            whole, newline, _ = self._index.read_bytes().rpartition(b"\n")
            self._index_bytes = len(whole + newline)
            for chunk in map(json.loads, whole.splitlines()):
                self._entries |= chunk
                self._count += len(chunk)
                self._pixel_count += sum(self._area(entry["size"]) for entry in chunk.values())
            return all(path.stat().st_size >= length for path, length in self._lengths.items())
        except (FileNotFoundError, ValueError, KeyError):
            return False

    def _clear(self) -> None:
        self._entries, self._count, self._pixel_count, self._index_bytes = {}, 0, 0, 0
        self._index.parent.mkdir(parents=True, exist_ok=True)
        for path in self._lengths:
            path.unlink(missing_ok=True)  # a process that has it mapped keeps the old one
            path.touch()

    def _decode(
        self, names: list[str], stamps: dict[str, Any], preparation: Preparation
    ) -> dict[str, str]:
        """Add the files to the cache, and return the unreadable ones with their causes."""

        def read(name: str) -> tuple[Picture, Entry] | str:
            path, fit, depth = self._root / name, preparation.fit, preparation.bit_depth
            try:
                picture = read_picture(path, self._size, fit, depth, True)
            except UnreadablePicture as error:
                return error.cause
            depth = _depth(preparation, picture.peak or 0)
            return picture, {
                "stamp": stamps[name],
                "file": digest(path.read_bytes()),
                "depth": depth,
            }

        unreadable: dict[str, str] = {}
        threads = min(os.cpu_count() or 1, MAX_THREADS)
        lengths = self._room_for(names)
        bar = tqdm(total=len(names), desc=f"Decoding {self._root.name}", unit=" images", delay=1)
        with bar, pillow_kept_quiet(), ThreadPoolExecutor(threads) as pool:
            for chunk in _chunks(names, lengths):
                results = dict(zip(chunk, pool.map(read, chunk), strict=True))
                unreadable |= {n: why for n, why in results.items() if isinstance(why, str)}
                if decoded := {n: p for n, p in results.items() if not isinstance(p, str)}:
                    self._append(decoded)
                bar.update(len(chunk))
        return unreadable

    def _room_for(self, names: list[str]) -> list[int]:
        """Return the bytes that each file needs. Check the free space, and announce a big cache."""
        with pillow_kept_quiet():
            lengths = [self._bytes_of(self._root / name) for name in names]
        if (needed := sum(lengths)) > (free := shutil.disk_usage(self._pixels).free):
            raise OSError(f"they need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free")
        if needed >= ANNOUNCED_BYTES:
            print(
                f"Decoding {len(names):,} pictures into a cache of {needed / 1e9:.2f} GB in "
                f"{self._pixels.parent}",
                file=sys.stderr,
            )
        return lengths

    def _area(self, original_size: Sequence[int]) -> int:
        return math.prod(self._size or original_size)

    def _bytes_of(self, path: Path) -> int:
        try:
            return 3 * math.prod(self._size or upright_size(path))
        except UnreadablePicture:  # decoding it will say so
            return 0

    def _append(self, decoded: dict[str, tuple[Picture, Entry]]) -> None:
        for path, length in self._lengths.items():
            os.truncate(path, length)
        chunk, pixels, sketches = {}, [], []
        for name, (picture, entry) in decoded.items():
            assert picture.likeness
            chunk[name] = entry | {
                "number": self._count,
                "first": self._pixel_count,
                "box": picture.box,
                "size": picture.original_size,
                "peak": picture.peak,
                "pages": picture.pages,
                "pixels": picture.likeness.digest,
                "flatness": picture.likeness.flatness,
            }
            pixels.append(picture.pixels)
            sketches.append(picture.likeness.sketch)
            self._count += 1
            self._pixel_count += self._area(picture.original_size)
        for path, arrays in ((self._pixels, pixels), (self._sketches, sketches)):
            with path.open("ab") as file:
                file.writelines(array.tobytes() for array in arrays)
                file.flush()
                os.fsync(file.fileno())
        with self._index.open("ab") as file:
            self._index_bytes += file.write(f"{json.dumps(chunk)}\n".encode("ascii"))
        self._entries |= chunk


def _depth(preparation: Preparation, peak: int) -> int:
    return preparation.bit_depth or depth_for(peak)


def _common_depth(root: Path, peaks: dict[str, int]) -> int:
    """Return the bit depth that the brightest of the 16-bit files needs."""
    names = sorted(peaks, key=peaks.__getitem__)
    usual, highest = (depth_for(peaks[names[at]]) for at in (len(names) // 2, -1))
    if highest - usual >= 4:
        raise ValueError(
            f"Most 16-bit pictures in {root} fill {usual} bits, but {names[-1]} fills {highest}. "
            f"On that scale, the others would look black. Give --bit-depth {usual} or {highest} "
            "(in Python, bit_depth=)."
        )
    return highest


def _chunks(names: list[str], lengths: list[int]) -> Iterator[list[str]]:
    first = total = 0
    for end, length in enumerate(lengths, 1):
        if (total := total + length) >= CHUNK_BYTES or end == len(names):
            yield names[first:end]
            first, total = end, 0


def _stamp(path: str) -> list[int] | None:
    """Return values that change when a file is edited, even if its size and mtime are kept."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # reading it will say so
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
