"""Detect gaze that was read in the wrong coordinates, and suggest the likely cause."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eva_gym.gaze.columns import SAY_WHERE
from eva_gym.gaze.options import UNITLESS
from eva_gym.gaze.recordings import ENOUGH, MOST_OUTSIDE, Scanpath, after_the_first, share_outside
from eva_gym.sources.faults import some_of

# Places are in the environments' coordinates, where a picture runs from -1 to 1.
MANY_IMAGES = 10  # Over this many images, gaze should be centred on average.
STRIP = 0.3  # the width of a strip along an edge
SPILL, FEW = 0.02, 2  # More fixations over an edge than this fraction and count are suspicious.
OFF_CENTRE, FAR_OFF_CENTRE = 0.15, (0.2, 0.3)  # Gaze is more central in x than in y.
ONE_OBJECT = 0.9  # Gaze with a smaller range in x or y may be on one object or line.
SCREENS = np.array(
    [(1024, 768), (1280, 1024), (1600, 900), (1680, 1050), (1920, 1080), (2560, 1440)]
)


class Placed(NamedTuple):
    path: Scanpath
    written: np.ndarray  # its fixations in the file's coordinates
    swapped: np.ndarray  # where the fixations would lie if the file's x and y were swapped


def displacement(placed: Sequence[Placed], of_people: bool) -> str | None:
    """Describe how the gaze seems displaced, or return None. A model may look off centre."""
    sizes = _by(placed, lambda path: path.shown)
    for size, part in [(None, placed), *(sizes.items() if len(sizes) > 1 else ())]:
        if sign := _lopsided(part, of_people):
            return sign + (f" of {size[0]:g}×{size[1]:g}" if size else "")
    if _fits_better_swapped(placed):
        return "The fixations do not fit the pictures' shape"
    of_image = _by(placed, lambda path: path.image)
    if images := [image for image, part in of_image.items() if _mostly_outside(_later(part))]:
        return f"Most of the fixations on {some_of(images)} lie outside"
    return None


def people_astray(placed: Sequence[Placed]) -> list[str]:
    """Return the subjects whose gaze lies mostly outside, is shrunk, or has x and y swapped."""
    of_person, astray = _by(placed, lambda path: path.subject), []
    for person, part in of_person.items():
        points = _later(part)
        misread = _many_images(part) and (_fills_top_left(points) or _fits_better_swapped(part))
        if misread or _mostly_outside(points):
            astray.append(person)
    return astray


def likely_cause(placed: Sequence[Placed], titles: Mapping[str, str], pairs: Sequence[str]) -> str:
    """Return the likely cause of displaced gaze, with its remedy.

    `titles` maps our column names to the file's. `pairs` lists its columns with cells like (800,
    450).
    """
    written = np.concatenate([each.written for each in placed])
    if _fits_better_swapped(placed):
        exchanged = f"x={titles['y']},y={titles['x']}"
        return f"Its x and y seem to be swapped. If so, give --columns {exchanged}."
    if ((written < 0).mean(axis=0) > MOST_OUTSIDE).all():
        return (
            "The coordinates seem to start at the centre. If so, and y runs upwards, give "
            "--origin centre."
        )
    by_trial = f"If columns say where each picture lay, give {SAY_WHERE}."
    if pairs:
        by_trial = (
            f"If {' or '.join(pairs[:3])} says where each picture lay, give "
            "--columns centre=TITLE, or corner=TITLE for its top left corner."
        )
    x, y = np.median(written, axis=0)
    centre = f"The gaze centres on ({x:.0f}, {y:.0f}), the middle of {2 * x:.0f}×{2 * y:.0f}. "
    return (
        f"{centre if min(x, y) > UNITLESS else ''}"
        "If the pictures lay in the middle of a screen, give its size with --screen WIDTH HEIGHT. "
        "If they were shown at another size than their own, give that with --frame WIDTH HEIGHT. "
        f"{by_trial}"
    )


def _lopsided(placed: Sequence[Placed], of_people: bool) -> str | None:
    """Describe any one-sidedness of the gaze, or return None.

    Displaced gaze spills over one edge and avoids the opposite one. Glances away do neither.
    """
    if len(points := _later(placed)) < ENOUGH:
        return None
    if _fills_top_left(points):
        return "The fixations fill only the top left of their images"
    low, high = np.percentile(points, [2, 98], axis=0)
    if (high - low).min() < ONE_OBJECT and not _centres_on_a_screen(placed):
        return None
    towards = np.hstack([points, -points])  # the right, the bottom, the left and the top
    inside = towards[towards.max(axis=1) <= 1]
    opposite, median = [2, 3, 0, 1], np.median(inside if len(inside) else towards, axis=0)
    alongside = (towards > 1).sum(axis=1, keepdims=True) == 1  # and not off a corner
    beyond = ((towards > 1) & (towards < 1 + STRIP) & alongside).mean(axis=0)
    within = ((towards <= 1) & (towards > 1 - STRIP)).mean(axis=0)
    spills = (beyond > max(SPILL, FEW / len(points))) & (beyond > 4 * beyond[opposite])
    spills &= within > beyond / 2
    shifted = spills & (beyond > within[opposite]) & (median > OFF_CENTRE)
    enlarged = spills[:2].all() and (within[:2] > within[2:]).all()
    if shifted.any() or enlarged:
        edges = np.array(["right", "bottom", "left", "top"])[spills]
        return f"The fixations run over the {' and '.join(edges)} of their images"
    # Over many pictures, both the bulk and the range of people's gaze centre on the middle.
    off = np.minimum(np.abs(median[:2]), np.abs(low + high) / 2)
    far_off = (off > FAR_OFF_CENTRE).any() or (off > OFF_CENTRE).all()
    if far_off and of_people and _many_images(placed):
        return "The fixations lie to one side of their images"
    return None


def _fills_top_left(points: np.ndarray) -> bool:
    """Return whether gaze fills only the top left, as if it was recorded in a smaller frame."""
    low, high = np.percentile(points + 1, [2, 98], axis=0)
    return len(points) >= ENOUGH and bool((high < 1.1).all() and (low < 0.4 * high).all())


def _centres_on_a_screen(placed: Sequence[Placed]) -> bool:
    middle = np.median(np.concatenate([each.written for each in placed]), axis=0)
    return bool((np.abs(2 * middle / SCREENS - 1) < 0.06).all(axis=1).any())


def _fits_better_swapped(placed: Sequence[Placed]) -> bool:
    as_read, swapped = _later(placed), np.concatenate([after_the_first(e.swapped) for e in placed])
    outside = [share_outside([points]) for points in (as_read, swapped)]
    off = [np.hypot(*np.median(points, axis=0)) for points in (as_read, swapped)]
    if len(as_read) < ENOUGH or off[1] >= off[0] / 2:
        return False
    if _many_images(placed) and off[0] > OFF_CENTRE:
        return outside[1] <= outside[0]
    return outside[0] > max(2 * SPILL, FEW / len(as_read)) and outside[1] < outside[0] / 4


def _mostly_outside(points: np.ndarray) -> bool:
    return len(points) >= ENOUGH and share_outside([points]) > 0.5


def _many_images(placed: Sequence[Placed]) -> bool:
    return len({each.path.image for each in placed}) >= MANY_IMAGES


def _later(placed: Sequence[Placed]) -> np.ndarray:
    return np.concatenate([after_the_first(each.path.fixations) for each in placed])


def _by(placed: Sequence[Placed], key_of: Callable[[Scanpath], object]) -> dict:
    parts = defaultdict(list)
    for each in placed:
        parts[key_of(each.path)].append(each)
    return parts
