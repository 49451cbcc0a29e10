"""The order in which images are shown."""

import numpy as np


class Sampler:
    """An endless stream of indices: one shuffle of the data set after another.

    The seed and the number `drawn` are its whole state.
    """

    def __init__(self, size: int, seed: int, drawn: int = 0) -> None:
        self.size, self.seed, self.drawn = size, seed, drawn
        self._shuffled: tuple[int, np.ndarray] | None = None

    def draw(self, count: int) -> np.ndarray:
        pieces = []
        while count:
            number, offset = divmod(self.drawn, self.size)
            pieces.append(self._order(number)[offset : offset + count])
            self.drawn += len(pieces[-1])
            count -= len(pieces[-1])
        return np.concatenate(pieces)

    def _order(self, number: int) -> np.ndarray:
        if self._shuffled is None or self._shuffled[0] != number:
            rng = np.random.default_rng([self.seed, number])
            self._shuffled = number, rng.permutation(self.size)
        return self._shuffled[1]
