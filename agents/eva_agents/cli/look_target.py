"""`eva-gym look RUN IMAGE --target FILE`: search any picture for any target."""

from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.envs.search import Search
from eva_gym.evaluation.evaluate import held_out_for
from eva_gym.sources.faults import counted
from eva_gym.sources.files import MAX_SIDE
from eva_gym.sources.pictures import upright_size
from eva_gym.sources.search_scenes import SearchScenes
from eva_gym.sources.search_trials import Trial
from eva_gym.sources.targets import TARGET_SIDE

# The smallest side of a target in the agent's image, in pixels. Half suffices in the original.
LEAST_SIDE = 24


def searches_scenes(agent: Any) -> bool:
    return agent.spec.cues.get("target") == (3, TARGET_SIDE, TARGET_SIDE)


def set_up(agent: Any, image: Path, target: Path, target_size: int | None) -> tuple[Any, Any]:
    """Return the agent at the size that suits the target, and an environment with one trial.

    The trial's box has the target's size, but not its place.
    """
    if not searches_scenes(agent):
        raise ValueError(
            "This agent searches drawn displays. Leave --target out, or use eva-search."
        )
    for path in (path for path in (image, target) if not path.is_file()):
        raise FileNotFoundError(f"{path} is no file. Name a picture, and with --target another.")
    size, sides = upright_size(image), np.array(upright_size(target), float)
    if target_size is not None:
        sides *= whole_number("--target-size", target_size) / sides.max()
    if (sides > size).any():
        raise ValueError(
            f"The target has {sides[0]:.0f}×{sides[1]:.0f} pixels, but {image.name} has only "
            f"{size[0]}×{size[1]}. Give --target-size, the length in pixels of the target's "
            "longer side in that picture."
        )
    if hasattr(agent, "at_size"):
        zoom = min(TARGET_SIDE / sides.max(), MAX_SIDE / max(size))
        agent = agent.at_size(*(max(1, round(zoom * side)) for side in size[::-1]))
    names, middle = (str(image.absolute()), str(target.absolute())), (size[0] / 2, size[1] / 2)
    trial = Trial(names[0], size, names[1], (0, 0, sides[0], sides[1]), middle, margin=0)
    source = SearchScenes(Path(), [trial], agent.image_size, agent.preparation, target_seed=None)
    if min(2 * sides.max(), max(source.target(0).shape[:2])) < LEAST_SIDE:
        raise ValueError(
            f"A target of {sides.max():.0f} pixels is too small to be found in {image.name}. Cut "
            "out more around it, search a part of the picture, or check --target-size."
        )
    return agent, held_out_for(agent, "EvaImages-v0", {"images": source, "task": Search}, slots=1)


def outcome_at(source: SearchScenes, story: Any) -> str:
    """Say where a search ended, in the picture's pixels."""
    x, y = source.to_original([0], story.fixations[None, -1:])[0, 0]
    saccades = counted(len(story.fixations) - 1, "saccade")
    sureness = f"{story.scores[-1, 0]:.0%} sure, if the target is in the picture"
    return f"it stops at {x:.0f},{y:.0f} after {saccades} ({sureness})"
