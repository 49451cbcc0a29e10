"""Pictures of a scanpath: the image with windows and path, beside what has been seen of it."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from eva_gym.basics.arrays import rgb
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import window_corners
from eva_gym.envs.windows import WindowScene
from eva_gym.sources.views import Whole

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
FOVEA, PERIPHERY, PATH = (213, 94, 0), (86, 180, 233), (240, 228, 66)
UNSEEN = (48, 48, 48)
PANEL = 256  # small images are enlarged by a whole factor to about this many pixels
GAP = 8
EVERY = slice(None)


def draw_frame(image: np.ndarray, path: np.ndarray, retina: Retina) -> np.ndarray:
    """Draw an RGB frame for a uint8 image (H, W, C) and its fixations so far (T, 2)."""
    scanpath = draw_scanpath(image, path, retina)
    gap = np.full((len(scanpath), GAP, 3), 255, np.uint8)
    return np.concatenate([scanpath, gap, _enlarged(draw_seen(image, path, retina))], axis=1)


def with_target(frame: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Add a search's target (C, H, W), from 0 to 1, at the frame's top right."""
    side, pixels = len(frame) // 3, np.rint(255 * np.moveaxis(target, 0, 2)).astype(np.uint8)
    panel = Image.new("RGB", (GAP + side, len(frame)), "white")
    picture = ImageOps.contain(Image.fromarray(rgb(pixels)), (side, side), Image.Resampling.NEAREST)
    panel.paste(picture, (GAP, 0))
    return np.concatenate([frame, panel], axis=1)


def draw_scanpath(
    image: np.ndarray, path: np.ndarray, retina: Retina, longest: int | None = None
) -> np.ndarray:
    """Draw the scanpath and the last glimpse's windows on the enlarged image.

    The first fixation is a hollow circle. An image with a side above `longest` is shrunk to that.
    """
    picture, path = Image.fromarray(_enlarged(rgb(image))), taken(path)
    if longest:
        picture.thumbnail((longest, longest))
    zoom = picture.height / len(image)
    pen = ImageDraw.Draw(picture)
    points = [(x, y) for x, y in ((path + 1) / 2 * picture.size).tolist()]
    pen.line(points, fill="black", width=4)
    pen.line(points, fill=PATH, width=2)
    for point in points[1:]:
        pen.circle(point, 4, fill=PATH, outline="black")
    pen.circle(points[0], 6, fill="black", outline=PATH, width=2)
    for side in reversed(retina.sides):
        left, top = _corners(image, path, side)[-1] * zoom
        box = (left, top, left + max(side * zoom - 1, 0), top + max(side * zoom - 1, 0))
        pen.rectangle(box, outline=FOVEA if side == retina.fovea else PERIPHERY, width=2)
    if retina.scotoma:
        pen.circle(points[-1], retina.scotoma * zoom, fill=(128, 128, 128), outline="black")
    return np.array(picture)


def draw_seen(
    image: np.ndarray, path: np.ndarray, retina: Retina, scales: slice = EVERY
) -> np.ndarray:
    """Draw what has been seen, with each pixel at the finest of the `scales` that covered it."""
    (height, width, channels), path = image.shape, taken(path)
    patches = patches_at(image, path, retina)
    canvas = Image.new("RGB", (width, height), UNSEEN)
    for scale, side in reversed(list(enumerate(retina.sides))[scales]):
        at_scale = patches[..., scale * channels : (scale + 1) * channels]
        for patch, corner in zip(at_scale, _corners(image, path, side).tolist(), strict=True):
            tile = Image.fromarray(rgb(patch)).resize((side, side), Image.Resampling.NEAREST)
            canvas.paste(tile, tuple(corner))
    return np.asarray(canvas)


def patches_at(image: np.ndarray, path: np.ndarray, retina: Retina) -> np.ndarray:
    """Return the glimpses along the path, as uint8 (T, fovea, fovea, scales · C)."""
    scene = WindowScene(retina, [Whole(image)] * len(path), image.shape[2], None)
    stacked = np.concatenate(
        list(scene.glimpse(path.astype(np.float32).clip(-1, 1)).values()), axis=1
    )
    return np.rint(np.moveaxis(stacked, 1, 3) * 255).astype(np.uint8)


def taken(path: np.ndarray) -> np.ndarray:
    """Return the path without the NaN rows that follow the episode's end."""
    return path[~np.isnan(path[:, 0])]


def _corners(image: np.ndarray, path: np.ndarray, side: int) -> np.ndarray:
    return window_corners(path, np.array(image.shape[1::-1], np.float32), side)


def _enlarged(picture: np.ndarray) -> np.ndarray:
    zoom = max(1, PANEL // max(picture.shape[:2]))
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
