"""Reading the records of training runs, which speed.py and accuracy.py write."""

import json
import statistics
from typing import Any

from measuring import RESULTS


def runs(experiment: str) -> list[dict[str, Any]]:
    files = sorted(RESULTS.glob(f"*/{experiment}-seed*.json"))
    return [json.loads(file.read_bytes()) for file in files]


def percent(experiment: str, key: str = "test_accuracy") -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = [100 * run[key] for run in runs(experiment)]
    spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.2f}{spread}"


def mean(experiment: str, key: str) -> float:
    return statistics.mean(run[key] for run in runs(experiment))


def seeds(experiment: str) -> str:
    return ", ".join(str(run["seed"]) for run in runs(experiment))


def flags(experiment: str) -> str:
    return f"`{given}`" if (given := runs(experiment)[0]["flags"]) else "(the default)"
