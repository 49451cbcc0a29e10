"""One episode, glimpse by glimpse: the evidence so far and the belief (the paper's Figure 7)."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from eva_agents.analysis.outcomes import gives_probabilities
from eva_agents.analysis.scene import draw_on_original, draw_scene, is_scene, scene_size
from eva_gym import Retina, Rollouts
from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import COLOURS, bars, figure, rendered, short, show_image
from eva_gym.envs.drawing import draw_seen
from eva_gym.envs.search import ABSENT
from eva_gym.sources.pictures import Box

COLUMNS = 12  # glimpses pictured in a figure, evenly spread if there are more
MAX_FRAMES = 50
CONTENDERS = 4
FRAME_MS, LAST_FRAME_MS = 600, 2500


@dataclass(frozen=True, eq=False)
class Story:
    """One episode on one image, with everything that is needed to draw it."""

    title: str
    """The figure's title."""
    image: np.ndarray
    """The image that the agent saw, as uint8 (H, W, C)."""
    fixations: np.ndarray
    """The fixations (T, 2), as (x, y) from -1 to 1."""
    scores: np.ndarray
    """The class scores (T, classes) after each glimpse."""
    classes: tuple[str, ...]
    """The class names."""
    retina: Retina
    """The retina that took the glimpses."""
    deciding: int
    """The glimpse that gave the most evidence for the answer, counted from 0."""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """The true bounding boxes (K, 4), in the coordinates of fixations."""
    wanted: np.ndarray | None = None
    """The agent's probability map for its second fixation, if it has one."""
    original: np.ndarray | None = None
    """The original picture from which `image` was made."""
    frame: Box | None = None
    """The box of `original` that `image` shows, in pixels."""
    target: np.ndarray | None = None
    """In a search, the picture of the target (H, W, C), with values from 0 to 1."""

    @classmethod
    def of(
        cls, rollouts: Rollouts, row: int, image: np.ndarray, retina: Retina, title: str
    ) -> "Story":
        """Build the story of episode `row` of the rollouts, which was played on `image`."""
        length = rollouts.lengths[row]
        path, scores = rollouts.fixations[row, :length], rollouts.scores[row, :length]
        return cls(
            title, image, path, scores, rollouts.classes, retina, int(rollouts.deciding[row])
        )

    @property
    def contenders(self) -> list[int]:
        """The indices of up to four classes: the answer, then those that scored highest."""
        best = np.argsort(-self.scores.max(axis=0), kind="stable").tolist()
        return list(dict.fromkeys([int(self.scores[-1].argmax()), *best]))[:CONTENDERS]

    @property
    def beliefs(self) -> tuple[np.ndarray, str]:
        """The contenders' scores (T, contenders), and the axis label for them."""
        scores = self.scores[:, self.contenders]
        return (
            (100 * scores, "Belief, %") if gives_probabilities(self.scores) else (scores, "Score")
        )

    def answer(self, glimpse: int = -1) -> str:
        """Return the answer after a glimpse as text, with its probability if there is one."""
        scores = self.scores[glimpse]
        sureness = f" ({scores.max():.0%})" if gives_probabilities(self.scores) else ""
        return self.classes[scores.argmax()] + sureness

    def verdict(self, glimpse: int = -1) -> str:
        """Return the answer as text, followed by up to two runners-up."""
        scores, text = self.scores[glimpse], self.answer(glimpse)
        others = [n for n in np.argsort(-scores, kind="stable")[1:3] if scores[n] >= 0.005]
        if not (others and gives_probabilities(self.scores)):
            return text
        named = (f"{self.classes[n]} ({scores[n]:.0%})" for n in others)
        return f"{text}, before {' and '.join(named)}"

    def shown(self, most: int) -> list[int]:
        """Return up to `most` evenly spaced glimpse indices, including the first and the last."""
        return evenly(len(self.scores), most).tolist()


@dataclass(frozen=True, eq=False)
class SearchStory(Story):
    """A search episode. Its scores are the agent's beliefs that it is on and off the target."""

    outcome: str = ""

    @classmethod
    def of_trial(cls, rollouts: Rollouts, row: int, core: Any, title: str) -> "SearchStory":
        """Build the story of a trial. `core` is the `EnvCore` in which the rollouts were made."""
        index, length = rollouts.indices[row], int(rollouts.lengths[row])
        says_absent = rollouts.predictions[row] == ABSENT
        stops = (np.arange(length) == length - 1) & ~says_absent
        belief = (
            rollouts.traces["on_target"][row, :length] if "on_target" in rollouts.traces else stops
        )
        if says_absent:
            outcome = (
                f"{'rightly' if rollouts.right[row] else 'wrongly'} says that there is no target"
            )
        else:
            outcome = "finds the target" if rollouts.right[row] else "ends away from the target"
        assert rollouts.boxes is not None
        boxes = rollouts.boxes[row, :1, :4]
        return cls(
            title,
            core.image(index),
            rollouts.fixations[row, :length],
            np.column_stack([belief, 1 - belief]),
            ("On the target", "Not on it"),
            core.retina,
            deciding=length - 1,
            boxes=boxes[~np.isnan(boxes[:, 0])],
            target=np.moveaxis(core.source.targets(np.array([index]))[0], 0, 2),
            outcome=f"it {outcome} after {length - 1} saccade{'s' * (length != 2)}",
        )

    @property
    def contenders(self) -> list[int]:
        return [0]

    def answer(self, glimpse: int = -1) -> str:
        return self.outcome if glimpse in (-1, self.deciding) else "none yet"

    verdict = answer


