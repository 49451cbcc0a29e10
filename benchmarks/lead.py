"""Is the policy's lead over its controls at four glimpses more than noise?"""

from pathlib import Path

import numpy as np
import tyro
from measuring import report
from scipy import stats

import eva_agents
import eva_gym

SEEDS, STARTS = (1, 2), 5


def shares_right(run: Path) -> np.ndarray:
    """For each test image, over several random starts."""
    agent = eva_agents.load(run)
    tries = [eva_gym.evaluate(agent, "EvaCIFAR10-v0", seed=start) for start in range(STARTS)]
    return np.mean([each.predictions == each.labels for each in tries], axis=0)


def main(runs: Path) -> None:
    """`runs` has the folders of accuracy.py's experiments four, four-grid and four-random."""
    rows = []
    for seed in SEEDS:
        learned, row = shares_right(runs / f"four-seed{seed}"), {"Seed": str(seed)}
        for control in ("grid", "random"):
            other = shares_right(runs / f"four-{control}-seed{seed}")
            low, high = stats.ttest_rel(100 * learned, 100 * other).confidence_interval()
            row[f"Lead over {control}, points"] = (
                f"{(low + high) / 2:.2f} ({low:.2f} to {high:.2f})"
            )
        rows.append(row)
    report("lead", rows)


if __name__ == "__main__":
    tyro.cli(main)
