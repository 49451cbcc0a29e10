"""The paper's Table 3: accuracy when the policy's fixations are replaced at test time."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym import Rollouts, evaluate
from eva_gym.basics.figures import bars, figure
from eva_gym.basics.grids import grid_points
from eva_gym.envs.core import core_of

CORNER = (1, -1)  # the top right, as in the paper


def perturbations(
    policy: Any, envs: Any, own: Rollouts, seed: int = 0, deterministic: bool = True
) -> dict[str, float]:
    """Return the accuracy with centre, corner, random, shuffled and grid fixations.

    `own` holds the policy's own rollouts in `envs`, and the same images are used.

    As in the paper, every fixation is replaced, the first too, and random ones are uniform over
    the whole image. Only the grid keeps the start, as the grid control does.
    """
    core, path, rng = core_of(envs), own.fixations, np.random.default_rng(seed)
    count, glimpses, _ = path.shape
    order = rng.permuted(np.tile(np.arange(glimpses), (count, 1)), axis=1)
    grid = path.copy()
    if glimpses > 1:
        grid[:, 1:] = np.multiply(grid_points(glimpses - 1), core.retina.reach(core.image_size))
    plans = {
        "centre": np.zeros_like(path),
        "corner": np.broadcast_to(CORNER, path.shape),
        "random": rng.uniform(-1, 1, path.shape),
        "shuffled": np.take_along_axis(path, order[:, :, None], axis=1),
        "grid": grid,
    }
    same: dict[str, Any] = {"indices": own.indices, "seed": seed, "deterministic": deterministic}
    return {"learned": own.accuracy} | {
        name: evaluate(policy, envs, fixations=plan, ignore_stop=True, **same).accuracy
        for name, plan in plans.items()
    }


def perturbations_figure(accuracies: dict[str, float]) -> Figure:
    """Draw the result of `perturbations` as a bar chart."""
    with figure(8, 2.6) as sheet:
        axes = sheet.subplots()
        bars(axes, list(accuracies), [100 * share for share in accuracies.values()])
        axes.set(xlabel="Accuracy, %", ylabel="Fixations")
        return sheet
