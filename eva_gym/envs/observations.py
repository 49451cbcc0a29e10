"""The entries and shapes of an observation, which agents need without having an environment."""

from gymnasium import spaces

from eva_gym.envs.config import Sensing
from eva_gym.sources.pictures import MAX_PIXELS

RANGES = {"location": (-1, 1), "size": (1, MAX_PIXELS)}  # other entries range from 0 to 1


def observation_shapes(channels: int, sensing: Sensing, mixed: bool) -> dict[str, tuple[int, ...]]:
    """Return each entry's shape. `mixed` says whether the images differ in size."""
    fovea, wider = sensing.fovea, sensing.scales - 1
    shapes = {"fovea": (channels, fovea, fovea), "location": (2,), "time": (1,)}
    if wider:
        shapes["periphery"] = (channels * wider, fovea, fovea)
    if sensing.overview_shape:
        shapes["overview"] = (channels, *sensing.overview_shape)
    if sensing.canvas:
        shapes["canvas"] = (channels + 1, sensing.canvas, sensing.canvas)
    if mixed:
        shapes["size"] = (2,)
    return dict(sorted(shapes.items()))


def observation_space(shapes: dict[str, tuple[int, ...]]) -> spaces.Dict:
    return spaces.Dict([(x, spaces.Box(*RANGES.get(x, (0, 1)), shapes[x])) for x in sorted(shapes)])
