"""A numbered scanpath on the original picture, and for a large one each glimpse beside it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from eva_gym.basics.arrays import rgb
from eva_gym.basics.figures import number_path, short, show_image
from eva_gym.envs.drawing import FOVEA, PATH, patches_at

if TYPE_CHECKING:
    from eva_agents.analysis.story import Story

SMALL_GLIMPSE = 1 / 8  # of the image's side: such a glimpse cannot be made out in its place
LARGE_FOVEA = 64  # pixels: such a glimpse is a picture of its own
ROWS, MOST = 5, 15  # of enlarged glimpses
WIDTH, COLUMN = 12.4, 1.5  # inches, of the picture and of each column of glimpses
MARK = np.divide(PATH, 255)


def is_scene(story: "Story") -> bool:
    return _glimpses_are_small(story) or story.retina.sides[-1] == story.retina.fovea >= LARGE_FOVEA


def scene_size(story: "Story") -> tuple[float, float]:
    """In inches."""
    height, width = _photograph(story).shape[:2]
    tall = float(np.clip(WIDTH * height / width, 7, 9))
    return min(WIDTH, tall * width / height) + COLUMN * _columns(story), tall + 0.45


def draw_scene(part: Any, story: "Story", glimpses: int | None = None) -> None:
    """With the first `glimpses`, by default all."""
    path, columns = story.fixations[:glimpses], _columns(story)
    title = f"{short(story.title, 70)}. Answer: {story.verdict(len(path) - 1)}"
    part.suptitle(title, x=0.005, ha="left", weight="bold")
    ratios = [scene_size(story)[0] - COLUMN * columns, *[COLUMN] * columns]
    grid = part.add_gridspec(ROWS, 1 + columns, width_ratios=ratios)
    shown = story.shown(MOST)
    draw_on_original(part.add_subplot(grid[:, 0]), story, len(path), 13)
    patches = patches_at(story.image, story.fixations[shown], story.retina)
    for place, (glimpse, patch) in enumerate(zip(shown, patches, strict=True)):
        axes = part.add_subplot(grid[place % ROWS, 1 + place // ROWS])
        seen = glimpse < len(path)
        fovea = patch[..., : story.image.shape[2]]
        show_image(axes, fovea if seen else np.full_like(fovea, 235))
        axes.set_title(short(f"{glimpse + 1}: {story.answer(glimpse) if seen else ''}", 20), pad=3)


def draw_on_original(axes: Any, story: "Story", glimpses: int, font_size: float) -> None:
    """The first `glimpses`, in the original's pixels."""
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
    if _glimpses_are_small(story):
        _frame_each(axes, points, sides, story.shown(MOST))
        return
    corner = tuple(points[-1] - sides / 2)
    axes.add_patch(Rectangle(corner, *sides, fill=False, color=np.divide(FOVEA, 255)))
    number_path(axes, points.clip(0, (width, height)), MARK, font_size)


def _frame_each(axes: Any, points: np.ndarray, sides: np.ndarray, numbered: list[int]) -> None:
    """With the numbers beside the frames, where they hide nothing."""
    width, height = axes.get_xlim()[1], axes.get_ylim()[0]
    outline = [withStroke(linewidth=3, foreground="black")]
    axes.plot(*points.T, color=MARK, linewidth=1, linestyle=(0, (4, 3)))
    for number, point in enumerate(points):
        corner = point - sides / 2
        axes.add_patch(
            Rectangle(tuple(corner), *sides, fill=False, color=MARK, path_effects=outline)
        )
        if number in numbered:
            left = point[0] > width / 2  # the number goes on the side that has room
            place = (corner[0] + (0 if left else sides[0]), np.clip(point[1], 12, height - 12))
            style = {"color": MARK, "size": 15, "weight": "bold", "path_effects": outline}
            anchor = {"ha": "right" if left else "left", "va": "center", "annotation_clip": False}
            offset = {"xytext": (-4 if left else 4, 0), "textcoords": "offset points"}
            axes.annotate(number + 1, place, **style, **anchor, **offset).set_in_layout(False)


def _glimpses_are_small(story: "Story") -> bool:
    return story.retina.sides[-1] < SMALL_GLIMPSE * max(story.image.shape[:2])


def _photograph(story: "Story") -> np.ndarray:
    return story.image if story.original is None else story.original


def _columns(story: "Story") -> int:
    return math.ceil(min(len(story.fixations), MOST) / ROWS)
