"""A scanpath on a large picture: numbered fixations, with each glimpse enlarged beside it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from eva_gym.basics.arrays import rgb
from eva_gym.basics.figures import short, show_image
from eva_gym.envs.drawing import PATH, patches_at

if TYPE_CHECKING:
    from eva_agents.analysis.story import Story

SMALL_GLIMPSE = 1 / 8  # of the image's side: such a glimpse cannot be made out in its place
ROWS, MOST = 5, 15  # of enlarged glimpses
WIDTH, COLUMN = 12.4, 1.5  # inches, of the picture and of each column of glimpses
MARK = np.divide(PATH, 255)


def is_scene(story: "Story") -> bool:
    return story.retina.sides[-1] < SMALL_GLIMPSE * max(story.image.shape[:2])


def scene_size(story: "Story") -> tuple[float, float]:
    """In inches."""
    height, width = _photograph(story).shape[:2]
    tall = float(np.clip(WIDTH * height / width, 7, 9))
    return min(WIDTH, tall * width / height) + COLUMN * _columns(story), tall + 0.45


def draw_scene(part: Any, story: "Story", glimpses: int | None = None) -> None:
    """With the first `glimpses`, by default all."""
    path, columns = story.fixations[:glimpses], _columns(story)
    title = f"{short(story.title, 70)}. Answer: {story.answer(len(path) - 1)}"
    part.suptitle(title, x=0.005, ha="left", weight="bold")
    ratios = [scene_size(story)[0] - COLUMN * columns, *[COLUMN] * columns]
    grid = part.add_gridspec(ROWS, 1 + columns, width_ratios=ratios)
    shown = story.shown(MOST)
    _draw_path(part.add_subplot(grid[:, 0]), story, path, shown)
    patches = patches_at(story.image, story.fixations[shown], story.retina)
    for place, (glimpse, patch) in enumerate(zip(shown, patches, strict=True)):
        axes = part.add_subplot(grid[place % ROWS, 1 + place // ROWS])
        seen = glimpse < len(path)
        fovea = patch[..., : story.image.shape[2]]
        show_image(axes, fovea if seen else np.full_like(fovea, 235))
        axes.set_title(short(f"{glimpse + 1}: {story.answer(glimpse) if seen else ''}", 20), pad=3)


def _draw_path(axes: Any, story: "Story", path: np.ndarray, numbered: list[int]) -> None:
    """In the photograph's pixels."""
    photograph = _photograph(story)
    height, width = photograph.shape[:2]
    low, high = np.reshape(story.frame or (0, 0, width, height), (2, 2))
    points = low + (path + 1) / 2 * (high - low)
    sides = story.retina.fovea * (high - low) / story.image.shape[1::-1]
    every = math.ceil(max(height, width) / 3000)  # far more pixels would only take memory
    axes.imshow(rgb(photograph[::every, ::every]), extent=(0, width, height, 0))
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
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


def _photograph(story: "Story") -> np.ndarray:
    return story.image if story.original is None else story.original


def _columns(story: "Story") -> int:
    return math.ceil(min(len(story.fixations), MOST) / ROWS)
