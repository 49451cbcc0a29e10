"""Displays for visual search: a T among other items, in feature, conjunction or serial search."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from eva_gym.basics.checks import amount, one_of
from eva_gym.sources.content import digest
from eva_gym.sources.download import Place
from eva_gym.sources.source import SPLITS
from eva_gym.sources.tiled import TiledSource

CONDITIONS, ITEMS = ("feature", "conjunction", "serial"), (4, 8, 16)
PRESENCE = ("present", "absent")
DISPLAYS = {"train": 45_000, "val": 4_500, "test": 9_000}
GRID = 6  # cells each way
# These are in pixels. Items are 9 apart, so a fovea of 8 never shows parts of two.
CELL, ITEM, CORNER = 12, 3, 4
CUE = 8  # the side of the target's picture
MARGIN = 3  # The eye is on the target if it is at most this far from it each way.
COLOURS = ((255, 128, 0), (0, 128, 255))  # Colour-blind people can tell orange from blue.
T, L = range(2)
SHAPES = ([[1, 1, 1], [0, 1, 0], [0, 1, 0]], [[1, 0, 0], [1, 0, 0], [1, 1, 1]])  # of equal ink
TURNS = 4


class Trials(NamedTuple):
    """The layouts and properties of N displays."""

    layouts: np.ndarray  # (N, GRID, GRID): each cell's tile
    target_tiles: np.ndarray
    target_cells: np.ndarray  # in reading order
    labels: np.ndarray  # 1 where the target is absent
    conditions: np.ndarray
    items: np.ndarray
    candidates: np.ndarray  # the number of items that have the target's colour


class Displays(TiledSource):
    levels = (*PRESENCE, *CONDITIONS)  # in the order in which tables list them

    def __init__(self, trials: Trials, may_be_absent: bool) -> None:
        self.trials, self.classes, self.may_be_absent = trials, PRESENCE, may_be_absent
        self.tiles, self.layouts, self.labels = _tiles(), trials.layouts, trials.labels
        self.objects = _boxes(trials.target_cells, trials.labels)
        rim = (CELL - CUE) // 2
        self._cues = self.tiles[:, rim:-rim, rim:-rim].transpose(0, 3, 1, 2) / np.float32(255)

    def targets(self, indices: np.ndarray) -> np.ndarray:
        """Return the pictures (N, 3, CUE, CUE) of what to find, from 0 to 1."""
        return self._cues[self.trials.target_tiles[indices]]

    @property
    def factors(self) -> dict[str, np.ndarray]:
        """Each display's value of the factors by which results are broken down."""
        return {"condition": self.trials.conditions, "items": self.trials.items}

    @property
    def ideal_saccades(self) -> np.ndarray:
        """The expected number of saccades that the ideal searcher needs for each display.

        It visits the candidates in turn. It meets the target halfway through them on average, and
        has to see them all before it can say that the target is absent.
        """
        candidates = self.trials.candidates
        return np.where(self.labels, candidates, (candidates + 1) / 2)

    @cached_property
    def digests(self) -> np.ndarray:
        rows = np.column_stack([self.layouts.reshape(len(self), -1), self.trials.target_tiles])
        return np.fromiter(map(digest, rows.astype(np.uint8)), np.int64)


def load(
    split: str = "train",
    condition: str | Sequence[str] = CONDITIONS,
    items: int | Sequence[int] = ITEMS,
    absent: float = 0,
    data_dir: Place = None,
) -> Displays:
    """Return the same displays every time. `data_dir` is accepted, but nothing is stored."""
    one_of("split", split, SPLITS)
    if amount("absent, a share of the trials,", absent, most=1) == 1:
        raise ValueError("With absent=1 no display has a target. Give a fraction such as 0.5.")
    kinds = list(
        product(_chosen("condition", condition, CONDITIONS), _chosen("items", items, ITEMS))
    )
    parts = [_trials(part, kinds, absent) for part in split.split("+")]
    return Displays(Trials._make(map(np.concatenate, zip(*parts, strict=True))), absent > 0)


def _chosen(name: str, given: Any, choices: Sequence[Any]) -> list[Any]:
    values = np.ravel(given).tolist() or [given]
    for value in values:
        one_of(name, value, choices)
    return [choice for choice in choices if choice in values]


def _trials(split: str, kinds: list[tuple[str, int]], absent: float) -> Trials:
    """Draw a split's displays, with all kinds equally often. Item 0 is the target, if present."""
    # RandomState, because NumPy promises that its streams never change.
    rng, count = np.random.RandomState(list(DISPLAYS).index(split)), DISPLAYS[split]
    kind = rng.permutation(count) % len(kinds)
    conditions, items = (np.array(each)[kind] for each in zip(*kinds, strict=True))
    is_absent, colour = rng.random_sample(count) < absent, rng.randint(2, size=count)
    turns = rng.randint(TURNS, size=(count, max(ITEMS)))
    cells = rng.random_sample((count, GRID**2)).argsort(axis=1)[:, : max(ITEMS)]

    is_feature, is_serial = conditions == "feature", conditions == "serial"
    candidates = np.select([is_feature, is_serial], [1 - is_absent, items], items // 2)
    numbers = np.arange(max(ITEMS))
    is_candidate = numbers < candidates[:, None]
    shapes = np.where(is_candidate, L, T)
    shapes[~is_absent, 0] = T
    colours = np.where(is_candidate, colour[:, None], 1 - colour[:, None])
    tiles = _tile(colours, shapes, turns) * (numbers < items[:, None])
    layouts = np.zeros((count, GRID**2), np.uint8)
    np.put_along_axis(layouts, cells, tiles, axis=1)
    return Trials(
        layouts.reshape(count, GRID, GRID),
        _tile(colour, T, turns[:, 0]),
        cells[:, 0],
        is_absent.astype(np.int64),
        conditions,
        items,
        candidates,
    )


def _tile(colour: Any, shape: Any, turn: Any) -> Any:
    return 1 + (colour * len(SHAPES) + shape) * TURNS + turn


def _tiles() -> np.ndarray:
    tiles = np.zeros((_tile(len(COLOURS), 0, 0), CELL, CELL, 3), np.uint8)
    inner = slice(CORNER, CORNER + ITEM)
    for colour, shape, turn in np.ndindex(len(COLOURS), len(SHAPES), TURNS):
        ink = np.rot90(SHAPES[shape], turn)[..., None]
        tiles[_tile(colour, shape, turn), inner, inner] = ink * COLOURS[colour]
    return tiles


def _boxes(cells: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    """Return (N, 1, 5): each target with its margin, or NaN."""
    corners = CELL * np.column_stack([cells % GRID, cells // GRID]) + CORNER
    pixels = np.column_stack([corners - MARGIN, corners + ITEM + MARGIN])
    boxes = np.column_stack([2 * pixels / (GRID * CELL) - 1, np.zeros(len(cells))])
    return np.where(is_absent[:, None], np.nan, boxes)[:, None].astype(np.float32)
