"""Read a picture file of any usual kind as upright RGB pixels of one size."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from eva_gym.sources.content import digest
from eva_gym.sources.copies import GREY_WEIGHTS, sketch_of

MAX_PIXELS = 175_000_000  # just below where Pillow itself refuses
FITS = ("crop", "pad", "stretch")
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jp2", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".dcm"),
)
RESIZE_FILTER = Image.Resampling.BICUBIC
REDUCING_GAP = 3  # a picture is first averaged down to no less than this many times the new size
DRAFT = 2  # a JPEG file is decoded at no less than this many times the new size, which is quicker
DEPTHS = (8, 10, 12, 14, 16)  # the bits that cameras and scanners fill in a 16-bit file
FLAT_LEVELS = 8
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
Box = tuple[float, float, float, float]  # left, top, right, bottom


class Header(NamedTuple):
    size: tuple[int, int]  # (W, H), upright
    orientation: int  # EXIF's, which says how the stored pixels are turned to be upright


class Likeness(NamedTuple):
    """What a picture shows, in brief. It is taken before the picture is resized."""

    digest: int  # of its pixels
    sketch: np.ndarray  # by which near copies are found
    flatness: float  # the share of it that has one of a few grey levels, as a mask does


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 (H, W, 3)
    box: Box  # what they cover, in the pixels of the upright original
    original_size: tuple[int, int]  # (W, H), upright
    peak: int | None  # the highest value, in a 16-bit file
    pages: int  # of a stack or an animation. The pixels are the first page's
    likeness: Likeness | None


class UnreadablePicture(ValueError):
    """A picture cannot be read. Its `cause` ends with the remedy."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path} is unreadable: {cause}.")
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
    fit: str = "pad",
    bit_depth: int | None = None,
    with_likeness: bool = False,
) -> Picture:
    """Read a picture, and crop, pad or stretch it about its centre to `size` (H, W).

    `bit_depth` says which value of a 16-bit file is white. By default the file's peak decides.
    """
    with _opened(path) as file:
        original, pages = _header(file).size, _pages(file)
        cut_to_8_bits = re.search(r"RGB\w?;16", str(getattr(file, "tile", "")))
        if size:
            file.draft(None, (DRAFT * max(size),) * 2)
        file.load()
        ImageOps.exif_transpose(file, in_place=True)
        upright, peak = _rgb(file, bit_depth)
        if cut_to_8_bits and bit_depth != 16 and np.asarray(upright).max() < 16:
            raise ValueError(
                "it fills at most 12 bits of its 16-bit colours, of which Pillow reads the top 8; "
                "save it with 8 bits, or give --bit-depth 16 if it is meant to be so dark"
            )
    is_whole = size is None or upright.size == original == size[::-1]
    pixels = np.asarray(upright) if is_whole or with_likeness else np.empty(0)
    likeness = _likeness(upright, pixels) if with_likeness else None
    if size is None or is_whole:
        return Picture(pixels, (0, 0, *upright.size), upright.size, peak, pages, likeness)
    if (upright.width > upright.height) != (original[0] > original[1]) and len({*upright.size}) > 1:
        original = original[::-1]  # a PNG file may state its orientation after its pixels
    box = _box(original, size, fit)
    resized = _resampled(upright, np.divide(box, original * 2), size)
    return Picture(resized, box, original, peak, pages, likeness)


def depth_for(peak: int) -> int:
    return next(depth for depth in DEPTHS if peak < 2**depth)


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Return RGB pixels (..., 3) as they are, or in grey (..., 1)."""
    if channels not in (1, 3):
        raise ValueError(f"Pictures are grey or RGB, and this agent sees {channels} channels.")
    return pixels if channels == 3 else np.rint(pixels @ GREY_WEIGHTS).astype(np.uint8)[..., None]


def upright_size(path: Path) -> tuple[int, int]:
    """Return a picture's width and height, when it is upright."""
    return read_header(path).size


def read_header(path: Path) -> Header:
    """Read a picture's size and orientation without decoding any pixel."""
    with _opened(path) as file:
        return _header(file)


def _header(file: Image.Image) -> Header:
    # A PNG file's own `getexif` would decode it.
    orientation = Image.Image.getexif(file).get(ExifTags.Base.Orientation, 1)
    turned = orientation in SIDEWAYS and file.format != "TIFF"  # whose size is upright already
    return Header((file.height, file.width) if turned else file.size, orientation)


def _pages(file: Any) -> int:
    """Count a file's pages. Previews, a pyramid's smaller levels and depth maps do not count."""
    if file.format == "MPO" or not getattr(file, "is_animated", False):
        return 1
    (width, height), count = file.size, file.n_frames
    for number in range(1, count):
        file.seek(number)
        if not (is_preview := file.width < width and file.height < height):
            break
    file.seek(0)
    return 1 if is_preview else count


def _likeness(picture: Image.Image, pixels: np.ndarray) -> Likeness:
    sample = picture.resize((64, 64), Image.Resampling.NEAREST).convert("L")
    counts = sorted(sample.histogram())
    flatness = sum(counts[-FLAT_LEVELS:]) / sum(counts)
    return Likeness(digest(pixels), sketch_of(picture), round(flatness, 3))


@contextmanager
def _opened(path: Path | Image.Image) -> Iterator[Image.Image]:
    try:
        with _open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield file
    except Image.DecompressionBombError as error:
        raise UnreadablePicture(path, f"it has over {MAX_PIXELS:,} pixels; shrink it") from error
    except Image.UnidentifiedImageError as error:
        cause = "it is not in an image format that Pillow knows; save it as PNG or JPEG"
        raise UnreadablePicture(path, cause) from error
    except Exception as error:  # Pillow's decoders raise nearly every type for damaged files
        cause = getattr(error, "strerror", None) or str(error)
        remedy = "" if "; " in cause else "; restore it, or save it again as PNG or JPEG"
        raise UnreadablePicture(path, cause + remedy) from error


@contextmanager
def _open(path: Path | Image.Image) -> Iterator[Image.Image]:
    if isinstance(path, Image.Image):
        # A JPEG that is only open is read from its file, so that it gets the same pixels as that.
        is_unread = path.format == "JPEG" and getattr(path, "tile", None)
        if not (is_unread and (name := getattr(path, "filename", "")) and Path(name).is_file()):
            yield path.copy()
            return
        path = Path(name)
    # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is turned.
    with path.open("rb") as stream, Image.open(stream) as file:
        yield file


def _rgb(picture: Image.Image, bit_depth: int | None) -> tuple[Image.Image, int | None]:
    """Convert a picture to RGB. Also return its highest value, if it has 16 bits."""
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
        return picture if picture.mode == "RGB" else picture.convert("RGB"), peak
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
    """Resize the part in `box`, given in fractions of the picture. Beyond its edge is black."""
    inside, wanted = box.clip(0, 1), np.array(size[::-1])
    margins = np.rint((inside[:2] - box[:2]) / (box[2:] - box[:2]) * wanted).astype(int)
    margins = np.minimum(margins, (wanted - 1) // 2)
    shape, region = (wanted - 2 * margins).tolist(), (inside * (picture.size * 2)).tolist()
    resized = picture.resize(shape, RESIZE_FILTER, tuple(region), reducing_gap=REDUCING_GAP)
    return np.asarray(ImageOps.expand(resized, tuple(margins.tolist())))
