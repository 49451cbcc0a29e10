"""Does an agent that is trained with a scotoma learn to look beside its target?"""

from pathlib import Path
from typing import Any

import numpy as np
import tyro
from measuring import report
from scipy import ndimage

import eva_agents
import eva_gym
from eva_gym.registration import make_held_out

ENV, RADIUS, SEEDS = "EvaTranslatedMNIST-v0", 6, (0, 1, 2)
SETTLED = slice(3, None)  # the first glimpses go to finding the digit


def measures(agent: Any, centroids: np.ndarray) -> list[float]:
    """Accuracy, and the fixations' distance and mean offset from the ink's centroid."""
    seen = eva_gym.evaluate(agent, ENV)
    offsets = (seen.fixations[:, SETTLED] + 1) / 2 * seen.image_size - centroids[:, None]
    distances = np.linalg.norm(offsets, axis=2)
    shift = float(np.linalg.norm(offsets.mean(axis=(0, 1))))
    return [100 * seen.accuracy, distances.mean(), 100 * np.mean(distances > RADIUS), shift]


def main(runs: Path) -> None:
    """Train what is missing in `runs`, and keep the table."""
    source = make_held_out(ENV, 1, {}).task.source
    images = source[np.arange(len(source))][..., 0]
    centroids = np.array([ndimage.center_of_mass(image)[::-1] for image in images]) + 0.5

    def trained(scotoma: int, seed: int) -> Any:
        how: Any = {"run_dir": runs / f"scotoma{scotoma}-seed{seed}", "resume": True, "seed": seed}
        return eva_agents.train("eva", ENV, scotoma=scotoma, **how).agent

    healthy = [trained(0, seed) for seed in SEEDS]
    groups = {
        "healthy": healthy,
        "given the scotoma after training": [each.with_eye(scotoma=RADIUS) for each in healthy],
        "trained with the scotoma": [trained(RADIUS, seed) for seed in SEEDS],
    }
    titles = (
        "Accuracy, %",
        "Distance, pixels",
        f"Over {RADIUS} pixels away, %",
        "Mean offset, pixels",
    )
    rows = []
    for name, agents in groups.items():
        columns = np.transpose([measures(agent, centroids) for agent in agents])
        cells = (", ".join(f"{value:.1f}" for value in column) for column in columns)
        rows.append({"Agent": name} | dict(zip(titles, cells, strict=True)))
    report("scotoma", rows)


if __name__ == "__main__":
    tyro.cli(main)
