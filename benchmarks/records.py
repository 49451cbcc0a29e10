"""Reading the records of training runs, which training_time.py and accuracy.py write."""

import json
import statistics
from typing import Any

from measuring import RESULTS


def runs(experiment: str, folder: str = "*") -> list[dict[str, Any]]:
    """An experiment that was also timed has records in two folders. By default accuracy's count."""
    files = sorted(RESULTS.glob(f"{folder}/{experiment}-seed*.json"))
    return [json.loads(file.read_bytes()) for file in files if file.parent == files[0].parent]


def percent(experiment: str, key: str = "test_accuracy", folder: str = "*") -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = [100 * run[key] for run in runs(experiment, folder)]
    spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.2f}{spread}"


def mean(experiment: str, key: str, folder: str = "*") -> float:
    return statistics.mean(run[key] for run in runs(experiment, folder))


def flags(experiment: str) -> str:
    return f"`{given}`" if (given := runs(experiment)[0]["flags"]) else "(the default)"


def without_interval(cell: str | None) -> str | None:
    """Return the estimate alone from a stored cell such as "0.42 (0.40 to 0.45)"."""
    return cell and cell.partition(" (")[0]
