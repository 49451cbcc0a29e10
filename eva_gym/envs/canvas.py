"""Memory for agents that have none: every glimpse so far, painted where it was seen."""

from eva_gym.basics.arrays import Array, namespace
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import window_corners

FADE = 1 / 16  # the weight of each scale, against the next finer one


def strokes(
    glimpse: dict[str, Array], location: Array, extent: Array, retina: Retina, side: int
) -> Array:
    """Return a glimpse's weighted pixels and weights (N, C + 1, side, side), to be summed."""
    xp, channels, total = namespace(location), glimpse["fovea"].shape[1], 0
    patches = [glimpse["fovea"]]
    patches += [glimpse["periphery"][:, n * channels :] for n in range(retina.scales - 1)]
    ticks = xp.arange(retina.fovea + 1, dtype=xp.float32, device=location.device)
    cells = xp.arange(side, dtype=xp.float32, device=location.device)[:, None]
    for scale, (patch, window) in enumerate(zip(patches, retina.sides, strict=True)):
        corners = xp.asarray(window_corners(location, extent, window), dtype=xp.float32)
        edges = (corners[..., None] + ticks * 2**scale) * (side / extent[..., None])
        covered = (edges[:, :, None] - cells).clip(0, 1)  # (N, x and y, side, fovea + 1)
        shares = covered[..., 1:] - covered[..., :-1]
        counted = xp.concatenate([patch[:, :channels], xp.ones_like(patch[:, :1])], axis=1)
        total = total + (FADE**scale * shares[:, 1:]) @ counted @ shares[:, :1].swapaxes(2, 3)
    return total


def canvas_of(strokes: Array) -> Array:
    """Turn summed strokes into the image seen so far, with its sharpness as the last channel."""
    xp, pixels, weights = namespace(strokes), strokes[:, :-1], strokes[:, -1:]
    sharpness = xp.sqrt(xp.sqrt(weights.clip(min=0)))
    canvas = xp.concatenate([pixels / weights.clip(min=1e-12), sharpness], axis=1)
    return xp.asarray(canvas.clip(0, 1), dtype=xp.float32)
