"""How an agent's behaviour changes with one option of its eye."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym import Rollouts, stop_early
from eva_gym.basics.figures import BLUE, figure, panels
from eva_gym.basics.tables import Estimate, as_csv, interval_columns, interval_text, markdown
from eva_gym.evaluation.statistics import mean_interval, share_interval

Sweep = Mapping[float, Mapping[str, Estimate]]
# Each measure's heading, and the factor that gives its unit.
MEASURES = {
    "accuracy": ("Accuracy, %", 100),
    "glimpses": ("Glimpses taken", 1),
    "glimpses_to_threshold": ("Glimpses to the threshold", 1),
    "timeouts": ("Timeouts, %", 100),
    "saccade": ("Saccade, pixels", 1),
}


def behaviour(rollouts: Rollouts, threshold: float | None) -> dict[str, Estimate]:
    """Summarise the rollouts with 95% intervals. For a search, `threshold` is None."""
    lengths = rollouts.lengths
    found = {"accuracy": _share(rollouts.right), "glimpses": _mean(lengths)}
    if threshold is not None:
        stopped = stop_early(rollouts, threshold)
        found["glimpses_to_threshold"] = _mean(stopped.glimpses[~stopped.timed_out])
        found["timeouts"] = _share(stopped.timed_out)
    steps = np.diff(rollouts.fixations, axis=1) * rollouts.image_sizes[:, None, ::-1] / 2
    travelled, moved = np.nansum(np.linalg.norm(steps, axis=2), axis=1), lengths > 1
    return found | {"saccade": _mean(travelled[moved] / (lengths[moved] - 1))}


def to_markdown(option: str, found: Sweep) -> str:
    rows: list[dict[str, Any]] = []
    for value, row in found.items():
        cells = {MEASURES[k][0]: interval_text(x, unit=MEASURES[k][1]) for k, x in row.items()}
        rows.append({option: f"{value:g}", **cells})
    return markdown(rows)


def to_csv(option: str, found: Sweep) -> str:
    rows: list[dict[str, Any]] = [{option: value} for value in found]
    for cells, row in zip(rows, found.values(), strict=True):
        for name, estimate in row.items():
            cells |= interval_columns(name, estimate)
    return as_csv(rows)


def curves(option: str, found: Sweep) -> Figure:
    names = list(next(iter(found.values())))
    with figure(2.6 * len(names), 3) as sheet:
        for axes, name in zip(panels(sheet, len(names), len(names)), names, strict=True):
            heading, unit = MEASURES[name]
            mean, low, high = unit * np.transpose([row[name] for row in found.values()])
            axes.plot(list(found), mean, "o-", color=BLUE, markersize=4)
            axes.fill_between(list(found), low, high, color=BLUE, alpha=0.2, linewidth=0)
            axes.update_datalim([(value, 0) for value in found])
            axes.autoscale()
            axes.set(xlabel=option, ylabel=heading)
        return sheet


def _share(true: np.ndarray) -> Estimate:
    low, high = share_interval(true)
    return float(true.mean()), low, high


def _mean(values: np.ndarray) -> Estimate:
    if len(values) < 2:
        return math.nan, math.nan, math.nan
    low, high = mean_interval(values)
    return float(values.mean()), low, high
