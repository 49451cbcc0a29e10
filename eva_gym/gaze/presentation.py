"""Gaze scores as tables and figures."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import BLUE, draw_path, figure, name_points, panels, show_image
from eva_gym.basics.tables import as_csv, escaped, markdown
from eva_gym.gaze.metrics import MOVEMENTS, SIMILARITIES, density_of
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.scoring import CENTRE, HUMAN, RANDOM, SHUFFLED, Scores

# Each measure's heading, and its decimal places.
HEADINGS = {
    "dtw": ("DTW ↓", 0),
    "scanmatch": ("ScanMatch", 3),
    "nss": ("NSS", 2),
    "auc": ("AUC", 3),
    "gcs": ("GCS", 3),
    "path_length": ("Path length", 0),
    "amplitude": ("Saccade", 1),
    "centre_distance": ("From the centre", 1),
    "coverage": ("Coverage", 3),
    "entropy": ("Direction entropy", 2),
    "collapse": ("Collapse rate", 3),
}
HUMAN_COLOUR, MODEL_COLOUR = "#56B4E9", "#E69F00"
PICTURED, PICTURED_PEOPLE = 5, 3


def to_markdown(scores: Scores) -> str:
    def table(names: Sequence[str]) -> str:
        rows = [
            {"Scanpaths": escaped(row)} | {HEADINGS[n][0]: _cell(scores, row, n) for n in names}
            for row in scores.samples
        ]
        return markdown(rows, escape=False)

    method = (
        f"The first {scores.length} fixations on {scores.images:,} images, in a frame of 224×224 "
        "pixels. In brackets are 95% bootstrap intervals over images."
    )
    words = " ".join([method, *map(escaped, scores.notes)])
    return "\n\n".join([table([*SIMILARITIES, "gcs"]), table(MOVEMENTS), words])


def to_csv(scores: Scores) -> str:
    rows = []
    for row in scores.samples:
        cells: dict[str, Any] = {"scanpaths": row, "images": scores.images, "length": scores.length}
        for name in HEADINGS:
            keys = (name, f"{name}_low", f"{name}_high")
            cells |= dict(zip(keys, scores.interval(row, name), strict=True))
        rows.append(cells)
    return as_csv(rows)


def guided_table(led: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    """What `guided` found: a row for each agent, and a column for each number of fixations."""
    counts, rows = sorted({each["fixations"] for own in led.values() for each in own}), []
    for name, own in led.items():
        for measure, label in (("changed", "answers that change"), ("accuracy", "accuracy")):
            if own[0][measure] is not None:
                shares = {each["fixations"]: f"{each[measure]:.1%}" for each in own}
                cells = {str(count): shares.get(count) for count in counts}
                rows.append(
                    {"Agent": name, "With this many of a person's fixations": label} | cells
                )
    return markdown(rows)


def overlays(
    people: Recordings, models: Mapping[str, Sequence[Scanpath]], length: int, photographs: bool
) -> Figure:
    """A few images across. The first row has some people, and each other one model with one."""
    every = people.images
    images = [every[n] for n in evenly(len(every), PICTURED)]
    humans, own = _on(images, people.scanpaths), [_on(images, paths) for paths in models.values()]
    with figure(2.1 * len(images) + 0.6, 1.6 * len(models) + 2.1) as sheet:
        grid = sheet.subplots(1 + len(models), len(images), squeeze=False)
        for column, image in zip(grid.T, images, strict=True):
            frame, viewers = people.frames[image], humans[image]
            pixels = people.pixels([image], (224, 224))[0] if photographs else _density(viewers)
            rows = [(viewers[:PICTURED_PEOPLE], []), *((viewers[:1], x[image][:1]) for x in own)]
            for axes, pair in zip(column, rows, strict=True):
                show_image(axes, pixels, frame.height / frame.width)
                for paths, colour in zip(pair, (HUMAN_COLOUR, MODEL_COLOUR), strict=True):
                    for path in paths:
                        draw_path(axes, path.fixations[:length], colour)
        for axes, name in zip(grid[:, 0], ["people", *models], strict=True):
            axes.set_ylabel(textwrap.fill(name, 18, max_lines=3))
        title = "People in blue, the model in orange; a square is the first fixation"
        sheet.suptitle(title + ("" if photographs else "; brighter where all the people looked"))
        return sheet


def _density(people: Sequence[Scanpath]) -> np.ndarray:
    heat = density_of(np.concatenate([path.fixations for path in people]))
    return np.rint(40 + 215 * np.sqrt(heat / heat.max())).astype(np.uint8)[..., None]


def accuracy_against_gcs(scores: Scores, accuracies: Mapping[str, tuple[str, float]]) -> Figure:
    """`accuracies` has each agent's task, which gets a panel, and its accuracy there."""
    tasks = list(dict.fromkeys(task for task, _ in accuracies.values()))
    most = max(Counter(task for task, _ in accuracies.values()).values())
    with figure(9, max(4, 1.6 + 0.22 * most) * len(tasks)) as sheet:
        for axes, task in zip(panels(sheet, len(tasks), 1), tasks, strict=True):
            for reference, line in {HUMAN: "-", SHUFFLED: "--", CENTRE: ":", RANDOM: "-."}.items():
                place = scores.interval(reference, "gcs")[0]
                axes.axvline(place, color="black", linestyle=line, linewidth=1, label=reference)
            points = []
            for name in (name for name, (home, _) in accuracies.items() if home == task):
                (mean, low, high), percent = scores.interval(name, "gcs"), 100 * accuracies[name][1]
                axes.plot([low, mean, high], [percent] * 3, "o-", color=BLUE, markevery=[1])
                points.append((name, mean, percent))
            name_points(axes, points)
            axes.set(xlabel="GCS, with its 95% interval", ylabel=f"Accuracy on {task}, %")
            axes.margins(y=0.1)
        sheet.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return sheet


def _cell(scores: Scores, row: str, name: str) -> str:
    mean, low, high = (f"{value:.{HEADINGS[name][1]}f}" for value in scores.interval(row, name))
    return f"{mean} ({low} to {high})"


def _on(images: Sequence[str], scanpaths: Sequence[Scanpath]) -> dict[str, list[Scanpath]]:
    found = defaultdict(list)
    for path in scanpaths:
        if path.image in images:
            found[path.image].append(path)
    return found
