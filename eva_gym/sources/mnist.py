"""MNIST (LeCun, Cortes and Burges), and Mnih et al.'s (2014) translated and cluttered versions."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from eva_gym.basics.checks import one_of
from eva_gym.sources.augmentation import Augmentation
from eva_gym.sources.canvas import scatter
from eva_gym.sources.download import Place, damaged, data_root, download
from eva_gym.sources.source import SPLITS, ArraySource

MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
MD5 = {
    "train-images-idx3-ubyte": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte": "ec29112dd5afa0611ce80d1b7f02629c",
}
CLASSES = tuple("0123456789")
DIGIT, CANVAS, SCRAP = 28, 60, 8  # sides in pixels
PARTS = ("train", "val", "test")


def load(split: str = "train", data_dir: Place = None) -> ArraySource:
    return _source(split, data_dir, scraps=None)


def load_translated(split: str = "train", data_dir: Place = None) -> ArraySource:
    return _source(split, data_dir, scraps=0)


def load_cluttered(split: str = "train", data_dir: Place = None) -> ArraySource:
    return _source(split, data_dir, scraps=4)


def _source(split: str, data_dir: Place, scraps: int | None) -> ArraySource:
    one_of("split", split, SPLITS)
    parts = [_part(name, data_root(data_dir), scraps) for name in split.split("+")]
    images, labels = map(np.concatenate, zip(*parts, strict=True))
    return ArraySource(images, labels, CLASSES, Augmentation(flip=False, shift=2))


def _part(name: str, root: Path, scraps: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a split's images and labels. Its clutter comes only from its own digits."""
    prefix = "t10k" if name == "test" else "train"
    images = _read(root, f"{prefix}-images-idx3-ubyte", (DIGIT, DIGIT))
    labels = _read(root, f"{prefix}-labels-idx1-ubyte", ())
    held_out = len(images) // 12
    rows = {"train": slice(-held_out), "val": slice(-held_out, None), "test": slice(None)}[name]
    images, labels = images[rows], labels[rows]
    if scraps is not None:
        seed = PARTS.index(name)
        images = scatter(images, 1, canvas=CANVAS, scraps=scraps, scrap=SCRAP, seed=seed)
    return images, labels


def _read(root: Path, name: str, each: tuple[int, ...]) -> np.ndarray:
    """Read an IDX file, which holds a code for its type and rank, its shape, and its bytes."""
    raw = root / "MNIST" / "raw"
    # `root` may also be the folder that holds the files.
    places = [at / (name + end) for at in (raw, root / "raw", root) for end in ("", ".gz")]
    path = next((place for place in places if place.is_file()), raw / f"{name}.gz")
    if not path.exists():
        download([mirror + path.name for mirror in MIRRORS], MD5[name], path)
    header = struct.Struct(f">{2 + len(each)}I")
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix else path.read_bytes()
        code, count, *sides = header.unpack_from(content)
    except (gzip.BadGzipFile, zlib.error, EOFError, struct.error) as error:
        raise damaged(path, error, f"{MIRRORS[0]}{name}.gz") from error
    size = header.size + count * math.prod(each)
    if (code, tuple(sides), len(content)) != (0x801 + len(each), each, size):
        raise damaged(path, "its header does not describe it", f"{MIRRORS[0]}{name}.gz")
    return np.frombuffer(content, np.uint8, offset=header.size).reshape(count, *each)
