"""The paper's Figure 10: how the first fixation and the initial state change what follows."""

import copy
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from eva_agents.core.episodes import Tensors
from eva_gym import Rollouts, evaluate
from eva_gym.basics.figures import bars, figure
from eva_gym.envs.core import core_of
from eva_gym.gaze.metrics import FRAME, movement

STARTS = {"centre": (0, 0), "top left": (-1, -1), "bottom right": (1, 1)}
NOISES = (0.3, 1.0)  # the standard deviations of the noise that is added to the initial state
RECURRENT = ("lower", "upper", "hidden")  # state entries with these prefixes are the agent's memory
MEASURES = {
    "accuracy": ("Accuracy, %", 100),
    "first_saccade": ("First saccade, % of the side", 100 / FRAME.width),
    "coverage": ("Coverage, % of 8 × 8 cells", 100),
}


def sensitivity(
    policy: Any, envs: Any, own: Rollouts, seed: int = 0, deterministic: bool = True
) -> dict[str, dict[str, float]]:
    """Measure how the first fixation, and noise in the initial state, change an episode.

    `own` holds the policy's own rollouts in `envs`, and the same images are used. For each change,
    the result has `accuracy`, `first_saccade` and `coverage`. Noise is tried only for an `Agent`
    that has a recurrent state.
    """
    core, runs = core_of(envs), {"as trained": own}
    same: dict[str, Any] = {"indices": own.indices, "seed": seed, "ignore_stop": True}
    same["deterministic"] = deterministic
    for name, start in STARTS.items():
        plan = np.full(own.fixations.shape, np.nan)
        plan[:, 0] = np.multiply(start, core.retina.reach(core.image_size))
        runs[f"start: {name}"] = evaluate(policy, envs, fixations=plan, **same)
    for noise in NOISES if has_recurrent_state(policy) else ():
        runs[f"state noise {noise}"] = evaluate(_shaken(policy, noise), envs, **same)
    return {name: _measure(rollouts) for name, rollouts in runs.items()}


def has_recurrent_state(policy: Any) -> bool:
    try:
        state = policy.initial_state(policy.blank_observation(1))
    except (AttributeError, NotImplementedError):
        return False
    return any(name.startswith(RECURRENT) for name in state)


def sensitivity_figure(found: dict[str, dict[str, float]]) -> Figure:
    """Draw the result of `sensitivity` as one bar chart for each measure."""
    with figure(10, 0.9 + 0.3 * len(found)) as sheet:
        each_axes = sheet.subplots(1, len(MEASURES), sharey=True)
        for axes, (name, (label, unit)) in zip(each_axes, MEASURES.items(), strict=True):
            bars(axes, list(found), [unit * row[name] for row in found.values()])
            axes.set_xlabel(label)
        return sheet


def _shaken(agent: Any, noise: float) -> Any:
    def initial_state(observation: Tensors) -> Tensors:
        return {
            name: value + noise * torch.randn_like(value) if name.startswith(RECURRENT) else value
            for name, value in agent.initial_state(observation).items()
        }

    twin = copy.copy(agent)
    twin.initial_state = initial_state
    return twin


def _measure(rollouts: Rollouts) -> dict[str, float]:
    points = FRAME.from_fixations(rollouts.fixations)
    return {
        "accuracy": rollouts.accuracy,
        "first_saccade": float(movement(points[:, :2])["path_length"].mean()),
        "coverage": float(movement(points)["coverage"].mean()),
    }
