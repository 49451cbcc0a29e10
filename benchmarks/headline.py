"""The README's table: each result beside its peer, and beside the control that might match it."""

import csv
import statistics
from typing import Any

from measuring import RESULTS
from records import mean, runs


def _accuracy(experiment: str) -> str:
    return f"{mean(experiment, 'test_accuracy'):.1%}"


def _limits_read(experiment: str) -> str:
    return f"{statistics.mean(run['with_object']['accuracy'] for run in runs(experiment)):.0%}"


def headline() -> list[dict[str, Any]]:
    lines = (RESULTS / "osie/table.csv").read_text("utf-8").splitlines()
    nss = {row["scanpaths"]: f"{float(row['nss']):.2f}" for row in csv.DictReader(lines)}
    swapped = statistics.mean(
        run["controls"]["swapped"]["with_object"]["accuracy"] for run in runs("signs")
    )
    blind = statistics.mean(run["looking"]["swapped"]["accuracy"] for run in runs("signs-labels"))
    ideal = statistics.mean(row["ideal_saccades"] for row in runs("search")[0]["search"])
    misled = statistics.mean(run["controls"]["swapped"]["accuracy"] for run in runs("search"))
    rows = [
        (
            "[Speed limits in all road scenes](docs/large-pictures.md#results)",
            "`eva-glance`, from labels alone",
            _accuracy("signs-labels"),
            f"{_accuracy('signs-downscaled')} for its backbone on a shrunk picture",
            f"{blind:.1%} on another scene's path",
        ),
        (
            "[Speed limits in scenes that have one](docs/looking.md#results)",
            "`eva`, taught by boxes",
            _limits_read("signs"),
            f"{_limits_read('detector-200')} for a lightly tuned whole-image network of equal cost",
            f"{swapped:.0%} on another scene's path",
        ),
        (
            "[Visual search](docs/search.md#results)",
            "`eva`",
            f"{_accuracy('search')} in {mean('search', 'mean_glimpses') - 1:.2f} moves",
            f"100% in {ideal:.2f} for the ideal searcher",
            f"{misled:.1%} on another display's path",
        ),
        (
            "[Cluttered MNIST](docs/results.md#mnist)",
            "`eva`",
            _accuracy("cluttered"),
            "96.0% published by Mnih et al. (2014)",
            f"{_accuracy('cluttered-grid')} on a fixed grid",
        ),
        (
            "[CIFAR-10](docs/results.md#accuracy)",
            "`eva`",
            _accuracy("default"),
            "79.8% published for EVA",
            f"{_accuracy('grid')} on a fixed grid",
        ),
        (
            "[CIFAR-10](docs/results.md#accuracy)",
            "the shipped `eva-cifar10`, which is larger and trained longer",
            _accuracy("long"),
            "79.8% published for EVA",
            None,
        ),
        (
            "[Likeness to human gaze](docs/human-likeness.md), as normalised scanpath saliency",
            "the shipped `eva-photo`",
            nss["eva-photo"],
            f"{nss['human']} for other people",
            f"{nss['eva-photo, swapped']} on another picture's path",
        ),
    ]
    columns = "Task", "Agent", "Result", "Compared with", "Control"
    return [dict(zip(columns, row, strict=True)) for row in rows]
