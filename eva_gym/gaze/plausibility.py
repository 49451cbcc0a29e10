"""Signs that gaze was not put where people looked, and their likely cause."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eva_gym.gaze.options import UNITLESS
from eva_gym.gaze.placement import SAY_WHERE
from eva_gym.gaze.recordings import MOST_OUTSIDE, Scanpath, after_the_first, share_outside

# Places are in the environments' coordinates, where a picture runs from -1 to 1.
ENOUGH, MANY_IMAGES = 40, 10  # to judge where gaze lies as a whole
STRIP = 0.3  # the width of a strip along an edge
SPILL, FEW = 0.02, 2  # more than this share and this count of fixations are no accident
OFF_CENTRE, FAR_OFF_CENTRE = 0.15, (0.2, 0.3)  # pictures are more even across than down
TRIALS_OUTSIDE, MOST_NAMED = 0.2, 5


class Placed(NamedTuple):
    path: Scanpath
    written: np.ndarray  # its fixations in the file's coordinates
    swapped: np.ndarray  # where they would lie if the file's x and y changed places


def too_many_outside(placed: Sequence[Placed]) -> str | None:
    share = share_outside([after_the_first(each.path.fixations) for each in placed])
    return f"{share:.0%} of the fixations lie outside their image" if share > MOST_OUTSIDE else None


def displacement(placed: Sequence[Placed], of_people: bool) -> str | None:
    """What is wrong with where the gaze lies. A model may look anywhere on a picture."""
    sizes = _by(placed, lambda path: path.shown)
    for size, part in [(None, placed), *(sizes.items() if len(sizes) > 1 else ())]:
        points, many = _later(part), len({each.path.image for each in part}) >= MANY_IMAGES
        which = f" of {size[0]:g}×{size[1]:g}" if size else ""
        if len(points) >= ENOUGH and (sign := _lopsided(points, many and of_people)):
            return sign + which
    if len(_later(placed)) >= ENOUGH and _fits_better_swapped(placed):
        return "The fixations do not fit the pictures' shape"
    if images := mostly_outside(placed, lambda path: path.image):
        return f"Most of the fixations on {some(images)} lie outside"
    middles = [np.median(e.path.fixations, axis=0) for e in placed if len(e.path.fixations) > 2]
    if len(middles) >= MANY_IMAGES and share_outside([np.array(middles)]) > TRIALS_OUTSIDE:
        return "Whole trials lie outside their image"
    return None


def mostly_outside(placed: Sequence[Placed], name_of: Callable[[Scanpath], str]) -> list[str]:
    """The people or the images, most of whose fixations lie outside."""
    points = {name: _later(part) for name, part in _by(placed, name_of).items()}
    enough = {name: each for name, each in points.items() if len(each) >= ENOUGH / 2}
    return [name for name, each in enough.items() if share_outside([each]) > 0.5]


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + ", …" * (len(names) > MOST_NAMED)


def likely_cause(placed: Sequence[Placed], titles: Mapping[str, str], pairs: Sequence[str]) -> str:
    """`titles` are the file's for our columns, and `pairs` its columns like (800, 450)."""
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


def _lopsided(points: np.ndarray, many_images: bool) -> str | None:
    """Displaced gaze runs on over one edge and leaves the other. Glances away do neither."""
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
    low, high = np.percentile(points, [2, 98], axis=0)
    if (high < 0.1).all() and (low + 1 < (high + 1) / 2).all():
        return "The fixations fill only the top left of their images"
    # Over many pictures, both the bulk and the range of people's gaze centre on the middle.
    off = np.minimum(np.abs(median[:2]), np.abs(low + high) / 2)
    if many_images and ((off > FAR_OFF_CENTRE).any() or (off > OFF_CENTRE).all()):
        return "The fixations lie to one side of their images"
    return None


def _fits_better_swapped(placed: Sequence[Placed]) -> bool:
    as_read, swapped = _later(placed), np.concatenate([after_the_first(e.swapped) for e in placed])
    outside = [share_outside([points]) for points in (as_read, swapped)]
    off = [np.hypot(*np.median(points, axis=0)) for points in (as_read, swapped)]
    if len({each.path.image for each in placed}) >= MANY_IMAGES and off[0] > OFF_CENTRE:
        return bool(off[1] < off[0] / 2 and outside[1] <= outside[0])
    return bool(outside[0] > 2 * SPILL and outside[1] < outside[0] / 4 and off[1] < off[0] / 2)


def _later(placed: Sequence[Placed]) -> np.ndarray:
    return np.concatenate([after_the_first(each.path.fixations) for each in placed])


def _by(placed: Sequence[Placed], key_of: Callable[[Scanpath], object]) -> dict:
    parts = defaultdict(list)
    for each in placed:
        parts[key_of(each.path)].append(each)
    return parts
