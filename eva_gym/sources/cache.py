"""Picture files decoded once, into a file of pixels that is then mapped into memory.

Both files only grow. A line is added to the index after its pixels are on the disk, so a process
that is killed loses one chunk at most, and one that is reading meets no change.
"""

import json
import mmap
import os
import shutil
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from eva_gym.sources.content import digest
from eva_gym.sources.pictures import (
    Picture,
    UnreadablePicture,
    depth_for,
    pillow_kept_quiet,
    read_picture,
    upright_size,
)

FORMAT_VERSION = 2  # part of the folder's name, so another version decodes afresh
CHUNK_BYTES = 32 * 2**20
MAX_THREADS = 16


@dataclass
class Pixels:
    """A cache's file, in rows of a picture (side, side, 3) each. Pickling this copies none of them.

    Without a `side`, the pictures have their own sizes, and each row is one pixel.
    """

    path: Path
    side: int | None

    @cached_property
    def file(self) -> BinaryIO:
        file = self.path.open("rb")
        weakref.finalize(self, file.close)
        return file

    @cached_property
    def rows(self) -> np.ndarray:
        side = self.side or 1
        count = os.fstat(self.file.fileno()).st_size // (3 * side**2)
        return np.memmap(self.file, np.uint8, "r", shape=(count, side, side, 3))

    def lines(self, first: int, height: int, width: int) -> np.ndarray:
        """From pixel `first` on. They are mapped apart, and leave memory when they are dropped."""
        start = 3 * first - (skipped := 3 * first % mmap.ALLOCATIONGRANULARITY)
        length = skipped + 3 * height * width
        mapped = mmap.mmap(self.file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        return np.ndarray((height, width, 3), np.uint8, mapped, skipped)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "side": self.side}


@dataclass(frozen=True)
class Decoded:
    """`entries` has the row, box, original size and digests of each readable file."""

    pixels: Pixels
    entries: dict[str, dict[str, Any]]
    unreadable: dict[str, str]  # with the cause
    note: str  # on the bit depth


def decode(
    root: Path,
    names: Sequence[str],
    side: int | None,
    fit: str,
    caches: Path,
    bit_depth: int | None = None,
) -> Decoded:
    """The files `root / name`, of which only new and changed ones are read. None keeps sizes."""
    key = json.dumps([FORMAT_VERSION, str(root.resolve()), side, fit, bit_depth]).encode()
    folder = caches / f"{root.resolve().name[:40]}-{side or 'native'}-{digest(key) % 2**48:012x}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            return _Cache(folder, side, bit_depth).update(root, names, fit)
    except OSError as error:
        raise OSError(
            f"Could not keep the decoded images in {folder}: {error.strerror or error}. Free some "
            "space, or choose another place with data_dir or $EVA_GYM_DATA. What is done is kept."
        ) from error


