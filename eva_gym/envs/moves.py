"""From an action's move to the place where the eye lands, and back. All are (N, 2)."""

from dataclasses import dataclass

from eva_gym.basics.arrays import Array, constants, namespace


@dataclass(frozen=True)
class Moves:
    step: tuple[float, float] | None = None  # of a relative move of 1; None for absolute moves
    disc: bool = False  # whether a move's length is limited to 1, and not each of its entries
    limit: tuple[float, float] = (1, 1)  # the largest |x| and |y| of a fixation

    def aim(self, location: Array, move: Array) -> Array:
        if self.step is None:
            return move
        move = move / lengths(move).clip(min=1) if self.disc else move.clip(-1, 1)
        return location + move * constants(self.step, location)

    def towards(self, location: Array, target: Array) -> Array:
        """The move that aims at the target, or goes as far as it may in its direction."""
        if self.step is None:
            return target
        move = (target - location) / constants(self.step, location).clip(min=1e-9)
        size = lengths(move) if self.disc else namespace(move).amax(abs(move), axis=1)[:, None]
        return move / size.clip(min=1)

    def kept_inside(self, fixations: Array) -> Array:
        """As a new array of float32."""
        xp = namespace(fixations)
        if self.limit == (1, 1):
            return xp.asarray(fixations.clip(-1, 1), dtype=xp.float32)
        fixations = xp.asarray(fixations, dtype=xp.float32)
        limit = constants(self.limit, fixations)
        return fixations.clip(-limit, limit)


def missed(location: Array, aim: Array, errors: Array, extent: Array) -> Array:
    """Off its aim by `errors` times the saccade's length, in the pixels of images (W, H)."""
    aim = aim.clip(-1, 1)
    return aim + errors * lengths((aim - location) * extent) / extent


def lengths(vectors: Array) -> Array:
    """(N, 1)."""
    return (vectors**2).sum(axis=1)[:, None] ** 0.5
