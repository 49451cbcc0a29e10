"""The scores of search as tables, and as a figure of the targets found."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym.basics.figures import COLOURS, figure, short
from eva_gym.basics.tables import as_csv, escaped, interval_columns, interval_text, markdown
from eva_gym.gaze.search.limited_eye import LimitedEye
from eva_gym.gaze.search.scoring import PEOPLE, SearchScores

# Each measure's heading, and its decimal places.
HEADINGS = {
    "auc": ("AUC", 3),
    "multimatch": ("MultiMatch", 3),
    "sequence_score": ("Sequence score", 3),
    "rank_correlation": ("Rank correlation", 2),
    "efficiency": ("Efficiency", 2),
    "amplitude": ("Saccade, pixels", 0),
}
TABULATED = (1, 2, 4, 8)  # saccade counts in the table, besides the maximum


def score_rows(scores: SearchScores) -> list[dict[str, Any]]:
    return [
        {"Searcher": row}
        | {
            heading: interval_text(scores.interval(row, name), places)
            for name, (heading, places) in HEADINGS.items()
        }
        for row in scores.samples
    ]


def found_rows(scores: SearchScores) -> list[dict[str, Any]]:
    most = len(scores.curves[PEOPLE]) - 1
    counts = [*(count for count in TABULATED if count < most), most]
    return [
        {"Found within this many saccades, %": row}
        | {str(n): None if np.isnan(curve[n]) else f"{100 * curve[n]:.0f}" for n in counts}
        for row, curve in scores.curves.items()
    ]


def weight_rows(eyes: Sequence[LimitedEye]) -> list[dict[str, Any]]:
    weights = [eye.weights for eye in eyes]
    return [
        {"Term": name} | {f"Fitted on half {n}": f"{x[name]:.2f}" for n, x in enumerate(weights, 1)}
        for name in weights[0]
    ]


def to_markdown(scores: SearchScores) -> str:
    method = (
        f"Search in {scores.trials:,} trials. In brackets are 95% bootstrap intervals over trials. "
        "An AUC is better the nearer it is to people's. People's rank correlation is that of one "
        "half of them with the other."
    )
    tables = [markdown(rows(scores)) for rows in (score_rows, found_rows)]
    return "\n\n".join([*tables, " ".join([method, *map(escaped, scores.notes)])])


def csv_tables(scores: SearchScores, eyes: Mapping[str, Sequence[LimitedEye]]) -> dict[str, str]:
    """Return each file's text, by its name."""
    table: list[dict[str, Any]] = [{"scanpaths": row} for row in scores.samples]
    for line, (row, samples) in zip(table, scores.samples.items(), strict=True):
        for name in samples:
            line |= interval_columns(name, scores.interval(row, name))
    found = [
        {"scanpaths": row, "saccades": count, "found": None if np.isnan(share) else share}
        for row, curve in scores.curves.items()
        for count, share in enumerate(curve.tolist())
    ]
    weights = [
        {"scanpaths": row, "fitted_on_half": half, "term": name, "weight": weight}
        for row, both in eyes.items()
        for half, eye in enumerate(both, 1)
        for name, weight in eye.weights.items()
    ]
    tables = {"table.csv": table, "found.csv": found, "limited-eye.csv": weights}
    return {name: as_csv(rows) for name, rows in tables.items() if rows}


def found_figure(scores: SearchScores) -> Figure:
    colours = COLOURS[:-1]  # Black is for people.
    with figure(9.5, 4.4) as sheet:
        axes, curves = sheet.subplots(), dict(scores.curves)
        lines = axes.plot(100 * curves.pop(PEOPLE), "o-", color="black", linewidth=2.5, zorder=3)
        for number, curve in enumerate(curves.values()):
            style = ("-", "--", ":")[number // len(colours) % 3]
            lines += axes.plot(100 * curve, style, color=colours[number % len(colours)])
        axes.set(xlabel="Saccades", ylabel="Targets found, %", ylim=(-2, 102))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        names = [f" {short(name, 48)}" for name in (PEOPLE, *curves)]
        sheet.legend(lines, names, loc="outside right upper")
        return sheet
