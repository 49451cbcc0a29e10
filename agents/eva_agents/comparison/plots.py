"""A group's plots. Each agent has a panel of its own, with the others behind it in grey."""

import math
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from eva_agents.comparison.groups import Group
from eva_agents.comparison.rows import Row
from eva_agents.comparison.statistics import accuracy_interval
from eva_gym.basics.figures import BLUE, GREY, ORANGE, figure, name_points, panels, short

COLUMNS = 4
Curves = list[np.ndarray]  # (points, 2) for each seed


def plots(group: Group) -> dict[str, Figure]:
    made = {
        "accuracy": _accuracies(group),
        "learning": _curves(group, _learning, "Episodes, thousands", "Validation accuracy, %"),
        "glimpses": _curves(group, _by_glimpse, "Glimpses", "Accuracy, %"),
        "cost": _costs(group),
    }
    return {name: sheet for name, sheet in made.items() if sheet is not None}


def _accuracies(group: Group) -> Figure:
    with figure(8, 1.5 + 0.3 * len(group.rows)) as sheet:
        axes = sheet.subplots()
        for place, row in enumerate(group.rows):
            mean, *ends = accuracy_interval(row.accuracies)
            axes.plot(ends, [place, place], color=_marker(row)["color"])
            axes.plot(mean, place, **_marker(row))
            axes.plot(row.accuracies, [place] * len(row.records), "|", color="black")
        axes.set_yticks(range(len(group.rows)), [short(row.label, 40) for row in group.rows])
        axes.set_ylim(len(group.rows) - 0.5, -0.5)
        axes.set_xlabel("Accuracy, %: each seed, and the mean with its 95% interval")
        sheet.suptitle(_title(group, marked=True))
        return sheet


def _learning(row: Row) -> Curves:
    return [np.array(record.curve) * (1e-3, 100) for record in row.records if record.curve]


def _by_glimpse(row: Row) -> Curves:
    curves = (record.result.get("accuracy_by_glimpse", []) for record in row.records)
    return [np.array(list(enumerate(c, 1))) * (1, 100) for c in curves if len(c) > 1]


def _curves(group: Group, of: Callable[[Row], Curves], across: str, up: str) -> Figure | None:
    curves = [(row.label, of(row)) for row in group.rows if of(row)]
    if not curves:
        return None
    with figure(11, 1.2 + 2 * math.ceil(len(curves) / COLUMNS)) as sheet:
        each_axes = panels(sheet, len(curves), COLUMNS, sharex=True, sharey=True)
        for axes, (name, seeds) in zip(each_axes, curves, strict=True):
            for _, others in curves:
                axes.plot(*others[0].T, color=GREY, linewidth=1)
            for curve in seeds:
                axes.plot(*curve.T, ".-", color=BLUE)
            axes.set_title(textwrap.fill(short(name, 80), 32))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        sheet.suptitle(_title(group))
        sheet.supxlabel(f"{across} (a blue line for each seed; other agents in grey)")
        sheet.supylabel(up)
        return sheet


def _costs(group: Group) -> Figure | None:
    costs = {
        "MFLOP to classify an image": ("inference_flops", 1e-6),
        "Training TFLOP": ("training_tflop", 1),
    }
    costs = {k: cost for k, cost in costs.items() if any(row.mean(cost[0]) for row in group.rows)}
    if not costs:
        return None
    with figure(11, max(3, 1 + 0.22 * len(group.rows)) * len(costs)) as sheet:
        each_axes = panels(sheet, len(costs), 1)
        for axes, (label, (key, unit)) in zip(each_axes, costs.items(), strict=True):
            points = []
            for row in (row for row in group.rows if row.mean(key)):
                points.append((row.label, row.mean(key) * unit, row.accuracies.mean()))
                axes.plot(*points[-1][1:], **_marker(row))
            name_points(axes, points)
            axes.set(xlabel=label, ylabel="Accuracy, %", xscale="log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.5)))
            axes.margins(0.1)
        sheet.suptitle(_title(group, marked=True))
        return sheet


def _marker(row: Row) -> dict[str, Any]:
    return {"marker": "s", "color": ORANGE} if row.overview else {"marker": "o", "color": BLUE}


def _title(group: Group, marked: bool = False) -> str:
    about = f"Group {group.letter}: {group.sensing}"
    about += "; trained on boxes" if group.first.uses_boxes == "yes" else ""
    if marked and any(row.overview for row in group.rows):
        about += "; squares see the whole image"
    return f"{group.task}\n{textwrap.fill(about, 80)}"
