"""The files that speed.py times. Their pictures are cut from scikit-learn's samples."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
# Each folder's number of pictures, and their width and height.
FOLDERS = {
    "few": (32, (96, 72)),
    "many": (2000, (500, 375)),
    "scenes": (64, (1360, 800)),
    "photographs": (64, (4000, 3000)),
}
GRAIN = 5  # grey levels. With it, a 12-megapixel file takes about 3 MB, as a camera's does.
VIEWERS, FIXATIONS = 15, 10


def write_inputs(root: Path) -> None:
    """Write a class folder for each of `FOLDERS`, and simulated gaze on the first two."""
    rng = np.random.default_rng(0)
    for name, (count, size) in FOLDERS.items():
        files = [f"{CLASSES[n % len(CLASSES)]}/{n}.jpg" for n in range(count)]
        for file, picture in zip(files, _pictures(size, rng), strict=False):
            (path := root / name / file).parent.mkdir(parents=True, exist_ok=True)
            picture.save(path, quality=90)
        if name in ("few", "many"):
            _write_gaze(root / f"{name}.csv", files[:500], size, rng)
            _write_maps_and_trials(root / name, files[:500], size)


def _pictures(size: tuple[int, int], rng: np.random.Generator) -> Iterator[Image.Image]:
    samples = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    grain = rng.normal(0, GRAIN, (size[1], size[0], 1)).astype(np.int16)
    while True:
        left, top, width = rng.integers((0, 0, 120), (320, 180, 320)).tolist()
        box = left, top, left + width, top + width * 3 // 4
        pixels = np.asarray(samples[rng.integers(2)].resize(size, Image.Resampling.BILINEAR, box))
        yield Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))


def _write_gaze(
    path: Path, images: list[str], size: tuple[int, int], rng: np.random.Generator
) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(("image", "subject", "x", "y"))
        for image in images:
            for viewer in range(VIEWERS):
                points = (rng.beta(3, 3, (FIXATIONS, 2)) * size).round(1)
                rows.writerows((image, viewer, *point) for point in points)


def _write_maps_and_trials(folder: Path, images: list[str], size: tuple[int, int]) -> None:
    """Write each image in grey as its saliency map, and a search for a patch near its corner."""
    box = np.multiply(size * 2, (0.1, 0.1, 0.3, 0.3)).astype(int)
    with folder.with_name(f"{folder.name}-trials.csv").open("w", newline="") as file:
        header = "image", "left", "top", "right", "bottom"
        csv.writer(file).writerows([header, *((image, *box) for image in images)])
    for image in images:
        path = folder.with_name(f"{folder.name}-maps") / image
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.open(folder / image).convert("L").save(path)
