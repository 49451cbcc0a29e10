"""Work out where the picture was, in the coordinates of each row of a gaze table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eva_gym.basics.sheets import plain_name
from eva_gym.gaze.columns import PAIRS, Columns
from eva_gym.gaze.options import UNITLESS, Options
from eva_gym.gaze.recordings import Frame
from eva_gym.gaze.trackers import GAZEPOINT, PUPIL, TOBII
from eva_gym.gaze.trials import filled_numbers

SCREEN_SHAPES = (1.24, 2.4)  # width over height, from 5:4 to 21:9
WIDE, BESIDE, ENOUGH = 1.6, 0.08, 50  # a 4:3 picture leaves 8% of a 16:10 screen on each side
TAKEN_AS_FILLED = "The pictures are taken to have filled the screen. If not, give --screen."
NOT_FILLED = (
    "Gazepoint's coordinates are fractions of the screen, which these pictures do not seem to "
    "have filled. Give the screen's size with --screen WIDTH HEIGHT."
)
LIKE_SHARES = (
    "The coordinates look like fractions. If they are fractions of the picture, give --frame 1 1. "
    "If they are fractions of the screen, give --screen WIDTH HEIGHT."
)


@dataclass(frozen=True)
class Placement:
    """The picture's position and size for each row of a table. The arrays are (rows, 2)."""

    centres: np.ndarray  # the picture's centre, in the file's coordinates
    spans: np.ndarray  # its width and height in those; the height is negative if y runs upwards
    shown: np.ndarray  # its width and height in pixels
    words: str
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()

    def fixations(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Convert points from the file's coordinates to the environments' (-1 to 1)."""
        return 2 * (points - self.centres[rows]) / self.spans[rows]


def placement_of(
    columns: Columns, rows: np.ndarray, points: np.ndarray, sizes: np.ndarray, options: Options
) -> Placement:
    """Work out the picture's placement. `sizes` are the pictures' own sizes, or --frame.

    `points` and `sizes` need to be valid only in the given `rows`.
    """
    sheet, tracker = columns.sheet, columns.tracker
    given = _given(columns, rows)
    faults: list[str] = []
    if given.keys() == {"size"} and not options.columns.keys() & {"size", "width"}:
        given, faults = _size_alone(columns, given["size"], rows, sizes, options)
    shown = _shown(columns, rows, given.get("size"), sizes, options)
    origin = "bottom" if tracker is PUPIL else options.origin
    signs, middle = (1, 1 if origin == "top" else -1), 0.0 if origin == "centre" else 0.5
    in_shares = bool(np.median(np.abs(points[rows]).max(axis=1)) < UNITLESS)
    place = next((pair for pair in ("centre", "corner") if pair in given), None)

    def laid_out(spans: np.ndarray, centre_or_corner: np.ndarray | None, words: str) -> Placement:
        spans = np.broadcast_to(spans, shown.shape)
        if centre_or_corner is None:
            return Placement(middle * spans, spans * signs, shown, words)
        centres = centre_or_corner + (spans * signs / 2 if place == "corner" else 0)
        return Placement(np.broadcast_to(centres, shown.shape), spans * signs, shown, words)

    if tracker is PUPIL or (tracker is TOBII and "mcs" in columns.titles["x"].lower()):
        if options.screen:
            raise ValueError(
                f"In {sheet.path}, the coordinates are already relative to the picture. Leave out "
                "--screen."
            )
        return laid_out(np.ones(2) if in_shares else sizes, None, "the tracker's, on the picture")
    if "size" in given and given["size"][rows].max() <= UNITLESS:
        return laid_out(given["size"], given[place] if place else None, "shares")
    if options.in_shares:
        return laid_out(np.array(options.frame), None, "shares of the picture")
    if in_shares and tracker is GAZEPOINT and not options.screen:
        filled = laid_out(np.ones(2), None, "shares of the screen, which the picture fills")
        if not (place or options.frame) and _may_fill_screen(shown[rows], points[rows]):
            return replace(filled, notes=[TAKEN_AS_FILLED])
        return replace(filled, faults=[NOT_FILLED])

    faults += _too_large(columns, rows, shown, options)
    unit, kind = np.ones(2), "pixels"  # screen pixels per unit of the file
    if in_shares and options.screen and origin != "centre":
        unit, kind = np.array(options.screen), "shares"
    elif in_shares and shown[rows].max() > UNITLESS:
        faults.append(LIKE_SHARES)
    if place:
        where = given[place] / (unit if np.abs(given[place][rows]).max() > UNITLESS else 1)
        words = f"{kind} of the screen, with the picture's {place} in each row"
    elif options.screen:
        where = middle * np.array(options.screen) / unit
        words = f"{kind} of the screen, with the picture centred"
    else:
        where, words = None, "pixels of the picture"
    return replace(laid_out(shown / unit, where, words), faults=faults)


def _given(columns: Columns, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return each row's picture corner, centre and size, where the file has columns for them."""
    sheet = columns.sheet
    given = {
        pair: np.column_stack([filled_numbers(sheet, name, rows) for name in names])
        for pair, names in PAIRS.items()
        if names[0] in sheet.columns
    }
    if given.keys() >= {"corner", "end"}:
        given["size"] = np.abs(given["end"] - given["corner"])
    return given


def _size_alone(
    columns: Columns, given: np.ndarray, rows: np.ndarray, sizes: np.ndarray, options: Options
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Interpret size columns with no position. They could be the file's size or the screen's."""
    size, own = given[rows], sizes[rows]
    width, height = columns.titles["width"], columns.titles["height"]
    if plain_name(width) == "width" or columns.tracker is TOBII:
        stretched = not np.allclose(size[:, 0] / size[:, 1], own[:, 0] / own[:, 1], rtol=0.01)
        is_screen = options.screen and np.allclose(size, options.screen)
        if not (stretched and is_screen):
            return {"size": given}, []
    elif options.frame or options.fitted or np.allclose(size, own):
        return {}, []
    return {}, [
        f"{width} and {height} may be the size at which each picture was shown. If so, give "
        f"--columns width={width},height={height}. If not, give --columns size=none."
    ]


def _too_large(
    columns: Columns, rows: np.ndarray, shown: np.ndarray, options: Options
) -> list[str]:
    return [
        f"{columns.sheet.columns['image'][row]} is {shown[row, 0]:g}×{shown[row, 1]:g}, which is "
        "larger than the screen. Give the size at which it was shown with --frame WIDTH HEIGHT, or "
        "--fitted if each picture was scaled to fit the screen."
        for row in rows[(shown[rows] - 1 > (options.screen or np.inf)).any(axis=1)][:1]
    ]


def _shown(
    columns: Columns, rows: np.ndarray, given: np.ndarray | None, sizes: np.ndarray, how: Options
) -> np.ndarray:
    if given is None:
        fit = np.min(np.divide(how.screen or 1, sizes), axis=1, keepdims=True)
        return sizes * fit if how.fitted else sizes
    Frame(*given[rows].min(axis=0))
    if how.fitted or (how.frame and not how.in_shares and not np.allclose(given[rows], how.frame)):
        raise ValueError(
            f"{columns.sheet.path} gives each picture's width and height. Leave out "
            f"{'--fitted' if how.fitted else '--frame'}, or add --columns size=none."
        )
    return sizes if given[rows].max() <= UNITLESS else given


def _may_fill_screen(shown: np.ndarray, shares: np.ndarray) -> bool:
    """Return whether all pictures have one screen-like shape, and gaze reaches their sides."""
    shapes = shown[:, 0] / shown[:, 1]
    at_sides = np.mean(np.abs(shares[:, 0] - 0.5) > 0.5 - BESIDE)
    between_bars = shapes[0] < WIDE and len(shares) >= ENOUGH and at_sides < 0.02
    one_shape = shapes.max() < 1.01 * shapes.min()
    return bool(one_shape and SCREEN_SHAPES[0] < shapes[0] < SCREEN_SHAPES[1] and not between_bars)
