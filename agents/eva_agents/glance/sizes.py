"""Choose the working size, the overview's size and the fovea for a folder's pictures."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.arrays import evenly
from eva_gym.sources import listing
from eva_gym.sources.files import MAX_SIDE, size_of
from eva_gym.sources.pictures import UnreadablePicture, pillow_kept_quiet, upright_size
from eva_gym.sources.views import Size

# The working size has at most the first number of pixels. It shrinks so that the cache of decoded
# pictures fits its budget, but not below the second.
MOST_PIXELS, FEWEST_PIXELS, CACHE_BYTES = 1_100_000, 262_144, 3e9
OVERVIEW_PIXELS, STRIDE = 150_000, 16
FOVEA, GLIMPSES = 64, 7  # until validation has chosen
USUAL_SIZE = (224, 224)
MEASURED = 200  # the number of pictures whose size is read


def working_size(root: Path | None, image_size: Any) -> Size:
    """Return the size that the user gave, or else one of the pictures' usual shape."""
    if image_size not in (None, "native"):
        return size_of(image_size) or USUAL_SIZE
    names = _pictures_in(root)
    if not (sizes := _sizes([names[row] for row in evenly(len(names), MEASURED)])):
        return USUAL_SIZE  # Making the environment will say what is wrong.
    usual = np.median(sizes, axis=0)
    pixels = np.clip(CACHE_BYTES / (3 * len(names)), FEWEST_PIXELS, MOST_PIXELS)
    zoom = 1 if image_size else min(1, np.sqrt(pixels / usual.prod()), MAX_SIDE / usual.max())
    height, width = np.maximum(1, usual * zoom).astype(int).tolist()
    return height, width


def check_have_one_size(root: Path) -> None:
    if len(set(_sizes(_pictures_in(root)))) > 1:
        raise ValueError(
            "These pictures differ in size, and this agent works at one. Leave --image-size out, "
            "or give its height and width. EVA's --preset labels keeps each picture's own size."
        )


def shrunk_to(size: Size, pixels: float) -> Size:
    """Shrink a size to about `pixels` pixels, in multiples of STRIDE. Keep a smaller one."""
    zoom = np.sqrt(pixels / np.prod(size))
    if zoom >= 1:
        return size
    height, width = (min(side, STRIDE * max(1, round(side * zoom / STRIDE))) for side in size)
    return height, width


def sensing_for(size: Size, looks: bool) -> dict[str, Any]:
    """Return the keywords of the environment that training starts from."""
    return {
        "overview": shrunk_to(size, OVERVIEW_PIXELS),
        "fovea": min(FOVEA, *size),
        "glimpses": GLIMPSES if looks else 1,
        "scales": 1,
        "start": "center",
    }


def _pictures_in(root: Path | None) -> list[Path]:
    if root is None or not root.is_dir():
        return []
    return [root / name for name in sorted(listing.pictures(root, root))]


def _sizes(files: list[Path]) -> list[Size]:
    found = []
    with pillow_kept_quiet():
        for file in files:
            with suppress(UnreadablePicture):
                width, height = upright_size(file)
                found.append((height, width))
    return found
