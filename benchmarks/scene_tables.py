"""The tables of docs/scene-search.md."""

import json
from typing import Any

from measuring import RESULTS
from records import without_interval

Rows = list[dict[str, Any]]


def _result() -> dict[str, Any]:
    return json.loads((RESULTS / "scene-search.json").read_bytes())


def scene_finding() -> Rows:
    shares = {
        "within_1": "Found in one saccade, %",
        "within_4": "Found within four, %",
        "stops": "Stops on the target, %",
    }
    return [
        {"Searcher": row["searcher"], "Targets": row["targets"]}
        | {title: f"{100 * row[key]:.1f}" if key in row else None for key, title in shares.items()}
        for row in _result()["finding"]
    ]


def scene_scores() -> Rows:
    plain = ("AUC", "MultiMatch", "Sequence score", "Saccade, pixels")
    return [
        {"Searcher": row["Searcher"]}
        | {title: without_interval(row[title]) for title in plain}
        | {"Rank correlation": row["Rank correlation"]}
        for row in _result()["scores"]
        if row["Searcher"] not in ("random", "straight to the target")
    ]


TABLES = (scene_finding, scene_scores)
