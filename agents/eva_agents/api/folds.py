"""Cross-validation: one run for each fold of a folder, so that every picture is tested once."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import eva_gym
from eva_agents.api.start import run_path
from eva_agents.api.train import Trained, train
from eva_agents.core.registry import FOLDER_ENV, kind_of
from eva_agents.runs import storage
from eva_agents.runs.environment import environment_of
from eva_agents.runs.folder import CONFIG, RESULT
from eva_agents.training.verdict import has_verdict, looking_outcomes, looking_verdict
from eva_gym.basics.checks import whole_number
from eva_gym.evaluation.controls import measures
from eva_gym.evaluation.learning import class_measures
from eva_gym.registration import reads_own_folder

MOST_FOLDS = 100


@dataclass(frozen=True)
class CrossValidated:
    runs: list[Trained]
    """The run of each fold."""
    run_dir: Path
    """The folder that holds their run folders, fold-1, fold-2 and so on, and result.json."""
    result: dict[str, Any]
    """The measures of `eval --json`, over all the folds' test pictures together."""


def cross_validate(
    agent: Any = None,
    env: str = FOLDER_ENV,
    *,
    folds: int,
    run_dir: str | os.PathLike[str] | None = None,
    resume: bool = False,
    **arguments: Any,
) -> CrossValidated:
    """Train once for each of `folds` folds of a folder's pictures, and pool the test results.

    The folds are cut from all the pictures, whatever splits the folder gives. Each has about the
    same share of every class, and related pictures stay in one fold. The other arguments are
    those of `train`.
    """
    whole_number("folds", folds, least=2, most=MOST_FOLDS)
    if not (isinstance(env, str) and reads_own_folder(env)):
        raise ValueError("Cross-validation needs a folder of your own. Pass --root, and no --env.")
    if not isinstance(agent, str | type | None):
        raise ValueError(
            "Each fold trains a new agent, so it cannot take an instance. Pass the agent's name "
            "or its class."
        )
    if arguments.get("test") is False:
        raise ValueError("Cross-validation tests every picture. Leave --no-test out.")
    kind = kind_of(agent) if isinstance(agent, type) else agent or "eva"
    path = run_path(run_dir, kind, env, arguments.get("seed"), resume)
    if (path / CONFIG).exists():
        raise FileExistsError(f"{path} holds a run without folds. Choose another --run-dir.")
    runs = [
        train(
            agent, env, run_dir=path / f"fold-{n}", resume=resume, fold=f"{n}/{folds}", **arguments
        )
        for n in range(1, folds + 1)
    ]
    result = _pooled(runs)
    storage.write_json(path / RESULT, result)
    return CrossValidated(runs, path, result)


def _pooled(runs: list[Trained]) -> dict[str, Any]:
    parts, outcomes = [], []
    for run in runs:
        agent, envs = run.agent, environment_of(run.run_dir, run.agent, "test")
        how: dict[str, Any] = {
            "deterministic": agent.deterministic,
            "traces": agent.traces_evidence,
        }
        parts.append(eva_gym.evaluate(agent, envs, **how))
        outcomes += [looking_outcomes(agent, envs, parts[-1])] if has_verdict(parts[-1]) else []
    # The folds may differ in their numbers of glimpses, so only the answers are joined.
    answers = {
        "indices": [part.indices for part in parts],
        "labels": [part.labels for part in parts],
        "scores": [part.scores[:, -1:] for part in parts],
        "answered": [part.answered[:, -1:] for part in parts],
        "fixations": [part.fixations[:, :1] for part in parts],
    }
    joined: Any = {name: np.concatenate(each) for name, each in answers.items()}
    whole = replace(parts[0], **joined, traces={}, boxes=None, rewards=None, verdicts=None)
    result = measures(whole) | class_measures(whole)
    if outcomes:
        pooled = {name: np.concatenate([each[name] for each in outcomes]) for name in outcomes[0]}
        result["looking"] = looking_verdict(pooled)
    return result
