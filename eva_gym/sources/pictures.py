"""From a picture file, as people really have them, to upright RGB pixels of one size."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from eva_gym.sources.content import digest

MAX_PIXELS = 175_000_000  # just below where Pillow itself refuses
FITS = ("crop", "pad", "stretch")
PICTURE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".ppm",
)
DEPTHS = (8, 10, 12, 14, 16)  # the bits that cameras and scanners fill in a 16-bit file
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
GREY_WEIGHTS = (0.299, 0.587, 0.114)  # as in Pillow
Box = tuple[float, float, float, float]  # left, top, right, bottom


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 (H, W, 3)
    box: Box  # what they cover, in the pixels of the upright original
    original_size: tuple[int, int]  # (W, H), upright
    digest: int  # of its pixels before they were resized
    peak: int | None  # the highest value, in a 16-bit file


class UnreadablePicture(ValueError):
    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path} is unreadable: {cause}. Save it again as PNG or JPEG.")
        self.cause = cause


@contextmanager
def pillow_kept_quiet() -> Iterator[None]:
    """Pillow warns of large images and odd metadata. Filters are global: enter this only once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def read_picture(
    path: Path | Image.Image,
    size: tuple[int, int] | None,
    fit: str = "crop",
    bit_depth: int | None = None,
) -> Picture:
    """To a `size` (H, W), the picture is cropped or padded about its centre, or stretched.

    `bit_depth` says which value of a 16-bit file is white. By default its own peak does.
    """
    with _opened(path) as file:
        original = _upright_size(file)
        cut_to_8_bits = re.search(r"RGB\w?;16", str(getattr(file, "tile", "")))
        if size:
            file.draft(None, (2 * max(size),) * 2)  # a JPEG decodes quicker at a smaller scale
        upright, peak = _rgb(ImageOps.exif_transpose(file), bit_depth)
        pixels = np.asarray(upright)
        if cut_to_8_bits and bit_depth != 16 and pixels.max() < 16:
            raise ValueError(
                "it fills at most 12 bits of its 16-bit colours, of which Pillow reads the top 8; "
                "save it with 8 bits, or give --bit-depth 16 if it is meant to be so dark"
            )
    if size is None:
        return Picture(pixels, (0, 0, *original), original, digest(pixels), peak)
    box = _box(original, size, fit)
    resized = _resampled(upright, np.divide(box, original * 2), size)
    return Picture(resized, box, original, digest(pixels), peak)


def depth_for(peak: int) -> int:
    return next(depth for depth in DEPTHS if peak < 2**depth)


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """RGB pixels (..., 3) as they are, or in grey (..., 1)."""
    if channels not in (1, 3):
        raise ValueError(f"Pictures are grey or RGB, and this agent sees {channels} channels.")
    return pixels if channels == 3 else np.rint(pixels @ GREY_WEIGHTS).astype(np.uint8)[..., None]


def upright_size(path: Path) -> tuple[int, int]:
    """(W, H)."""
    with _opened(path) as file:
        return _upright_size(file)


def _upright_size(file: Image.Image) -> tuple[int, int]:
    sideways = file.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
    return (file.height, file.width) if sideways else file.size


@contextmanager
def _opened(path: Path | Image.Image) -> Iterator[Image.Image]:
    try:
        with path.copy() if isinstance(path, Image.Image) else Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield file
    except Image.DecompressionBombError as error:
        raise UnreadablePicture(path, f"it has over {MAX_PIXELS:,} pixels; shrink it") from error
    except Image.UnidentifiedImageError as error:
        raise UnreadablePicture(path, "it is not in an image format that Pillow knows") from error
    except Exception as error:  # Pillow's decoders raise nearly every type for damaged files
        raise UnreadablePicture(path, getattr(error, "strerror", None) or str(error)) from error


def _rgb(picture: Image.Image, bit_depth: int | None) -> tuple[Image.Image, int | None]:
    """With the peak of a 16-bit picture."""
    peak = None
    if picture.mode.startswith(("I", "F")):  # `convert` would clip these at 255
        values, top = np.asarray(picture), 1 if picture.mode == "F" else 65535
        if not 0 <= values.min() <= values.max() <= top:
            raise ValueError(f"its values do not lie in 0 to {top}; save it with 8 or 16 bits")
        if picture.mode != "F":
            peak = int(values.max())
            top = 2 ** (bit_depth or depth_for(peak)) - 1
        picture = Image.fromarray(np.rint(values * (255 / top)).clip(0, 255).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB"), peak
    paper = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB"), peak


def _box(original: tuple[int, int], size: tuple[int, int], fit: str) -> Box:
    extent, wanted = np.array(original, float), np.array(size[::-1])
    zooms = extent / wanted
    covered = wanted * {"crop": zooms.min(), "pad": zooms.max(), "stretch": zooms}[fit]
    left, top = ((extent - covered) / 2).tolist()
    right, bottom = ((extent + covered) / 2).tolist()
    return left, top, right, bottom


def _resampled(picture: Image.Image, box: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`box` is in shares of the picture, and black where it reaches beyond it."""
    inside, wanted = box.clip(0, 1), np.array(size[::-1])
    margins = np.rint((inside[:2] - box[:2]) / (box[2:] - box[:2]) * wanted).astype(int)
    margins = np.minimum(margins, (wanted - 1) // 2)
    shape, region = (wanted - 2 * margins).tolist(), (inside * (picture.size * 2)).tolist()
    resized = picture.resize(shape, Image.Resampling.BICUBIC, tuple(region), reducing_gap=3)
    return np.asarray(ImageOps.expand(resized, tuple(margins.tolist())))
