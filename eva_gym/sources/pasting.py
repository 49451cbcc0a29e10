"""Copy-and-paste augmentation: cut out small objects, and paste them into other images."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from eva_gym.sources.boxes import from_pixels
from eva_gym.sources.views import Collage, View

MARGIN = 0.3  # the border around an object, as a fraction of its size, over which it fades out
MOST_ZOOM, MOST_TURN, MOST_SQUEEZE = 1.6, 10, 0.8
PLACES, SKETCH = 12, (25, 42)  # how many positions are tried, and the size of the overview used


class Cutout(NamedTuple):
    picture: Image.Image
    extent: np.ndarray  # the (W, H) of the object at its centre
    kind: float


def cut_out(view: View, box: np.ndarray) -> Cutout:
    size = np.array(view.size[::-1])
    low, high = (box[:4].reshape(2, 2) + 1) / 2 * size
    margin = 1.5 * MARGIN * (high - low)  # with room to turn
    start, end = np.rint([low - margin, high + margin]).astype(int)
    first, last = start.clip(0), end.clip(0, size)
    pixels = view.window(first[0], first[1], last[1] - first[1], last[0] - first[0])
    missing = np.column_stack([first - start, end - last])[::-1]
    return Cutout(Image.fromarray(np.pad(pixels, [*missing, (0, 0)], "edge")), high - low, box[4])


def pasted(
    view: View,
    boxes: np.ndarray,
    cutouts: list[Cutout],
    widths: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[View, np.ndarray]:
    """Paste the cutouts at random, avoiding existing boxes. Return the view and all boxes."""
    size, stamps, corners = np.array(view.size[::-1]), [], []
    frame = (0, 0, *size)
    for cutout in cutouts:
        pixels, extent = _varied(cutout, widths, rng)
        span = np.array(pixels.shape[1::-1])
        if (span > size).any():
            continue
        corner = _fitting_place(view, pixels, rng)
        (covered,) = from_pixels(np.r_[corner, corner + span, 0][None], frame)
        if ((covered[:2] < boxes[:, 2:4]) & (boxes[:, :2] < covered[2:4])).all(axis=1).any():
            continue
        under = view.window(corner[0], corner[1], span[1], span[0])
        cover = np.outer(_fading(span[1]), _fading(span[0]))[..., None]
        stamps.append((cover * pixels + (1 - cover) * under + 0.5).astype(np.uint8))
        corners.append(corner)
        box = np.r_[corner + (span - extent) / 2, corner + (span + extent) / 2, cutout.kind]
        boxes = np.vstack([boxes, from_pixels(box[None], frame)])
    return Collage(view, stamps, np.array(corners, int).reshape(-1, 2)), boxes


def _fitting_place(view: View, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Try a few random corners. Return the best match in colour, so that the seam is hidden."""
    height, width, _ = pixels.shape
    corners = rng.integers(np.subtract(view.size, (height, width))[::-1] + 1, size=(PLACES, 2))
    colours = view.overview(*SKETCH)[
        tuple(((corners[:, ::-1] + (height / 2, width / 2)) / view.size * SKETCH).astype(int).T)
    ]
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).mean(axis=0)
    return corners[np.abs(np.log((colours + 10.0) / (rim + 10))).sum(axis=1).argmin()]


def _varied(
    cutout: Cutout, widths: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Resize, rotate, blur and relight a cutout. Return its pixels and the object's (W, H)."""
    widest = np.clip(MOST_ZOOM * cutout.extent[0], *widths)
    zoom = np.exp(rng.uniform(np.log(widths[0]), np.log(widest))) / cutout.extent[0]
    zooms = zoom * np.array([1, 1 / rng.uniform(MOST_SQUEEZE, 1.1)])
    span = np.rint(zooms * cutout.picture.size).astype(int)
    picture = cutout.picture.resize(span.tolist())
    picture = picture.rotate(rng.uniform(-MOST_TURN, MOST_TURN), Image.Resampling.BILINEAR)
    picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.6)))
    extent = zooms * cutout.extent
    left, top = np.rint((span - (1 + 2 * MARGIN) * extent) / 2).astype(int)
    pixels = np.asarray(picture, np.float32)[top : span[1] - top, left : span[0] - left]
    saturation, contrast, brightness = np.exp(rng.uniform(-1, 1, 3) * (0.4, 0.4, 0.6)).tolist()
    colours = saturation * np.eye(3, dtype=np.float32) + (1 - saturation) / 3
    pixels = brightness * (contrast * pixels @ colours + (1 - contrast) * pixels.mean())
    noise = rng.uniform(0, 8) * (rng.random(pixels.shape, np.float32) - 0.5)
    return (pixels + noise).clip(0, 255), extent


def _fading(length: int) -> np.ndarray:
    """Return blending weights that are 1 over the object and fall to 0 across its margins."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return (edge / length * (1 + 2 * MARGIN) / MARGIN).clip(max=1).astype(np.float32)
