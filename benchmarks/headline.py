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
            "[All road scenes, from labels alone, by `eva-glance`](docs/large-pictures.md#results)",
            _accuracy("signs-labels"),
            f"{_accuracy('signs-downscaled')}: its backbone on a downscaled picture",
            f"{blind:.1%} on another scene's scanpath",
        ),
        (
            "[Speed limits read in road scenes, taught by boxes](docs/looking.md#results)",
            _limits_read("signs"),
            f"{_limits_read('detector-200')}: a lightly tuned whole-image CNN of equal FLOPs",
            f"{swapped:.0%} with another scene's glimpses",
        ),
        (
            "[Targets found in search displays](docs/search.md#results)",
            f"{_accuracy('search')} in {mean('search', 'mean_glimpses') - 1:.2f} saccades",
            f"100% in {ideal:.2f}: the ideal searcher",
            f"{misled:.1%} on another display's scanpath",
        ),
        (
            "[Cluttered MNIST](docs/results.md#mnist)",
            _accuracy("cluttered"),
            "96.0%: the published RAM",
            f"{_accuracy('cluttered-grid')} on a fixed grid",
        ),
        (
            "[CIFAR-10 in 12 glimpses](docs/results.md#accuracy)",
            _accuracy("default"),
            "79.8%: the published EVA",
            f"{_accuracy('grid')} on a fixed grid",
        ),
        (
            "[Likeness to human gaze, as NSS on OSIE](docs/human-likeness.md)",
            nss["eva-photo"],
            f"{nss['human']}: other people",
            f"{nss['eva-photo, swapped']} with another picture's scanpaths",
        ),
    ]
    return [
        dict(zip(("Task", "Ours", "Its peer", "The control"), row, strict=True)) for row in rows
    ]