def stories_figure(stories: Sequence[Story]) -> Figure:
    """Draw each episode's scanpath, its glimpses and the agent's beliefs, one below another."""
    sizes = [scene_size(story) if is_scene(story) else (12, 4.1) for story in stories]
    widths, heights = zip(*sizes, strict=True)
    with figure(max(widths), sum(heights)) as sheet:
        parts = sheet.subfigures(len(stories), squeeze=False, height_ratios=heights)[:, 0]
        for part, story in zip(parts, stories, strict=True):
            (draw_scene if is_scene(story) else _draw_story)(part, story)
        return sheet


def stories_animation(stories: Sequence[Story]) -> bytes:
    """Return the bytes of a GIF that plays the episodes one after another."""
    frames, durations = [], []
    for story in stories:
        glimpses = story.shown(MAX_FRAMES)
        drawn = (
            Image.open(io.BytesIO(rendered(_frame(story, n)))).convert("RGB") for n in glimpses
        )
        # The usual method spends its colours on the image, and loses those of the thin lines.
        frames += [frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in drawn]
        durations += [FRAME_MS] * (len(glimpses) - 1) + [LAST_FRAME_MS]
    content = io.BytesIO()
    frames[0].save(
        content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return content.getvalue()


def _draw_story(part: Any, story: Story) -> None:
    image, path, retina, glimpses = story.image, story.fixations, story.retina, story.shown(COLUMNS)
    part.suptitle(f"{story.title}. Answer: {story.verdict()}", x=0.01, ha="left", weight="bold")
    left, right = part.subfigures(1, 2, width_ratios=(1, 3.3))
    overall = left.subplots()
    draw_on_original(overall, story, len(path), 8)
    overall.set_xlabel("The fixations, and the last one's fovea")

    kinds = {"Fovea": slice(1)} | ({"Periphery": slice(1, None)} if retina.scales > 1 else {})
    grid = right.add_gridspec(len(kinds) + 1, len(glimpses), height_ratios=[1] * len(kinds) + [2.2])
    for row, (name, scales) in enumerate(kinds.items()):
        for column, glimpse in enumerate(glimpses):
            axes = right.add_subplot(grid[row, column])
            show_image(axes, draw_seen(image, path[: glimpse + 1], retina, scales))
            axes.set(ylabel="" if column else name, title="" if row else glimpse + 1)

    axes, (beliefs, unit) = right.add_subplot(grid[-1, :]), story.beliefs
    lines = [
        axes.plot(values[glimpses], form, color=colour)[0]
        for values, form, colour in zip(
            beliefs.T, ("o-", "s--", "^:", "v-."), COLOURS, strict=False
        )
    ]
    axes.set_xticks(range(len(glimpses)), [str(glimpse + 1) for glimpse in glimpses])
    axes.set(xlabel="Glimpse", ylabel=unit, xlim=(-0.5, len(glimpses) - 0.5))
    names = [f" {short(story.classes[n], 18)}" for n in story.contenders]
    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5))


def _frame(story: Story, glimpse: int) -> Figure:
    if is_scene(story):
        with figure(*scene_size(story)) as sheet:
            draw_scene(sheet, story, glimpse + 1)
            return sheet
    path, (beliefs, unit) = story.fixations[: glimpse + 1], story.beliefs
    with figure(7.4, 2.8) as sheet:
        sheet.set_layout_engine("none")  # so that nothing moves between frames
        places = ((0.01, 0.1, 0.29, 0.76), (0.31, 0.1, 0.29, 0.76), (0.75, 0.18, 0.22, 0.68))
        looking, seen, belief = map(sheet.add_axes, places)
        draw_on_original(looking, story, len(path), 7)
        show_image(seen, draw_seen(story.image, path, story.retina))
        looking.set_xlabel(f"Glimpse {glimpse + 1} of {len(story.scores)}")
        seen.set_xlabel("What it has seen")
        bars(
            belief,
            [short(story.classes[n], 12) for n in story.contenders],
            beliefs[glimpse],
            "{:.0f}",
        )
        belief.set(xlabel=unit, xlim=(min(0, beliefs.min()), 1.2 * max(1, beliefs.max())))
        sheet.suptitle(short(story.title, 70), size=11)
        return sheet
