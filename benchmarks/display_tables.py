"""The tables on the search displays, from the records of accuracy.py. Run it to draw their plot."""

from typing import Any

import numpy as np
from measuring import PICTURES
from records import mean, runs, seeds

from eva_agents.analysis.search import search_figure, search_rows
from eva_gym.basics.figures import rendered

Rows = list[dict[str, Any]]
ENTRIES = {
    "search": "EVA with its map",
    "search-gaussian": "EVA with the paper's Gaussian",
    "search-ram": "RAM",
    "search-ppo": "Stable-Baselines3's PPO",
}


def _over_seeds(experiment: str, key: str = "search") -> Rows:
    """Return the rows of `search_results`, with each measure averaged over the seeds."""
    return [
        {
            k: np.mean([x[k] for x in alike]) if isinstance(v, float) else v
            for k, v in alike[0].items()
        }
        for alike in zip(*(run[key] for run in runs(experiment)), strict=True)
    ]


def search_by_agent() -> Rows:
    """Return each agent's share of targets found and its saccades, in each condition."""
    found = {label: _over_seeds(name) for name, label in ENTRIES.items() if runs(name)}
    return [
        {"Condition": first["condition"], "Items": first["items"]}
        | {"Ideal": f"{first['ideal_saccades']:.1f}"}
        | {
            label: f"{rows[number]['saccades']:.2f} ({rows[number]['found']:.1%})"
            for label, rows in found.items()
        }
        for number, first in enumerate(_over_seeds("search"))
    ]


def _distances(rows: Rows, prefix: str = "") -> dict[str, Any]:
    ratios = [row[f"{prefix}saccades"] / row["ideal_saccades"] for row in rows]
    found = [100 * row[f"{prefix}found"] for row in rows]
    return {
        "Found, %": f"{np.mean(found):.1f} ({min(found):.1f})",
        "Saccades over the ideal's": f"{np.mean(ratios):.2f} ({max(ratios):.2f})",
    }


def search_leaderboard() -> Rows:
    rows = []
    for name, label in ENTRIES.items():
        for key, way in {"search": "", "sampled_search": ", sampling"}.items():
            if runs(name) and key in (first := runs(name)[0]):
                rows.append(
                    {
                        "Agent": label + way,
                        "`eva-gym train`": f"`{first['agent']} {first['flags']}`",
                    }
                    | _distances(_over_seeds(name, key))
                    | {
                        "Seeds": seeds(name),
                        "Processor minutes": mean(name, "processor_seconds") / 60,
                    }
                )
    random = {"Agent": "`RandomSearcher`"} | _distances(_over_seeds("search"), "random_")
    return [*rows, dict.fromkeys(rows[0]) | random]


def search_absent() -> Rows:
    rows = [row for row in _over_seeds("search-absent") if row["items"] == 16]
    return search_rows([{k: x for k, x in row.items() if "random" not in k} for row in rows])


TABLES = (search_by_agent, search_leaderboard, search_absent)

if __name__ == "__main__":
    (PICTURES / "search.png").write_bytes(rendered(search_figure(_over_seeds("search"))))
