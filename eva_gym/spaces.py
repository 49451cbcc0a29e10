"""The spaces of one environment, which agents also need to know without having one."""

from gymnasium import spaces

from eva_gym.retina import Retina


def observation_shapes(
    channels: int, retina: Retina, overview: int | None
) -> dict[str, tuple[int, ...]]:
    fovea, wider = retina.fovea, retina.scales - 1
    shapes = {"fovea": (channels, fovea, fovea), "location": (2,), "time": (1,)}
    if wider:
        shapes["periphery"] = (channels * wider, fovea, fovea)
    if overview:
        shapes["overview"] = (channels, overview, overview)
    return dict(sorted(shapes.items()))


def observation_space(channels: int, retina: Retina, overview: int | None) -> spaces.Dict:
    shapes = observation_shapes(channels, retina, overview).items()
    return spaces.Dict([(k, spaces.Box(-1 if k == "location" else 0, 1, s)) for k, s in shapes])


def action_space(classes: int) -> spaces.Box:
    return spaces.Box(-1, 1, (2 + classes,))
