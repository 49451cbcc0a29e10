"""A whole `eva-gym train` command: its time and memory, and what its run is worth (Linux)."""

import json
import os
import resource
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import eva_agents
import eva_gym
from eva_agents.core.flops import flops_by_glimpse
from eva_agents.runs.environment import environment_of

ROOT = Path(__file__).parents[1]


def start(code: Path, arguments: list[str], cores: int, **how: Any) -> psutil.Popen:
    """Python, with the packages of the checkout `code`, on the first `cores` cores."""
    variables = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{code / 'agents'}"}
    variables.pop("OMP_NUM_THREADS", None)
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "--cpu-list", allowed, sys.executable, *arguments]
    return psutil.Popen(command, env=variables, **how)


def trained(code: Path, command: list[str], seed: int, cores: int, folder: Path) -> dict[str, Any]:
    """The run's result, beside its wall time and its peak memory."""
    peak, started, used = 0, time.perf_counter(), _processor_seconds()
    process = start(code, [*command, "--seed", str(seed), "--run-dir", str(folder)], cores)
    while process.poll() is None:
        peak = max(peak, _resident_bytes(process))
        time.sleep(0.25)
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"Training failed. Delete {folder} before trying again.")
    result = json.loads((folder / "result.json").read_bytes())
    del result["format"]
    return {
        "seed": seed,
        "cores": cores,
        **result,
        "wall_seconds": seconds,
        "processor_seconds": _processor_seconds() - used,
        "peak_memory_bytes": peak,
    }


def controls_of(folder: Path) -> dict[str, Any]:
    agent = eva_agents.load(folder)
    test, validation = (environment_of(folder, agent, split) for split in ("test", "val"))
    return eva_gym.controls(agent, test, validation=validation)


def sampled_search(folder: Path) -> list[dict[str, Any]]:
    """The test results of a search, had the agent sampled its fixations."""
    agent = eva_agents.load(folder)
    envs = environment_of(folder, agent, "test")
    rollouts = eva_gym.evaluate(agent, envs, deterministic=False)
    return eva_gym.search_results(rollouts, envs.unwrapped.task.source)


def by_glimpse(folder: Path) -> dict[str, list[float]]:
    """Test accuracy and FLOPs, had the episodes ended after each glimpse."""
    agent = eva_agents.load(folder)
    test = eva_gym.evaluate(agent, environment_of(folder, agent, "test"))
    found = {"accuracy": test.accuracy_by_glimpse.tolist(), "flops": flops_by_glimpse(agent)}
    if test.has_object.any():
        right = test.predictions_by_glimpse == test.labels[:, None]
        found["with_object"] = right[test.has_object].mean(axis=0).tolist()
    return found


def other_thresholds(folder: Path) -> dict[str, float]:
    """A Signs run's test accuracy, had it been more or less ready to see a limit."""
    agent = eva_agents.load(folder)
    test, validation = (
        eva_gym.evaluate(agent, environment_of(folder, agent, split)) for split in ("test", "val")
    )

    def right(rollouts: eva_gym.Rollouts, weight: float) -> np.ndarray:
        scores = rollouts.scores[:, -1] * np.where(np.equal(rollouts.classes, "none"), weight, 1)
        return scores.argmax(axis=1) == rollouts.labels

    best = max(np.geomspace(1e-3, 1e3, 121), key=lambda weight: right(validation, weight).mean())
    return {
        "chosen_on_validation": right(test, best).mean(),
        "never_none": right(test, 0)[test.has_object].mean(),
    }


def _processor_seconds() -> float:
    """Of the commands that have ended. Other work on the machine hardly changes it."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _resident_bytes(process: psutil.Popen) -> int:
    """With its children's. Pages that they share count for each, so this is an upper bound."""
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(True)])
    except psutil.NoSuchProcess:
        return 0
