"""Encode pixels as picture files, for the disk and for the browser."""

import base64
import io

import numpy as np
from PIL import Image

from eva_gym.basics.arrays import rgb

LOSSLESS_UP_TO, PREVIEW = 128, 720  # sides in pixels


def encoded(image: np.ndarray) -> bytes:
    """Return a uint8 image (H, W, C) as a PNG file."""
    pixels = image[..., 0] if image.shape[2] == 1 else rgb(image)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def observed_url(planes: np.ndarray) -> str:
    """Return an observation's picture (C, H, W), with values from 0 to 1, as a PNG data URL."""
    image = np.rint(255 * np.moveaxis(planes, 0, 2).clip(0, 1)).astype(np.uint8)
    return _url("png", encoded(image))


def preview_url(image: np.ndarray) -> str:
    """Return a uint8 image (H, W, C) as a data URL. A large one is shrunk and compressed."""
    if max(image.shape[:2]) <= LOSSLESS_UP_TO:
        return _url("png", encoded(image))
    picture = Image.fromarray(rgb(image))
    picture.thumbnail((PREVIEW, PREVIEW))
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return _url("jpeg", file.getvalue())


def _url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
