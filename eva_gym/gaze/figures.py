"""Figures of scanpaths and of their scores."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import (
    BLUE,
    GREY,
    ORANGE,
    draw_path,
    figure,
    name_points,
    number_path,
    short,
    show_image,
)
from eva_gym.gaze.metrics import SIMILARITIES, density_of
from eva_gym.gaze.presentation import HEADINGS
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.scoring import CENTRE, HUMAN, RANDOM, REFERENCES, SHUFFLED, SWAPPED, Scores

Models = Mapping[str, Sequence[Scanpath]]
HUMAN_COLOUR, MODEL_COLOUR = "#56B4E9", "#E69F00"
PICTURED, PICTURED_PEOPLE, SECTORS, BARS = 5, 3, 16, 20


def overlays(
    people: Recordings, models: Models, images: Sequence[str], length: int, photographs: bool
) -> Figure:
    """Draw scanpaths on the images, with a row for people and then a row for each model."""
    every = people.images
    images = images or [every[n] for n in evenly(len(every), PICTURED)]
    humans, own = _on(images, people.scanpaths), [_on(images, paths) for paths in models.values()]
    with figure(max(6, 2.9 * len(images) + 0.6), 2.2 * len(models) + 2.9) as sheet:
        grid = sheet.subplots(1 + len(models), len(images), squeeze=False)
        for column, image in zip(grid.T, images, strict=True):
            (width, height), viewers = people.shown_sizes([image])[0], humans[image]
            pixels = people.pixels([image], (600, 600))[0] if photographs else _density(viewers)
            rows = [viewers[:PICTURED_PEOPLE], *(each[image][:1] for each in own)]
            for axes, paths in zip(column, rows, strict=True):
                show_image(axes, pixels, height / width)
                colour = HUMAN_COLOUR if axes is column[0] else MODEL_COLOUR
                for path in paths[1:]:
                    draw_path(axes, path.first(length).fixations, "white")
                for path in paths[:1]:
                    number_path(axes, path.first(length).fixations.clip(-0.96, 0.96), colour)
            column[0].set_title(short(image))
        for axes, name in zip(grid[:, 0], ["people", *models], strict=True):
            axes.set_ylabel(textwrap.fill(name, 24, max_lines=3))
        title = "Fixations in order, with two more people in white"
        sheet.suptitle(title + ("" if photographs else ";\nbrighter where all the people looked"))
        return sheet


def saccades(people: Recordings, paths: Sequence[Scanpath], length: int) -> np.ndarray:
    """Return the saccades (n, 2), rightwards and upwards, in degrees if known or else pixels."""
    images = people.images
    sizes = people.shown_sizes(images) / (people.pixels_per_degree or 1)
    units = dict(zip(images, sizes * (0.5, -0.5), strict=True))
    steps = [
        np.diff(path.first(length).fixations.clip(-1, 1), axis=0) * units[path.image]
        for path in paths
        if path.image in units
    ]
    return np.concatenate(steps)


def saccades_figure(people: Recordings, models: Models, length: int) -> Figure:
    """Plot the amplitudes and directions of saccades, in a column for each model."""
    human = saccades(people, people.scanpaths, length)
    own = {name: saccades(people, paths, length) for name, paths in models.items()}
    longest = max(np.hypot(*each.T).max(initial=1e-6) for each in (human, *own.values()))
    lengths = np.linspace(0, longest, BARS + 1)
    turns = (np.arange(SECTORS + 1) - 0.5) * 2 * np.pi / SECTORS
    unit = "degrees" if people.pixels_per_degree else "pixels"
    with figure(max(6, 3 * len(own)), 5.4) as sheet:
        grid = sheet.add_gridspec(2, len(own))
        for column, (name, steps) in enumerate(own.items()):
            above = sheet.add_subplot(grid[0, column])
            below = sheet.add_subplot(grid[1, column], projection="polar")
            for each, colour, filled in ((human, GREY, True), (steps, ORANGE, False)):
                above.stairs(
                    _shares(np.hypot(*each.T), lengths), lengths, color=colour, fill=filled
                )
                x, y = each[each.any(axis=1)].T
                shares = _shares((np.arctan2(y, x) - turns[0]) % (2 * np.pi) + turns[0], turns)
                style: Any = {"facecolor": colour if filled else "none", "edgecolor": colour}
                below.bar(turns[:-1], shares, np.diff(turns), align="edge", **style)
            above.set(title=short(name, 34), xlabel=f"Amplitude, {unit}", ylabel="% of saccades")
            below.set_xticks(np.arange(4) * np.pi / 2, ["right", "up", "left", "down"])
            below.yaxis.set_major_locator(MaxNLocator(3))
            below.yaxis.set_major_formatter("{x:g}%")
            below.tick_params(axis="y", labelsize=7)
        sheet.suptitle("Each model's saccades in orange, and people's in grey")
        return sheet


def scores_figure(groups: Mapping[str, Scores]) -> Figure:
    """Plot the scores of each row of the table with their intervals, coloured by group."""
    rows, names = list(next(iter(groups.values())).samples), [*SIMILARITIES, "gcs"]
    with figure(12, 1.2 + len(rows) * (0.2 + 0.1 * len(groups))) as sheet:
        for axes, name in zip(sheet.subplots(1, len(names), sharey=True), names, strict=True):
            for number, (group, scores) in enumerate(groups.items()):
                mean, low, high = np.transpose([scores.interval(row, name) for row in rows])
                places = np.arange(len(rows)) + 0.6 * ((number + 0.5) / len(groups) - 0.5)
                (dots,) = axes.plot(mean, places, "o", markersize=4, label=f" {short(group)}")
                axes.hlines(places, low, high, color=dots.get_color())
            axes.set(xlabel=HEADINGS[name][0], ylim=(len(rows) - 0.5, -0.5))
            axes.set_yticks(range(len(rows)), [short(row, 40) for row in rows])
            axes.grid(axis="y", color=GREY, linewidth=0.4)
        if len(groups) > 1:
            sheet.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
        return sheet


def accuracy_against_gcs(scores: Scores, accuracies: Mapping[str, tuple[str, float]]) -> Figure:
    """Plot accuracy against GCS, with a panel for each task in `accuracies`.

    Models without an accuracy share the last panel.
    """
    counts = Counter(task for task, _ in accuracies.values())
    others = [row for row in scores.samples if row not in {*accuracies, *REFERENCES}]
    others = [row for row in others if not row.endswith(SWAPPED)]
    others = [row for row in others if not np.isnan(scores.samples[row]["gcs"][0])]
    heights = [max(3, 0.6 + 0.22 * count) for count in counts.values()]
    heights += [0.5 + 0.25 * len(others)] if others else []
    with figure(9, 0.8 + sum(heights)) as sheet:
        grid = sheet.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        for axes, task in zip(grid[:, 0], [*counts, None], strict=False):
            for reference, line in {HUMAN: "-", SHUFFLED: "--", CENTRE: ":", RANDOM: "-."}.items():
                place = scores.interval(reference, "gcs")[0]
                axes.axvline(place, color="black", linestyle=line, linewidth=1, label=reference)
            if task:
                ups = {name: 100 * x for name, (home, x) in accuracies.items() if home == task}
                axes.set(ylabel=f"Accuracy on {task}, %", ymargin=0.1)
            else:
                ups = {name: -float(number) for number, name in enumerate(others)}
                axes.set(ylabel="No\naccuracy", yticks=[], ylim=(0.5 - len(others), 0.5))
            _intervals(axes, scores, ups)
        axes.set_xlabel("GCS, with its 95% interval")
        sheet.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return sheet


def _intervals(axes: Any, scores: Scores, heights: Mapping[str, float]) -> None:
    points = []
    for name, height in heights.items():
        mean, low, high = scores.interval(name, "gcs")
        axes.plot([low, mean, high], [height] * 3, "o-", color=BLUE, markevery=[1])
        points.append((name, mean, height))
    name_points(axes, points)


def _shares(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return 100 * np.histogram(values, edges)[0] / max(1, len(values))


def _density(people: Sequence[Scanpath]) -> np.ndarray:
    heat = density_of(np.concatenate([path.fixations for path in people]))
    return np.rint(40 + 215 * np.sqrt(heat / heat.max())).astype(np.uint8)[..., None]


def _on(images: Sequence[str], scanpaths: Sequence[Scanpath]) -> dict[str, list[Scanpath]]:
    found = defaultdict(list)
    for path in scanpaths:
        if path.image in images:
            found[path.image].append(path)
    return found
