"""The tables of docs/speed.md, from what speed.py measured under this checkout."""

import json
from typing import Any

from measuring import RESULTS

Rows = list[dict[str, Any]]
SLOW = 2  # seconds. The manual lists only the analyses that take longer.


def _cases() -> Rows:
    return json.loads((RESULTS / "speed.json").read_bytes())["cases"]


def _named(case: dict[str, Any]) -> str:
    name, _, detail = case["what"].partition(", ")
    name = name if name == "ONNX Runtime" else f"`{name}`"
    return f"{name}, {detail}" if detail else name


def commands() -> Rows:
    return [
        {
            "`eva-gym`": _named(case),
            "Input": case["input"],
            "Seconds": case["seconds"],
        }
        for case in _cases()
        if isinstance(case["run"], str)
    ]


def functions() -> Rows:
    return [
        {
            "Call": _named(case),
            "Input": case["input"],
            "Milliseconds": 1000 * case["seconds"],
            "Its arithmetic alone": 1000 * case["floors"]["arithmetic"] or None,
        }
        for case in _cases()
        if not isinstance(case["run"], str) and not case["floors"]["decoding"]
    ]


def photographs() -> Rows:
    return [
        {
            "Agent": f"`{case['run'][1]}`",
            "JPEG files": case["input"].replace(" files", ""),
            "Seconds": case["seconds"],
            "Decoding alone": case["floors"]["decoding"],
            "Arithmetic alone": case["floors"]["arithmetic"],
            "Peak memory, GB": f"{case['memory'] / 1e9:.1f}",
        }
        for case in _cases()
        if case["floors"].get("decoding")
    ]


def analyses() -> Rows:
    functions = json.loads((RESULTS / "analyses.json").read_bytes())["functions"]
    return [
        {
            "Function": f"`{each['function'].partition('.')[2]}`",
            "Small, seconds": each["small"]["seconds"],
            "Large, seconds": each["large"]["seconds"],
        }
        for each in functions
        if each["large"]["seconds"] > SLOW
    ]


TABLES = (commands, functions, photographs, analyses)
