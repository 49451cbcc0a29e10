"""What an observation holds, which agents also need to know without having an environment."""

from gymnasium import spaces

from eva_gym.envs.config import Sensing


def observation_shapes(channels: int, sensing: Sensing) -> dict[str, tuple[int, ...]]:
    fovea, wider = sensing.fovea, sensing.scales - 1
    shapes = {"fovea": (channels, fovea, fovea), "location": (2,), "time": (1,)}
    if wider:
        shapes["periphery"] = (channels * wider, fovea, fovea)
    if isinstance(sensing.overview, int):
        shapes["overview"] = (channels, sensing.overview, sensing.overview)
    return dict(sorted(shapes.items()))


def observation_space(channels: int, sensing: Sensing) -> spaces.Dict:
    shapes = observation_shapes(channels, sensing).items()
    return spaces.Dict([(k, spaces.Box(-1 if k == "location" else 0, 1, s)) for k, s in shapes])
