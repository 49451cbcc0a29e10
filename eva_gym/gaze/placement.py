"""Where the picture lay in the coordinates of each row of gaze."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eva_gym.gaze.columns import PAIRS, Columns
from eva_gym.gaze.options import UNITLESS, Options
from eva_gym.gaze.recordings import Frame
from eva_gym.gaze.trackers import GAZEPOINT, PUPIL, TOBII
from eva_gym.gaze.trials import filled_numbers

SCREEN_SHAPES = (1.24, 2.4)  # width over height, from 5:4 to 21:9
WIDE, BESIDE, ENOUGH = 1.6, 0.08, 50  # a 4:3 picture leaves 8% of a 16:10 screen on each side
SAY_WHERE = "--columns left=TITLE,top=TITLE or --columns centre_x=TITLE,centre_y=TITLE"


@dataclass(frozen=True)
class Placement:
    """The arrays are (rows, 2)."""

    centres: np.ndarray  # of the picture, in the file's coordinates
    spans: np.ndarray  # its width and height in them; the height is negative if y runs upwards
    shown: np.ndarray  # its width and height in pixels
    words: str
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()

    def fixations(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """In the environments' coordinates."""
        return 2 * (points - self.centres[rows]) / self.spans[rows]


def placement_of(
    columns: Columns, rows: np.ndarray, points: np.ndarray, sizes: np.ndarray, options: Options
) -> Placement:
    """`points` and `sizes`, the pictures' own or --frame, matter only in the `rows` that count."""
    sheet, title = columns.sheet, columns.titles["x"].lower()
    given = {
        pair: np.column_stack([filled_numbers(sheet, name, rows) for name in names])
        for pair, names in PAIRS.items()
        if names[0] in sheet.columns
    }
    shown = _shown(columns, rows, given.get("size"), sizes, options)
    origin = "bottom" if columns.tracker is PUPIL else options.origin
    signs, middle = (1, 1 if origin == "top" else -1), 0.0 if origin == "centre" else 0.5
    small = bool(np.median(np.abs(points[rows]).max(axis=1)) < UNITLESS)
    placed = given.keys() & {"corner", "centre"}

    def on_picture(spans: np.ndarray, words: str, **more: Sequence[str]) -> Placement:
        spans = np.broadcast_to(spans, shown.shape)
        return Placement(middle * spans, spans * signs, shown, words, **more)

    if "mcs" in title if columns.tracker is TOBII else columns.tracker is PUPIL:
        if options.screen:
            raise ValueError(f"In {sheet.path}, gaze is the picture's already. Leave out --screen.")
        return on_picture(np.ones(2) if small else sizes, "the tracker's, on the picture")
    if "size" in given and given["size"][rows].max() <= UNITLESS and not placed:
        return on_picture(given["size"], "shares of the picture")
    if options.in_shares and not placed:
        return on_picture(np.array(options.frame), "shares of the picture")
    if small and not options.screen and columns.tracker is GAZEPOINT:
        filling = not (placed or options.frame) and _may_fill_screen(shown[rows], points[rows])
        fault = (
            "Gazepoint's coordinates are shares of the screen, which these pictures do not seem "
            "to have filled. Give its size with --screen WIDTH HEIGHT."
        )
        note = "The pictures are taken to have filled the screen. If not, give --screen."
        said = {"notes": [note]} if filling else {"faults": [fault]}
        return on_picture(np.ones(2), "shares of the screen, which the picture fills", **said)

    faults = []
    screen = np.array(options.screen or (np.inf, np.inf))
    if "centre" in given:
        centres, words = given["centre"], "with the picture's centre from each row"
    elif "corner" in given:
        centres = given["corner"] + shown / 2 * signs
        words = "with the picture's top left corner from each row"
    elif options.screen:
        centres, words = np.broadcast_to(middle * screen, shown.shape), "with the picture centred"
    else:
        centres, words = middle * shown, ""
    if columns.unclear_places and not placed:
        faults.append(
            f"The columns {' and '.join(columns.unclear_places[:2])} may say where the picture "
            f"lay. If so, give {SAY_WHERE}. If not, give --columns corner=none."
        )
    for row in rows[(shown[rows] > screen + 1).any(axis=1)][:1]:
        faults.append(
            f"{sheet.columns['image'][row]} is {shown[row, 0]:g}×{shown[row, 1]:g}, which is "
            "larger than the screen. Give the size at which it was shown with --frame WIDTH "
            "HEIGHT, or --fitted if each picture was scaled to fit the screen."
        )
    in_shares = small and options.screen and origin != "centre"
    if small and not in_shares and shown[rows].max() > UNITLESS:
        faults.append(
            "The coordinates look like shares. If they are shares of the picture, give "
            "--frame 1 1. If they are shares of the screen, give --screen WIDTH HEIGHT."
        )
    unit = screen if in_shares else 1
    kind = "shares" if in_shares else "pixels"
    words = f"{kind} of the screen, {words}" if words else "pixels of the picture"
    return Placement(centres / unit, shown / unit * signs, shown, words, faults=faults)


def _shown(
    columns: Columns, rows: np.ndarray, given: np.ndarray | None, sizes: np.ndarray, how: Options
) -> np.ndarray:
    if given is None:
        fit = np.min(np.divide(how.screen or 1, sizes), axis=1, keepdims=True)
        return sizes * fit if how.fitted else sizes
    Frame(*given[rows].min(axis=0))
    if how.fitted or (how.frame and not np.allclose(given[rows], how.frame)):
        raise ValueError(
            f"{columns.sheet.path} gives each picture's width and height. Leave out "
            f"{'--fitted' if how.fitted else '--frame'}, or add --columns size=none."
        )
    return sizes if given[rows].max() <= UNITLESS else given


def _may_fill_screen(shown: np.ndarray, shares: np.ndarray) -> bool:
    """The pictures have one shape, a screen's, and gaze does not keep clear of the sides."""
    shapes = shown[:, 0] / shown[:, 1]
    at_sides = np.mean(np.abs(shares[:, 0] - 0.5) > 0.5 - BESIDE)
    between_bars = shapes[0] < WIDE and len(shares) >= ENOUGH and at_sides < 0.02
    one_shape = shapes.max() < 1.01 * shapes.min()
    return bool(one_shape and SCREEN_SHAPES[0] < shapes[0] < SCREEN_SHAPES[1] and not between_bars)
