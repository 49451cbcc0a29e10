"""Training data for eva-search: crops of pictures, with augmented patches of them as targets."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from eva_agents.search.network import PATCH, STRIDE
from eva_gym.sources import targets
from eva_gym.sources.pictures import RESIZE_FILTER

CELLS, TARGETS = 21, 32  # patches along a crop's side, and the targets that are cut out of it
FINER = 2  # Crops are made at twice the size, so that a target can lie between two pixels.
CROP, TARGET = FINER * (PATCH + STRIDE * (CELLS - 1)), FINER * PATCH
STRENGTH = 1.3  # the strength of the targets' augmentation; the environment uses 1
GREY, SMALL = 0.5, 0.15  # the fractions of crops that are grey, and of targets that are padded


class Crops(NamedTuple):
    scenes: Tensor  # (N, 3, side, side)
    targets: Tensor  # (N·TARGETS, 3, PATCH, PATCH)
    places: Tensor  # (N, TARGETS, 2): the column and row of each, in cells


def draw_crops(pictures: list[np.ndarray], count: int, rng: np.random.Generator) -> Crops:
    scenes = [_crop(pictures[index], rng) for index in rng.integers(len(pictures), size=count)]
    corners = np.array([_busy_corners(scene, rng) for scene in scenes])
    patches = [
        _as_target(scene[y : y + TARGET, x : x + TARGET], rng)
        for scene, own in zip(scenes, corners, strict=True)
        for x, y in own
    ]
    return Crops(_halved(scenes), _halved(patches), torch.tensor(corners / (FINER * STRIDE)))


def _crop(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random crop, at a scale between that of a glimpse and that of the overview."""
    extent = np.array(picture.shape[1::-1])
    side = int(min(CROP * 2 ** rng.uniform(0, 1), *extent))
    left, top = rng.integers(extent - side + 1)
    crop = Image.fromarray(picture[top : top + side, left : left + side])
    crop = crop.resize((CROP, CROP), RESIZE_FILTER)
    crop = crop.convert("L").convert("RGB") if rng.random() < GREY else crop
    return np.asarray(crop)[:, :: rng.choice([1, -1])]


def _busy_corners(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw 2 × TARGETS patches, and return the corners of the half with the most contrast."""
    corners = rng.integers(CROP - TARGET + 1, size=(2 * TARGETS, 2))
    patches = np.lib.stride_tricks.sliding_window_view(scene[..., 1], (TARGET, TARGET))
    contrasts = patches[corners[:, 1], corners[:, 0], ::3, ::3].std(axis=(1, 2))
    return corners[np.argsort(-contrasts)[:TARGETS]]


def _as_target(patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() > SMALL:
        return targets.changed(patch, rng, STRENGTH)
    x, y = rng.integers(TARGET // 4 + 1, size=2)
    inner = patch[y : TARGET - y, x : TARGET - x]
    return targets.squared(targets.changed(inner, rng, STRENGTH), TARGET)


def _halved(pictures: list[np.ndarray]) -> Tensor:
    pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
    return functional.avg_pool2d(pixels, FINER)
