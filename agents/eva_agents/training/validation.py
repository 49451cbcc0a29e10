"""What is measured and drawn on held-out images while a run goes on."""

import sys
from typing import Any

import numpy as np

import eva_gym
from eva_agents.core.agent import Agent
from eva_agents.core.recipe import RANDOM
from eva_gym.basics.arrays import evenly
from eva_gym.envs.core import core_of
from eva_gym.envs.drawing import GAP, draw_scanpath
from eva_gym.sources.faults import some_of

PICTURED = (2, 4)  # rows and columns of scanpaths
TILE = 480  # the longest side of each, in pixels


def unseen_in(held_out: Any | None, training: Any, role: str) -> np.ndarray | None:
    """Return the indices of held-out images that are not training copies, or None for all.

    This applies to arrays. A folder's splits are already free of copies.
    """
    if held_out is None or "images" not in core_of(training).source_keywords:
        return None
    digests, trained = core_of(held_out).digests, core_of(training).digests
    if digests is None or trained is None or not (seen := np.isin(digests, trained)).any():
        return None
    outcome = "so their score shows nothing" if seen.all() else "and are left out of the score"
    # This is not a warning, since a generated task with few possible images must repeat them.
    print(
        f"{seen.sum():,} of the {len(seen):,} {role} images are copies of training images, "
        f"{outcome}: numbers {some_of(np.flatnonzero(seen).astype(str).tolist(), 10)}.",
        file=sys.stderr,
    )
    return None if seen.all() else np.flatnonzero(~seen)


def validate(
    agent: Agent, envs: Any, indices: np.ndarray | None, fixations: str, most_images: int
) -> tuple[dict[str, float], np.ndarray]:
    """Return accuracies and a picture of scanpaths. Random stages are validated at random too."""
    core = core_of(envs)
    indices = np.arange(len(core.source)) if indices is None else indices
    indices = indices[evenly(len(indices), most_images or len(indices))]
    final = agent.fixations
    agent.fixations = "random" if fixations in RANDOM else final
    try:
        rollouts = eva_gym.evaluate(agent, envs, indices=indices, deterministic=agent.deterministic)
    finally:
        agent.fixations = final
    curve = enumerate(rollouts.accuracy_by_glimpse.tolist(), start=1)
    by_glimpse = {f"accuracy_by_glimpse/{glimpse:02}": value for glimpse, value in curve}
    lengths = {"glimpses/val": float(rollouts.lengths.mean())} if agent.spec.stop else {}
    return {"accuracy/val": rollouts.accuracy, **by_glimpse, **lengths}, _scanpaths(core, rollouts)


def _scanpaths(core: Any, rollouts: eva_gym.Rollouts) -> np.ndarray:
    """Draw the same few images each time, framed in white if correct and in red if wrong."""
    rows, columns = PICTURED
    shown = np.linspace(0, len(rollouts.labels) - 1, rows * columns).astype(int)
    right = rollouts.right
    pictures = [
        draw_scanpath(core.image(rollouts.indices[row]), rollouts.fixations[row], core.retina, TILE)
        for row in shown
    ]
    shape, tiles = np.add(np.max([p.shape for p in pictures], axis=0), (2 * GAP, 2 * GAP, 0)), []
    for row, picture in zip(shown, pictures, strict=True):
        tiles.append(np.full(shape, (255, 255, 255) if right[row] else (170, 0, 0), np.uint8))
        tiles[-1][GAP:, GAP:][: len(picture), : picture.shape[1]] = picture
    return np.vstack([np.hstack(tiles[row * columns :][:columns]) for row in range(rows)])
