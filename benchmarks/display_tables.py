"""The table of docs/search.md, from the records of accuracy.py. Run it to draw that page's plot."""

from typing import Any

import numpy as np
from measuring import PICTURES
from records import mean, runs

from eva_agents.analysis.search import search_figure
from eva_gym.basics.figures import rendered

Rows = list[dict[str, Any]]
ENTRIES = {
    "search": "EVA",
    "search-gaussian": "EVA, Gaussian policy",
    "search-ram": "RAM",
    "search-ppo": "PPO",
}


def _over_seeds(experiment: str) -> Rows:
    """Return the rows of `search_results`, with each measure averaged over the seeds."""
    return [
        {
            k: np.mean([x[k] for x in alike]) if isinstance(v, float) else v
            for k, v in alike[0].items()
        }
        for alike in zip(*(run["search"] for run in runs(experiment)), strict=True)
    ]


def _scores(rows: Rows, prefix: str = "") -> dict[str, str]:
    """Return the share found in each condition, and the mean ratio of saccades to the ideal."""
    scores = {}
    for condition in dict.fromkeys(row["condition"] for row in rows):
        found = [row[f"{prefix}found"] for row in rows if row["condition"] == condition]
        scores[f"Found in {condition}, %"] = f"{100 * np.mean(found):.1f}"
    ratios = [row[f"{prefix}saccades"] / row["ideal_saccades"] for row in rows]
    return scores | {"Saccades / ideal": f"{np.mean(ratios):.2f}"}


def search_leaderboard() -> Rows:
    rows: Rows = [
        {
            "Agent": label,
            **_scores(_over_seeds(name)),
            "Training minutes": mean(name, "processor_seconds") / 60,
        }
        for name, label in ENTRIES.items()
    ]
    random = {"Agent": "`RandomSearcher`"} | _scores(_over_seeds("search"), "random_")
    return [*rows, dict.fromkeys(rows[0]) | random]


TABLES = (search_leaderboard,)

if __name__ == "__main__":
    (PICTURES / "search.png").write_bytes(rendered(search_figure(_over_seeds("search"))))
