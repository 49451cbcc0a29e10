"""Draw a numbered scanpath on the original picture, with enlarged glimpses for a large scene."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from eva_gym.basics.arrays import rgb
from eva_gym.basics.figures import number_path, short, show_image
from eva_gym.envs.drawing import FOVEA, PATH, patches_at

if TYPE_CHECKING:
    from eva_agents.analysis.story import Story

SMALL_GLIMPSE = 1 / 8  # a glimpse below this fraction of the image's side needs enlarging
LARGE_FOVEA = 64  # a fovea of this many pixels is worth showing as a separate picture
MOST, IN_A_ROW = 16, 8  # enlarged glimpses in all, and in one row
WIDTH, TILE, TALLEST = 13.0, 1.75, 7.5  # inches: of the figure, a row of glimpses, and the picture
MAP_SHARE = 0.42  # of the picture's width
TITLE_LETTERS = 115  # in a line
MARK, DECIDING, TRUTH = np.divide(PATH, 255), "#FF3EA5", "#00E5A0"
OUTLINE = [withStroke(linewidth=3, foreground="black")]


def is_scene(story: "Story") -> bool:
    is_large = story.retina.sides[-1] == story.retina.fovea >= LARGE_FOVEA
    return is_large or _glimpses_are_small(story) or story.target is not None


def scene_size(story: "Story") -> tuple[float, float]:
    """Return the figure's width and height in inches."""
    heading = 0.25 * (_title(story, -1).count("\n") + 1)
    return WIDTH, heading + _picture_height(story) + TILE * _rows(story)


def draw_scene(part: Any, story: "Story", glimpses: int | None = None) -> None:
    """Draw a scene with its first `glimpses` glimpses, or with all by default."""
    count = len(story.fixations[:glimpses])
    part.suptitle(_title(story, count - 1), x=0.005, ha="left", weight="bold")
    heights = [_picture_height(story), TILE * _rows(story)]
    above, below = part.add_gridspec(2, 1, height_ratios=heights)
    left, right = above.subgridspec(1, 2, width_ratios=[1, MAP_SHARE])
    draw_on_original(part.add_subplot(left), story, count, 13)
    for_map, for_legend = right.subgridspec(2, 1, height_ratios=[2, 1])
    if story.target is not None:
        for_target, for_map, for_legend = right.subgridspec(3, 1, height_ratios=[1, 2, 1])
        show_image(axes := part.add_subplot(for_target), (255 * story.target).astype(np.uint8))
        axes.set_title("The target")
    if story.wanted is not None:
        _draw_map(part.add_subplot(for_map), story.image, story.wanted)
    _draw_legend(part.add_subplot(for_legend), story)
    _draw_glimpses(part, below.subgridspec(_rows(story), IN_A_ROW), story, count)


def draw_on_original(axes: Any, story: "Story", glimpses: int, font_size: float) -> None:
    """Draw the first `glimpses` fixations on the original picture."""
    photograph = _photograph(story)
    height, width = photograph.shape[:2]
    low, high = np.reshape(story.frame or (0, 0, width, height), (2, 2))
    points = low + (story.fixations[:glimpses] + 1) / 2 * (high - low)
    sides = story.retina.fovea * (high - low) / story.image.shape[1::-1]
    every = math.ceil(max(height, width) / 3000)  # far more pixels would only take memory
    axes.imshow(rgb(photograph[::every, ::every]), extent=(0, width, height, 0))
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    if (low > 0.5).any():  # the picture was cropped
        axes.add_patch(
            Rectangle(tuple(low), *high - low, fill=False, color="white", linestyle="--")
        )
    for corners in low + (story.boxes.reshape(-1, 2, 2) + 1) / 2 * (high - low):
        extent = corners[1] - corners[0]
        axes.add_patch(Rectangle(tuple(corners[0]), *extent, fill=False, color=TRUTH, zorder=3))
    if not is_scene(story):
        corner = tuple(points[-1] - sides / 2)
        axes.add_patch(Rectangle(corner, *sides, fill=False, color=np.divide(FOVEA, 255)))
        number_path(axes, points.clip(0, (width, height)), MARK, font_size)
        return
    deciding = story.deciding if glimpses == len(story.fixations) else None
    _frame_each(axes, points, sides, story.shown(MOST), deciding)


