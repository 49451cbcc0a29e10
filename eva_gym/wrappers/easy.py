"""The easy ids' entry points, which add the wrapper since `gym.make_vec` refuses an id's own."""

from typing import Any

from eva_gym.envs.single import GlimpseEnv
from eva_gym.envs.vector import GlimpseVectorEnv
from eva_gym.wrappers.discrete import Answers, Covers, DiscreteActions


def single(
    side: int | None = 5, answers: Answers = "beside", covers: Covers = "inside", **keywords: Any
) -> Any:
    """Make an environment in `DiscreteActions`. With `side=None`, actions stay a `Box`."""
    env = GlimpseEnv(**keywords)
    return env if side is None else DiscreteActions(env, side, answers, covers)


def vector(
    side: int | None = 5, answers: Answers = "beside", covers: Covers = "inside", **keywords: Any
) -> Any:
    envs = GlimpseVectorEnv(**keywords)
    return envs if side is None else DiscreteActions(envs, side, answers, covers)


single.metadata = GlimpseEnv.metadata  # type: ignore[attr-defined]  # `gym.make` looks there
