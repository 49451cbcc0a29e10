"""Time the functions that analyse rollouts and gaze, and print JSON. speed.py runs this file.

The size of the input is the name of a folder of speed_inputs.py. Under the release, the functions
that it lacks are skipped.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from measuring import seconds_for

import eva_agents
import eva_gym
from eva_agents import analysis
from eva_agents.runs.loading import read_curves
from eva_gym import gaze

Calls = Iterator[tuple[Any, ...]]  # a function's name, and its arguments
SIZES = {"few": (32, 12), "many": (2000, 100)}  # images, and the fixations of a single scanpath
REPEATED_FOR = 0.2  # seconds


def of_rollouts(images: int) -> Calls:
    yield "preset", "eva"
    agent, envs = eva_agents.load("eva-cifar10"), gym.make_vec("EvaCIFAR10-v0", 500, split="val")
    own = eva_gym.evaluate(agent, envs, indices=np.arange(images), traces=True)
    yield "stop_early", own, 0.9
    yield "choose_threshold", own
    yield "divergent", [own, eva_gym.evaluate(agent, envs, indices=own.indices, seed=1)]
    for name in ("calibration", "confusion", "failures", "reaction_times", "revisions"):
        yield name, own
    yield "trajectories", own, "upper"
    yield "perturbations", agent, envs, own
    yield "sensitivity", agent, envs, own
    pictures = envs.unwrapped.task.source[np.arange(2 + images // 500)]  # type: ignore[attr-defined]
    yield "density", agent, pictures[0], images

    for name in ("accuracy_figure", "reaction_times_figure", "signals_figure"):
        yield name, own
    few = eva_gym.evaluate(agent, envs, indices=np.arange(32))
    yield "calibration_figure", analysis.calibration(own)
    yield "confusion_figure", analysis.confusion(own), own.classes
    yield "controls_figure", eva_gym.controls(agent, envs, validation=envs, indices=few.indices)
    yield "density_figure", pictures, {"agent": [analysis.density(agent, x) for x in pictures]}
    yield "learning_figure", read_curves("eva-cifar10")
    yield "perturbations_figure", analysis.perturbations(agent, envs, few)
    yield "sensitivity_figure", analysis.sensitivity(agent, envs, few)
    yield "trajectories_figure", {"upper": analysis.trajectories(own, "upper")}
    stories = [analysis.Story.of(own, n, x, agent.spec.retina, "") for n, x in enumerate(pictures)]
    yield "stories_figure", stories
    yield "stories_animation", stories


def of_scanpaths(fixations: int) -> Calls:
    first, second = np.random.default_rng(0).uniform(0, 224, (2, fixations, 2))
    for name in ("dtw", "scanmatch", "multimatch"):
        yield name, first, second
    for name in ("clusters", "fixation_map", "movement"):
        yield name, first
    for name in ("auc", "nss"):
        yield name, gaze.fixation_map(first), second
    yield "sequence_score", first, second, gaze.clusters(first)


def of_recordings(folder: Path) -> Calls:
    agent, file = eva_agents.load("eva-cifar10"), folder.with_suffix(".csv")
    people = gaze.read_own(folder, file)
    yield "read_own", folder, file
    yield "read_csv", file, people.images, people.frames.__getitem__
    yield "read_model", file, people
    yield "write_csv", NewFile(), people.scanpaths, people.frames
    yield "scanpaths_of", agent, people
    yield "score_conditional", people, {"model": agent}
    models = {"model": gaze.scanpaths_of(agent, people)}
    yield "score_participants", people, models
    maps = folder.with_name(f"{folder.name}-maps")
    yield "read_maps", maps, people
    yield "winner_take_all", gaze.read_maps(maps, people), people, 12
    halves = [replace(x, group="ab"[int(x.subject) % 2]) for x in people.scanpaths]
    yield "score_groups", replace(people, scanpaths=halves), models
    yield "guided", agent, people


def of_searches(folder: Path, images: int) -> Calls:
    if not hasattr(gaze, "search"):
        return
    envs: Any = gym.make_vec("EvaSearch-v0", 256, split="val")
    shown = np.arange(images) % len(envs.task.source)
    displays = eva_gym.evaluate(eva_gym.RandomSearcher(), envs, indices=shown)
    yield "search_results", displays, envs.task.source
    file, trials = folder.with_suffix(".csv"), folder.with_name(f"{folder.name}-trials.csv")
    people, agent = gaze.read_own(folder, file), eva_agents.load("eva-search")
    yield "with_trials", people, folder, trials
    experiment = gaze.search.with_trials(people, folder, trials)
    yield "read_searches", file, experiment
    yield "references", experiment
    yield "searches_of", agent, experiment
    yield "score_search", experiment, {"model": gaze.search.read_searches(file, experiment)}
    yield "with_limited_eye", {"model": agent}, experiment


class NewFile:
    """A path that names another new file at each use."""

    def __init__(self) -> None:
        self._folder, self._numbers = tempfile.TemporaryDirectory(), count()

    def __fspath__(self) -> str:
        return f"{self._folder.name}/{next(self._numbers)}.csv"


def main(folder: Path) -> None:
    images, fixations = SIZES[folder.name]
    modules = eva_gym, eva_agents, analysis, gaze, getattr(gaze, "search", gaze)
    groups = of_rollouts(images), of_scanpaths(fixations), of_recordings(folder)
    seconds = {}
    for calls in (*groups, of_searches(folder, images)):
        for name, *arguments in calls:
            if module := next((each for each in modules if name in each.__all__), None):
                call, started = partial(getattr(module, name), *arguments), time.perf_counter()
                call()
                first = time.perf_counter() - started  # A slow call is not repeated.
                took = first if first > 1 else seconds_for(call, REPEATED_FOR, warm=True)
                seconds[f"{module.__name__}.{name}"] = took
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
