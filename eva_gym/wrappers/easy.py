"""The easy ids' entry points. They wrap here, since `gym.make_vec` refuses an id's wrappers."""

from typing import Any

from eva_gym.envs.single import GlimpseEnv
from eva_gym.envs.vector import GlimpseVectorEnv
from eva_gym.wrappers.discrete import Answers, Covers, DiscreteActions


def single(
    side: int | None = 5, answers: Answers = "beside", covers: Covers = "inside", **keywords: Any
) -> Any:
    """The first three go to `DiscreteActions`. With `side=None` the action stays a `Box`."""
    env = GlimpseEnv(**keywords)
    return env if side is None else DiscreteActions(env, side, answers, covers)


def vector(
    side: int | None = 5, answers: Answers = "beside", covers: Covers = "inside", **keywords: Any
) -> Any:
    envs = GlimpseVectorEnv(**keywords)
    return envs if side is None else DiscreteActions(envs, side, answers, covers)


single.metadata = GlimpseEnv.metadata  # type: ignore[attr-defined]  # `gym.make` looks there
