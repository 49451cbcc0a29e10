"""What the benchmarks share: timing, and their result files."""

import json
import platform
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnxruntime
import torch

from eva_gym.basics.tables import markdown

RESULTS = Path(__file__).parent / "results"
PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
FORMAT_VERSION = 1


def seconds_for(call: Callable[[], object], at_least: float = 2, warm: bool = False) -> float:
    """Return the median time of a call. Unless it is `warm`, the first call is not counted."""
    if not warm:
        call()
    times: list[float] = []
    while sum(times) < at_least or len(times) < 3:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def matrix_multiply_rate(seconds: float = 2) -> float:
    """FLOPs a second in a 1024³ product on torch's threads, by the quicker of its kernels."""
    matrix = torch.randn(1024, 1024)
    forms = [matrix, matrix.to_mkldnn()] if torch.backends.mkldnn.is_available() else [matrix]
    products = (partial(torch.nn.functional.linear, each, matrix) for each in forms)
    return 2 * 1024**3 / min(seconds_for(product, seconds / 2) for product in products)


def session_of(path: Path) -> Any:
    """Open an ONNX file on as many threads as torch uses, so that their times compare."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(path, options)


def machine() -> dict[str, Any]:
    return {
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        **{name: version(name) for name in ("torch", "numpy", "pillow")},
    }


def save(name: str, record: dict[str, Any]) -> None:
    path = RESULTS / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": FORMAT_VERSION, **machine(), **record}, indent=2)
    path.write_text(f"{text}\n", encoding="utf-8")


def report(name: str, rows: list[dict[str, Any]]) -> None:
    """Print a benchmark's table, and keep it for the docs."""
    save(name, {"rows": rows})
    print(markdown(rows))
