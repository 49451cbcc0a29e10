"""Read Gaze-CIFAR-10 (arXiv 2504.05583): raw gaze samples on enlarged, unnamed images."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import imagehash
import numpy as np
from PIL import Image

from eva_gym.basics.checks import one_of
from eva_gym.gaze.recordings import Frame, Origin, Recordings, Scanpath
from eva_gym.sources import cifar10
from eva_gym.sources.download import Place
from eva_gym.sources.faults import some_of
from eva_gym.sources.files import checked_root
from eva_gym.sources.pictures import PICTURE_SUFFIXES, read_picture

FIXATIONS = 12
SIDE, RADIUS = 224, 15  # the frame, and the published dispersion threshold in it
# Distances between 64-bit hashes. True matches were at most 4 apart, and others at least 12.
FARTHEST, MARGIN = 8, 4
_NUMBER = r"\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)\s*"
SAMPLE = re.compile(rf"\s*\(?{_NUMBER},{_NUMBER}\)?\s*")
Order = Literal["numeric", "alphabetical"] | None


def read_gaze_cifar10(
    root: str | os.PathLike[str],
    origin: Origin = "top",
    order: Order = None,
    data_dir: Place = None,
) -> Recordings:
    """Read Gaze-CIFAR-10, as one scanpath of 12 fixations on each identified CIFAR-10 image.

    `order` is the sort order that pairs images with gaze files, if their names are ambiguous.
    """
    one_of("origin", origin, ("top", "bottom"))
    one_of("order", order, (None, "numeric", "alphabetical"))
    folder = checked_root(root, "Gaze-CIFAR-10's folder, with folders 0 to 9, or image and text")
    frame, pairs = Frame(SIDE, SIDE, origin), _pairs(folder, order)
    originals = [cifar10.load(split, data_dir) for split in ("test", "train+val")]
    images = np.concatenate([source.images for source in originals])
    classes = np.concatenate([source.labels for source in originals])
    stimuli = (read_picture(picture, (32, 32), "stretch").pixels for picture, _ in pairs)
    matches = match(stimuli, images)

    scanpaths, shown, labels, distances, doubtful, empty, malformed = [], {}, {}, [], [], [], 0
    for (picture, gaze), (index, distance, sure) in zip(pairs, matches, strict=True):
        name = picture.relative_to(folder).as_posix()
        lines = [
            SAMPLE.fullmatch(line)
            for line in gaze.read_text("utf-8-sig", "replace").split("\n")
            if line.strip()
        ]
        malformed += lines.count(None)
        points = fixations_of(np.array([line.groups() for line in lines if line], float))
        if not sure:
            doubtful.append(f"{name} ({distance} bits)")
        elif not len(points):
            empty.append(name)
        else:
            filled = points.take(np.arange(FIXATIONS), axis=0, mode="clip")
            scanpaths.append(Scanpath(name, "1", frame.to_fixations(filled)))
            shown[name], labels[name] = images[index], cifar10.CLASSES[classes[index]]
            distances.append(distance)
    if not scanpaths:
        raise ValueError(f"No image in {folder} both matches one of CIFAR-10's and has a fixation.")
    spread = ", ".join(f"{n} at {bits}" for bits, n in enumerate(np.bincount(distances)) if n)
    notes = (
        f"Matched to CIFAR-10 by perceptual hash, with the distance in bits: {spread}.",
        f"Set aside as doubtful: {some_of(doubtful) or 'none'}.",
        f"With no fixation: {some_of(empty) or 'none'}.",
        f"Malformed lines skipped: {malformed}.",
        f"The origin is taken at the {origin} left; check that in the overlay picture.",
    )
    frames = dict.fromkeys(shown, Frame(SIDE, SIDE))
    return Recordings(scanpaths, shown, frames, labels, notes=notes)


def fixations_of(samples: np.ndarray) -> np.ndarray:
    """Return the centres (n, 2) of runs of two or more samples that stay near their mean."""
    runs: list[list] = []  # the sum of the samples, as a complex number, and their count
    for sample in (complex(x, y) for x, y in samples.tolist()):
        if runs and abs(sample - runs[-1][0] / runs[-1][1]) < RADIUS:
            runs[-1] = [runs[-1][0] + sample, runs[-1][1] + 1]
        else:
            runs.append([sample, 1])
    centres = np.array([total / count for total, count in runs if count > 1], complex)
    return np.column_stack([centres.real, centres.imag])


def match(stimuli: Iterable[np.ndarray], images: np.ndarray) -> list[tuple[int, int, bool]]:
    """Return each stimulus's nearest image, their hash distance, and whether the match is sure."""
    known, found = np.array([_hash(image) for image in images]), []
    for stimulus in stimuli:
        distances = np.bitwise_count(known ^ _hash(stimulus))
        best, second = np.partition(distances, 1)[:2].tolist()
        found.append((int(distances.argmin()), best, best <= FARTHEST and second - best >= MARGIN))
    return found


def _hash(image: np.ndarray) -> np.uint64:
    return np.packbits(imagehash.phash(Image.fromarray(image)).hash).view(np.uint64)[0]


def _pairs(root: Path, order: Order) -> list[tuple[Path, Path]]:
    """Pair each image with its gaze file by their positions in the two sorted listings."""
    root = root / "test data" if (root / "test data").is_dir() else root
    homes = (root / "image", root / "text") if (root / "image").is_dir() else (root, root)
    pairs, problems = [], []
    for name in sorted({path.name for home in homes for path in home.glob("[!._]*/")}):
        files = [sorted((home / name).glob("[!.]*")) for home in homes]
        pictures = [path for path in files[0] if path.suffix.lower() in PICTURE_SUFFIXES]
        texts = [path for path in files[1] if path.suffix.lower() == ".txt"]
        if len(pictures) != len(texts):
            problems.append(f"{name} has {len(pictures)} images and {len(texts)} gaze files")
            continue
        alphabetical = list(zip(pictures, texts, strict=True))
        numeric = list(
            zip(sorted(pictures, key=_numbers), sorted(texts, key=_numbers), strict=True)
        )
        same_numbers = all(_numbers(picture) == _numbers(text) for picture, text in numeric)
        if order is None and set(numeric) != set(alphabetical) and not same_numbers:
            problems.append(f"{name} pairs differently with --order numeric and alphabetical")
        pairs += alphabetical if order == "alphabetical" else numeric
    if problems or not pairs:
        raise ValueError(
            f"The images and gaze files in {root} cannot be paired one to one: "
            f"{'; '.join(problems) or 'it has no class folders with them'}."
        )
    return pairs


def _numbers(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path.stem)]
