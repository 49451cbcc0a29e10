"""Convert a person's clicks and answers into the actions that an agent could have taken."""

from typing import Any

import numpy as np

from eva_gym.envs.actions import NO_SCORE
from eva_gym.envs.core import core_of
from eva_gym.wrappers.discrete import beneath_discrete_actions


class Actions:
    """The converter. Locations and targets are (1, 2), from -1 to 1. Actions are batches of one."""

    def __init__(self, envs: Any) -> None:
        core = core_of(envs)
        self._layout, self.moves = core.layout, core.config.moves_in(core.image_size)
        self.is_discrete = beneath_discrete_actions(envs) is not envs
        self._grid = self._moves_of(envs.transform) if self.is_discrete else np.empty((0, 2))

    def places(self, location: np.ndarray) -> np.ndarray:
        """Return the places (K, 2) that discrete actions can reach. K is 0 for continuous moves."""
        return self.moves.kept_inside(self.moves.aim(location, self._grid))

    def look(self, location: np.ndarray, target: np.ndarray, extent: np.ndarray) -> np.ndarray:
        """Return the allowed move that ends nearest the target. `extent` is the image's (W, H)."""
        if self.is_discrete:
            distances = np.linalg.norm((self.places(location) - target) * extent, axis=1)
            move = self._grid[[distances.argmin()]]
        else:
            move = self.moves.towards(location, target)
        scores = np.full((1, self._layout.classes), NO_SCORE)
        return self._layout.join(move, scores).astype(np.float32)

    def answer(self, location: np.ndarray, named: int | None) -> np.ndarray:
        """Return the action that stops in place, and names a class if the task has any."""
        scores = np.arange(self._layout.classes)[None] == named
        stay = self.moves.towards(location, location)
        return self._layout.join(stay, scores, np.ones(1)).astype(np.float32)

    def _moves_of(self, grid: Any) -> np.ndarray:
        """Return the distinct moves of a discrete action space, from each action's first entry."""
        space = grid.action_space
        if space.shape:
            actions = np.zeros((space.nvec[0], *space.shape), int)
            actions[:, 0] = np.arange(len(actions))
        else:
            actions = np.arange(space.n)
        taken = grid.act(actions, {})
        scores = self._layout.scores(taken)
        # In some layouts, an action is either a move or an answer.
        are_moves = (scores == NO_SCORE).any(axis=1)
        return np.unique(self._layout.move(taken[are_moves] if are_moves.any() else taken), axis=0)
