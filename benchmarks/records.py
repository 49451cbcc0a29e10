"""Read the records of training runs, which accuracy.py and the other benchmarks write."""

import json
import statistics
from typing import Any

from measuring import RESULTS


def runs(experiment: str) -> list[dict[str, Any]]:
    """Return an experiment's record for each seed."""
    files = sorted(RESULTS.glob(f"*/{experiment}-seed*.json"))
    return [json.loads(file.read_bytes()) for file in files]


def percent(experiment: str, key: str = "test_accuracy") -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = [100 * run[key] for run in runs(experiment)]
    spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.2f}{spread}"


def mean(experiment: str, key: str) -> float:
    return statistics.mean(run[key] for run in runs(experiment))


def without_interval(cell: str | None) -> str | None:
    """Return the estimate alone from a stored cell such as "0.42 (0.40 to 0.45)"."""
    return cell and cell.partition(" (")[0]
