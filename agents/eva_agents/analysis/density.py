"""The paper's Figure 8: where an agent tends to look, beside saliency and beside people."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym.basics.figures import figure, show_image
from eva_gym.evaluation.evaluate import evaluate_unlabelled
from eva_gym.gaze.metrics import density_of


def density(agent: Any, image: np.ndarray, rollouts: int = 100, seed: int = 0) -> np.ndarray:
    """Return a density map of the agent's sampled fixations on an image, without the first ones."""
    copies = np.broadcast_to(image, (rollouts, *image.shape))
    paths = evaluate_unlabelled(
        agent, copies, seed=seed, deterministic=False, ignore_stop=True
    ).fixations
    return density_of(paths[:, 1:] if paths.shape[1] > 1 else paths)


def density_figure(images: Sequence[np.ndarray], maps: dict[str, Sequence[np.ndarray]]) -> Figure:
    """Draw the images in a row, and below them one row for each kind of density map."""
    with figure(0.9 + 1.7 * len(images), 1.7 * (1 + len(maps))) as sheet:
        grid = sheet.subplots(1 + len(maps), len(images), squeeze=False)
        for (row, column), axes in np.ndenumerate(grid):
            show_image(axes, images[column])
            if row:
                heat = list(maps.values())[row - 1][column]
                style = {"extent": (-1, 1, 1, -1), "aspect": axes.get_aspect(), "alpha": 0.75}
                shown = axes.imshow(heat / heat.max(), "viridis", vmin=0, vmax=1, **style)
        for axes, name in zip(grid[:, 0], ["Image", *maps], strict=True):
            axes.set_ylabel(name)
        sheet.colorbar(shown, ax=grid[1:], label="Share of the map's peak", aspect=30)
        return sheet