class _Cache:
    def __init__(self, folder: Path, side: int | None, bit_depth: int | None) -> None:
        self._bit_depth = bit_depth
        self._index, self._file = folder / "index.jsonl", folder / "pixels.uint8"
        self._side, self._row_bytes = side, 3 * (side or 1) ** 2
        self._entries: dict[str, dict[str, Any]] = {}
        self._rows = 0
        if not self._read():
            self._clear()

    def update(self, root: Path, names: Sequence[str], fit: str) -> Decoded:
        stamps = {name: _stamp(os.path.join(root, name)) for name in names}  # noqa: PTH118
        stale = {n for n in names if self._entries.get(n, {}).get("stamp", 0) != stamps[n]}
        live = sum(self._rows_of(e["size"]) for n, e in self._entries.items() if n not in stale)
        if stale and self._rows - live > live:  # more of it is outdated than not
            self._clear()
            stale = set(names)
        missing = [name for name in names if name in stale]
        unreadable = self._decode(root, missing, stamps, fit, self._bit_depth)
        deep = {n: self._entries[n] for n in names if n not in unreadable}
        deep = {name: entry for name, entry in deep.items() if entry["peak"] is not None}
        # Each was scaled by its own peak. One scale for all keeps a dim picture dim.
        depth = self._bit_depth or _common_depth(root, deep)
        self._decode(root, [n for n, e in deep.items() if e["depth"] != depth], stamps, fit, depth)
        entries = {name: self._entries[name] for name in names if name not in unreadable}
        pixels = Pixels(self._file, self._side)
        if entries:
            _ = pixels.file  # opened while the lock is held, since the file may be replaced later
        note = f"16-bit files are read as holding {depth} bits; --bit-depth says otherwise."
        return Decoded(pixels, entries, unreadable, note if depth < 16 else "")

    def _read(self) -> bool:
        """Read the index and drop what a killed process left half written. False if damaged."""
        try:
            whole, newline, _ = self._index.read_bytes().rpartition(b"\n")
            for line in whole.splitlines():
                chunk = json.loads(line)
                self._entries |= chunk
                self._rows += sum(self._rows_of(entry["size"]) for entry in chunk.values())
            if self._file.stat().st_size < self._rows * self._row_bytes:
                return False
        except (FileNotFoundError, ValueError, KeyError):
            return False
        os.truncate(self._index, len(whole + newline))
        os.truncate(self._file, self._rows * self._row_bytes)
        return True

    def _clear(self) -> None:
        self._entries, self._rows = {}, 0
        for path in (self._index, self._file):
            path.unlink(missing_ok=True)  # a process that has it mapped keeps the old one
            path.touch()

    def _decode(
        self, root: Path, names: list[str], stamps: dict[str, Any], fit: str, depth: int | None
    ) -> dict[str, str]:
        def read(name: str) -> tuple[Picture, dict[str, Any]] | str:
            size = (self._side,) * 2 if self._side else None
            try:
                picture = read_picture(root / name, size, fit, depth)
            except UnreadablePicture as error:
                return error.cause
            return picture, {
                "stamp": stamps[name],
                "file": digest((root / name).read_bytes()),
                "depth": depth or depth_for(picture.peak or 0),
            }

        unreadable: dict[str, str] = {}
        threads = min(os.cpu_count() or 1, MAX_THREADS)
        bar = tqdm(total=len(names), desc=f"Decoding {root.name}", unit=" images", delay=1)
        with bar, pillow_kept_quiet(), ThreadPoolExecutor(threads) as pool:
            lengths = [self._bytes_of(root / name) for name in names]
            if (needed := sum(lengths)) > (free := shutil.disk_usage(self._file).free):
                raise OSError(f"they need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free")
            for chunk in _chunks(names, lengths):
                results = dict(zip(chunk, pool.map(read, chunk), strict=True))
                unreadable |= {n: why for n, why in results.items() if isinstance(why, str)}
                self._append({n: p for n, p in results.items() if not isinstance(p, str)})
                bar.update(len(chunk))
        return unreadable

    def _rows_of(self, size: Sequence[int]) -> int:
        return 1 if self._side else size[0] * size[1]

    def _bytes_of(self, path: Path) -> int:
        try:
            return self._row_bytes * (1 if self._side else self._rows_of(upright_size(path)))
        except UnreadablePicture:  # decoding it will say so
            return 0

    def _append(self, pictures: dict[str, tuple[Picture, dict[str, Any]]]) -> None:
        with self._file.open("ab") as file:
            file.writelines(picture.pixels.tobytes() for picture, _ in pictures.values())
            file.flush()
            os.fsync(file.fileno())
        chunk = {}
        for name, ((_, box, size, pixels, peak), entry) in pictures.items():
            found = {"box": box, "size": size, "pixels": pixels, "peak": peak}
            chunk[name] = {"row": self._rows, **entry, **found}
            self._rows += self._rows_of(size)
        with self._index.open("a", encoding="ascii") as file:
            print(json.dumps(chunk), file=file)
        self._entries |= chunk


def _common_depth(root: Path, entries: dict[str, dict[str, Any]]) -> int:
    """Of the 16-bit files."""
    if not entries:
        return 16
    names = sorted(entries, key=lambda name: entries[name]["peak"])
    usual, highest = (depth_for(entries[names[at]]["peak"]) for at in (len(names) // 2, -1))
    if highest - usual >= 4:
        raise ValueError(
            f"Most 16-bit pictures in {root} fill {usual} bits, but {names[-1]} fills {highest}, "
            f"beside which they are black. Give --bit-depth {usual} or {highest} (in Python, "
            "bit_depth=)."
        )
    return highest


def _chunks(names: list[str], lengths: list[int]) -> Iterator[list[str]]:
    first = total = 0
    for end, length in enumerate(lengths, 1):
        if (total := total + length) >= CHUNK_BYTES or end == len(names):
            yield names[first:end]
            first, total = end, 0


def _stamp(path: str) -> list[int] | None:
    """What changes when a file is edited or replaced, even if its size and time are kept."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # reading it will say so
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
