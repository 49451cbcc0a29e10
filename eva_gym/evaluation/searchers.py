"""Two policies for the drawn search displays, which need no training: the ideal and the random."""

from typing import Any, ClassVar

import numpy as np

from eva_gym.envs.actions import ActionLayout
from eva_gym.sources.displays import CUE, GRID

CENTRES = (2 * np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 1) / GRID - 1  # in reading order


class IdealSearcher:
    """The optimal policy for the drawn search displays.

    It visits each item of the target's colour once, in random order, and stops on the target. No
    policy that sees only the observations needs fewer saccades on average. Pass `absent=True` if
    the environment has trials without a target.
    """

    sensing: ClassVar[dict[str, Any]] = {"fovea": CUE, "overview": GRID}
    """The environment keywords that this policy needs."""

    def __init__(self, absent: bool = False) -> None:
        self._layout = ActionLayout(2 * absent, stop=True)
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        """Seed the random order in which items are visited."""
        self._rng = np.random.default_rng(seed)

    def predict(
        self,
        observation: Any,
        state: np.ndarray | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the action and the state, which marks the cells that have been visited."""
        fovea, target = (observation[key].reshape(-1, 3, CUE, CUE) for key in ("fovea", "target"))
        cells = observation["overview"].reshape(-1, 3, GRID**2)
        visited = np.zeros((len(cells), GRID**2), bool) if state is None else state
        visited = visited & ~np.reshape(np.array(episode_start, bool), (-1, 1))
        left = self._worth_a_look(cells, target, visited)
        chosen = (left * self._rng.random(left.shape)).argmax(axis=1)
        found = np.isclose(fovea, target, atol=0.01).all(axis=(1, 2, 3))
        scores = np.column_stack([found, ~found])[:, : self._layout.classes]
        stopping = np.where(found | ~left.any(axis=1), 1, -1)
        actions = self._layout.join(CENTRES[chosen], scores, stopping).astype(np.float32)
        is_single = observation["location"].ndim == 1
        return actions[0] if is_single else actions, visited | np.eye(GRID**2, dtype=bool)[chosen]

    def _worth_a_look(self, cells: np.ndarray, target: np.ndarray, visited: np.ndarray) -> Any:
        same_colour = cells.argmax(axis=1) == target.sum(axis=(2, 3)).argmax(axis=1)[:, None]
        return cells.any(axis=1) & same_colour & ~visited


class RandomSearcher(IdealSearcher):
    """A baseline that looks at random items, of any colour and with repeats, until it succeeds."""

    def _worth_a_look(self, cells: np.ndarray, target: np.ndarray, visited: np.ndarray) -> Any:
        return cells.any(axis=1)
