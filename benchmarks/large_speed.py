"""Time the Signs runs of large_pictures.py, from decoded pixels to the answer, on one idle core."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import tyro
from measuring import save, seconds_for

import eva_agents
from eva_agents.runs.environment import environment_of
from eva_gym.evaluation.evaluate import evaluate_unlabelled

PICTURES = 32


def main(runs: Path) -> None:
    """Keep the milliseconds a picture in benchmarks/results/large/times.json.

    Args:
        runs: the run folders of large_pictures.py.
    """
    torch.set_num_threads(1)
    times = {}
    for variant in ("labels", "downscaled", "whole"):
        agent = eva_agents.load(run := runs / f"signs-{variant}-seed0")
        pictures = environment_of(run, agent, "test").task.source[np.arange(PICTURES)]
        times[variant] = (
            1000 * seconds_for(partial(evaluate_unlabelled, agent, pictures)) / PICTURES
        )
    save("large/times", {"milliseconds": times})
    print(times)


if __name__ == "__main__":
    tyro.cli(main)
