"""EVA's gate and variance control on cluttered MNIST, where looking pays: one run.

The networks have the equations and widths of table1.py's, but a context of 128 and σ from 0.1 to
0.3. REINFORCE trains them from the final reward: seven epochs of four glimpses, and one of eight.
"""

import os
from pathlib import Path

import numpy as np
import tyro
from commands import ROOT, trained
from measuring import save
from table1 import signals

import eva_agents
import eva_gym
from eva_agents.runs.environment import environment_of
from eva_gym.basics.arrays import derangement
from eva_gym.basics.checks import one_of

KINDS = ("eva", "eva-no-gate", "eva-no-variance", "eva-cnn-only")
FLAGS = ("--env", "EvaClutteredMNIST-v0", "--preset", "narrow")


def main(kind: str, /, runs: Path, seed: int = 0) -> None:
    """Train one of the four agents, and keep its result in benchmarks/results/mechanisms."""
    folder = runs / f"{one_of('kind', kind, KINDS)}-cluttered-seed{seed}"
    command = ["-m", "eva_agents", "train", kind, *FLAGS]
    record = trained(ROOT, command, seed, len(os.sched_getaffinity(0)), folder)
    agent = eva_agents.load(folder)
    envs = environment_of(folder, agent, "test")
    own = eva_gym.evaluate(agent, envs, deterministic=False, traces=True)
    others = own.fixations[derangement(len(own.labels), np.random.default_rng(0))]
    record |= {
        "signals": signals(own),
        "greedy_accuracy": eva_gym.evaluate(agent, envs).accuracy,
        "swapped_accuracy": eva_gym.evaluate(agent, envs, fixations=others).accuracy,
    }
    save(f"mechanisms/{kind}-seed{seed}", record)


if __name__ == "__main__":
    tyro.cli(main)
