"""Saliency maps as models of gaze: reading them, computing one, and making scanpaths of them."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import scipy
from PIL import Image

from eva_gym.basics.arrays import rgb
from eva_gym.gaze.geometry import Geometry
from eva_gym.gaze.metrics import FRAME, MAP_CELLS, SIDE
from eva_gym.gaze.recordings import Recordings, Scanpath, names_of
from eva_gym.sources.faults import counted, some_of
from eva_gym.sources.listing import is_litter
from eva_gym.sources.names import FileNames
from eva_gym.sources.pictures import PICTURE_SUFFIXES, pillow_kept_quiet

Maps = Mapping[str, np.ndarray]  # by image; each covers its image's whole frame
SPECTRUM_SIDE = 64
INHIBITED = 2  # the radius around a fixation, in σ of the fixation maps' blur
MOST_TINT = 8  # how far JPEG compression may make a grey map's channels differ


def spectral_residual(image: np.ndarray) -> np.ndarray:
    """Return Hou and Zhang's (2007) saliency of a uint8 image (H, W, C), as a square map."""
    grey = Image.fromarray(rgb(image)).convert("F")
    side = min(SPECTRUM_SIDE, *grey.size)  # enlarging would leave frequencies that are only noise
    pixels = np.asarray(grey.resize((side, side), Image.Resampling.BOX))
    # The transform wraps around, and the seam would stand out: so the image gets a mirrored margin.
    margin = side // 4
    spectrum = np.fft.fft2(np.pad(pixels, margin, mode="reflect"))
    amplitudes = np.log1p(np.abs(spectrum))
    residual = amplitudes - scipy.ndimage.uniform_filter(amplitudes, 3, mode="wrap")
    surprise = np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))) ** 2
    return scipy.ndimage.gaussian_filter(surprise[margin:, margin:][:side, :side], side / 20)


def spectral_residuals(people: Recordings) -> Maps:
    size = (SPECTRUM_SIDE,) * 2
    return {image: spectral_residual(people.pixels([image], size)[0]) for image in people.images}


def read_maps(folder: str | os.PathLike[str], people: Recordings) -> Maps:
    """Read a folder of saliency maps: grey pictures or .npy arrays, named after their images.

    The maps may have any size.
    """
    folder = Path(folder).expanduser()
    files = [
        f for f in sorted(folder.rglob("*")) if f.suffix.lower() in (*PICTURE_SUFFIXES, ".npy")
    ]
    files = [file for file in files if not any(map(is_litter, file.relative_to(folder).parts))]
    if not files:
        raise ValueError(
            f"{folder} is a folder, and holds no map. Give --models a folder of pictures or .npy "
            "files, or a CSV file of scanpaths. If it is a run, give it without --models."
        )
    homes = {path.parent for path in people.stimuli.values() if isinstance(path, Path)}
    beside = FileNames(path.name for home in homes for path in home.iterdir())
    names, seen, found = names_of(people.stimuli), set(people.images), dict[str, Path]()
    for file in files:
        name = file.relative_to(folder).with_suffix("").as_posix()
        if seen.isdisjoint(names.candidates(name)) and beside.candidates(name):
            continue  # a picture that nobody saw
        if (other := found.setdefault(names.meant_by(name, str(file)), file)) != file:
            raise ValueError(f"{other} and {file} are maps of one image. Keep one.")
    if missing := [image for image in people.images if image not in found]:
        raise ValueError(
            f"{folder} has no map for {counted(len(missing), 'image')} ({some_of(missing)}). "
            "Every row is scored on the same images, so add them."
        )
    return {image: _read_map(found[image]) for image in people.images}


def winner_take_all(maps: Maps, people: Recordings, length: int) -> list[Scanpath]:
    """Make a scanpath from each saliency map, by winner-take-all with inhibition of return.

    It starts at the centre, and moves `length` times to the highest place that is not near an
    earlier fixation.
    """
    images, scanpaths = people.images, []
    geometry, steps = Geometry.of(people, images), (np.arange(MAP_CELLS) + 0.5) * SIDE / MAP_CELLS
    places = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
    for image, scale in zip(images, geometry.scales, strict=True):
        values, path = on_cells(maps[image]).ravel(), [np.full(2, SIDE / 2)]
        visits = np.zeros(len(places))
        for _ in range(length):
            visits += np.hypot(*((places - path[-1]) * scale).T) < INHIBITED * geometry.blur
            path.append(places[np.where(visits == visits.min(), values, -np.inf).argmax()])
        scanpaths.append(Scanpath(image, "1", FRAME.to_fixations(path), forced=True))
    return scanpaths


def on_cells(values: np.ndarray) -> np.ndarray:
    """Resize a map to the resolution of the fixation maps."""
    picture = Image.fromarray(np.asarray(values, np.float32))
    return np.asarray(picture.resize((MAP_CELLS, MAP_CELLS), Image.Resampling.BILINEAR), float)


def _read_map(file: Path) -> np.ndarray:
    try:
        if file.suffix.lower() == ".npy":
            values = np.load(file, allow_pickle=False).squeeze().astype(np.float32)
        else:
            with pillow_kept_quiet(), Image.open(file) as picture:
                grey = picture.mode.startswith(("L", "I", "F"))
                values = np.asarray(picture.convert("F" if grey else "RGB"), np.float32)
    except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file} cannot be read ({error}). Save the map again.") from error
    if values.ndim == 3 and np.ptp(values, axis=2).max() <= MOST_TINT and file.suffix != ".npy":
        values = values.mean(axis=2)
    if values.ndim != 2 or not values.size or not np.isfinite(values).all():
        raise ValueError(
            f"{file} is not one finite number for each place. Save the map in grey, and not in "
            "false colours, or as a .npy array of rows and columns."
        )
    return on_cells(values)