def label_places(points: np.ndarray, sides: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return a place for each frame's number: near it, in the picture, and clear of all frames."""
    room = size.max() / 60  # the space that a number needs on each side
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False) - np.pi / 2
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    offsets = np.concatenate([directions * (sides / 2 + n * room) for n in (1.2, 2.5, 4)])
    places = np.empty((0, 2))
    for point in points:
        near = point + offsets
        faults = 2 * ((near < room) | (near > size - room)).any(axis=1)
        faults += (np.abs(near[:, None] - points) < sides / 2 + room).all(axis=2).sum(axis=1)
        faults += (np.abs(near[:, None] - places) < 2 * room).all(axis=2).sum(axis=1)
        places = np.vstack([places, near[faults.argmin()]])
    return places.clip(room, size - room)


def _frame_each(
    axes: Any, points: np.ndarray, sides: np.ndarray, numbered: list[int], deciding: int | None
) -> None:
    places = label_places(points, sides, np.array([axes.get_xlim()[1], axes.get_ylim()[0]]))
    for number, (point, place) in enumerate(zip(points, places, strict=True)):
        style: Any = {"color": DECIDING if number == deciding else MARK, "path_effects": OUTLINE}
        corner, layer = point - sides / 2, 2.5 if number == deciding else 2
        axes.add_patch(Rectangle(tuple(corner), *sides, fill=False, zorder=layer, **style))
        if number in numbered:
            axes.plot(*np.transpose([place, place.clip(corner, corner + sides)]), lw=1, **style)
            text = {"size": 13, "weight": "bold", "ha": "center", "va": "center", "zorder": 4}
            axes.text(*place, number + 1, **text, **style).set_in_layout(False)


def _draw_map(axes: Any, image: np.ndarray, wanted: np.ndarray) -> None:
    every = math.ceil(max(image.shape[:2]) / 600)
    show_image(axes, (image[::every, ::every].mean(axis=2, keepdims=True) / 2).astype(np.uint8))
    strength = (wanted / wanted.max()) ** 0.25  # A few places hold nearly all of the probability.
    how = {"extent": (-1, 1, 1, -1), "aspect": axes.get_aspect(), "interpolation": "bilinear"}
    axes.imshow(strength, cmap="inferno", alpha=strength, vmin=0, **how)
    axes.set_title("Where it wanted to look")


def _draw_legend(axes: Any, story: "Story") -> None:
    role = (
        "which gave\nmost evidence for the answer" if story.target is None else "which is the last"
    )
    entries: dict[str, Any] = {"A glimpse": MARK, f"The deciding glimpse, {role}": DECIDING}
    entries |= {"A true box": TRUTH} if len(story.boxes) else {}
    square: Any = {"marker": "s", "fillstyle": "none", "ls": "", "ms": 11, "mew": 2}
    lines = [
        Line2D([], [], color=each, path_effects=OUTLINE, **square) for each in entries.values()
    ]
    axes.legend(lines, entries, loc="upper left").set_in_layout(False)
    axes.set_axis_off()


def _draw_glimpses(part: Any, grid: Any, story: "Story", count: int) -> None:
    shown = story.shown(MOST)
    patches = patches_at(story.image, story.fixations[shown], story.retina)
    for cell, glimpse, patch in zip(grid, shown, patches, strict=False):
        axes, fovea = part.add_subplot(cell), patch[..., : story.image.shape[2]]
        show_image(axes, fovea if glimpse < count else np.full_like(fovea, 235))
        axes.set_title(f"Glimpse {glimpse + 1}", pad=4)
        if glimpse == story.deciding and count == len(story.fixations):
            axes.set_title(f"Glimpse {glimpse + 1}, deciding", pad=4, weight="bold")
            axes.spines[:].set(visible=True, color=DECIDING, linewidth=4)


def _title(story: "Story", glimpse: int) -> str:
    text = f"{short(story.title, 100)}. Answer: {story.verdict(glimpse)}"
    return textwrap.fill(text, TITLE_LETTERS, max_lines=4)


def _picture_height(story: "Story") -> float:
    height, width = _photograph(story).shape[:2]
    return float(np.clip(WIDTH / (1 + MAP_SHARE) * height / width, 3.5, TALLEST))


def _glimpses_are_small(story: "Story") -> bool:
    return story.retina.sides[-1] < SMALL_GLIMPSE * max(story.image.shape[:2])


def _photograph(story: "Story") -> np.ndarray:
    return story.image if story.original is None else story.original


def _rows(story: "Story") -> int:
    return math.ceil(min(len(story.fixations), MOST) / IN_A_ROW)
