"""Convert between an action's move and the fixation that it leads to. All arrays are (N, 2)."""

from dataclasses import dataclass

from eva_gym.basics.arrays import Array, constants, namespace


@dataclass(frozen=True)
class Moves:
    step: tuple[float, float] | None = None  # the length of a relative move of 1; None if absolute
    disc: bool = False  # whether a move's length is limited to 1, and not each of its entries
    limit: tuple[float, float] = (1, 1)  # the largest |x| and |y| of a fixation

    def aim(self, location: Array, move: Array) -> Array:
        if self.step is None:
            return move
        move = move / lengths(move).clip(min=1) if self.disc else move.clip(-1, 1)
        return location + move * constants(self.step, location)

    def towards(self, location: Array, target: Array) -> Array:
        """Return the move that reaches the target, or the longest allowed move towards it."""
        if self.step is None:
            return target
        move = (target - location) / constants(self.step, location).clip(min=1e-9)
        size = lengths(move) if self.disc else namespace(move).amax(abs(move), axis=1)[:, None]
        return move / size.clip(min=1)

    def kept_inside(self, fixations: Array) -> Array:
        """Clip fixations to the allowed area, in a new float32 array."""
        xp = namespace(fixations)
        if self.limit == (1, 1):
            return xp.asarray(fixations.clip(-1, 1), dtype=xp.float32)
        fixations = xp.asarray(fixations, dtype=xp.float32)
        limit = constants(self.limit, fixations)
        return fixations.clip(-limit, limit)


def missed(location: Array, aim: Array, errors: Array, extent: Array) -> Array:
    """Add `errors` times the saccade's length to `aim`. `extent` is (W, H) in pixels."""
    aim = aim.clip(-1, 1)
    return aim + errors * lengths((aim - location) * extent) / extent


def lengths(vectors: Array) -> Array:
    """Return the lengths (N, 1) of vectors (N, 2)."""
    return (vectors**2).sum(axis=1)[:, None] ** 0.5
