"""The tables of docs/scene-search.md."""

import json
from typing import Any

from measuring import RESULTS

Rows = list[dict[str, Any]]
# From Results/Interiors_dataset/Metrics.json of ViSioNS (Travi et al., 2022).
PUBLISHED = {
    ("people", "auc"): ("People: AUC over every saccade", None),
    ("people", "auc_as_published"): ("People: AUC over the four limits", "0.42"),
    ("people", "multimatch"): ("People: MultiMatch", "0.852"),
    ("people", "multimatch_shape"): ("its shape", "0.925"),
    ("people", "multimatch_direction"): ("its direction", "0.730"),
    ("people", "multimatch_length"): ("its length", "0.916"),
    ("people", "multimatch_position"): ("its position", "0.838"),
    ("nnibs", "multimatch"): ("nnIBS: MultiMatch", "0.842"),
    ("nnibs", "auc"): ("nnIBS: AUC", "0.451"),
}


def _result() -> dict[str, Any]:
    return json.loads((RESULTS / "scene-search.json").read_bytes())


def scene_finding() -> Rows:
    shares = {
        "within_1": "Found in one saccade, %",
        "within_4": "Found within four, %",
        "stops_within_4": "Stops on it within four, %",
        "stops": "Stops on it within twelve, %",
    }
    return [
        {"Searcher": row["searcher"], "Targets": row["targets"], "Searches": row["searches"]}
        | {title: f"{100 * row[key]:.1f}" if key in row else None for key, title in shares.items()}
        for row in _result()["finding"]
    ]


def scene_costs() -> Rows:
    row = next(x for x in _result()["finding"] if x["targets"] == "changed" and "flops" in x)
    titles = {
        "whole_flops": "Its network on the whole room at full size",
        "most_flops": "A search of twelve saccades",
        "flops": f"The mean search for a changed target, of {row['saccades']:.2f} saccades",
    }
    return [
        {"Work": title, "GFLOP": row[key] / 1e9, "%": 100 * row[key] / row["whole_flops"]}
        for key, title in titles.items()
    ]


def scene_published() -> Rows:
    return [
        {"Score": title, "Here": f"{_result()[who][key]:.3f}", "Published": published}
        for (who, key), (title, published) in PUBLISHED.items()
    ]


def scene_scores() -> Rows:
    return _result()["scores"]


def scene_halves() -> Rows:
    return _result()["halves"]


def scene_weights() -> Rows:
    return _result()["weights"]


TABLES = (scene_finding, scene_costs, scene_published, scene_scores, scene_halves, scene_weights)
