"""scikit-learn's handwritten digits (Alpaydin and Kaynak, 1998), placed at random among clutter."""

import numpy as np
from PIL import Image

from eva_gym.basics.checks import one_of
from eva_gym.sources.augmentation import Augmentation
from eva_gym.sources.canvas import scatter
from eva_gym.sources.download import Place
from eva_gym.sources.source import SPLITS, ArraySource

CANVAS, DIGIT, SCRAP = 48, 16, 6  # sides in pixels
SCRAPS = 4  # pieces of other digits on each canvas
# Which of the 1,797 shuffled digits a split has, and on how many canvases each appears.
PARTS = {
    "train": (slice(0, 1200), 20),
    "val": (slice(1200, 1440), 5),
    "test": (slice(1440, None), 5),
}


def load(split: str = "train", data_dir: Place = None) -> ArraySource:
    """Draw the same images every time. `data_dir` is accepted, but nothing is stored there."""
    one_of("split", split, SPLITS)
    images, labels = zip(*map(_compose, split.split("+")), strict=True)
    return ArraySource(
        np.concatenate(images), np.concatenate(labels), None, Augmentation(flip=False, shift=2)
    )


def load_centered(split: str = "train", data_dir: Place = None) -> ArraySource:
    """Draw each digit once, in the middle of the canvas, with no clutter."""
    one_of("split", split, SPLITS)
    digits, labels = map(np.concatenate, zip(*map(_digits, split.split("+")), strict=True))
    canvases = np.pad(digits, [(0, 0), *[[(CANVAS - DIGIT) // 2] * 2] * 2])
    return ArraySource(canvases, labels, None, Augmentation(flip=False, shift=2))


def _digits(part: str) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    # RandomState, because NumPy promises that its streams never change.
    bunch = load_digits()
    chosen = np.random.RandomState(0).permutation(len(bunch.target))[PARTS[part][0]]
    return np.stack([_enlarge(digit) for digit in bunch.images[chosen]]), bunch.target[chosen]


def _compose(part: str) -> tuple[np.ndarray, np.ndarray]:
    (digits, labels), copies, seed = _digits(part), PARTS[part][1], 1 + list(PARTS).index(part)
    canvases = scatter(digits, copies, canvas=CANVAS, scraps=SCRAPS, scrap=SCRAP, seed=seed)
    return canvases, np.tile(labels, copies)


def _enlarge(digit: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(np.rint(digit * 255 / 16).astype(np.uint8))  # ink runs from 0 to 16
    return np.asarray(picture.resize((DIGIT, DIGIT), Image.Resampling.BILINEAR))
