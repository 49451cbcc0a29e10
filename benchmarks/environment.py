"""Environment steps a second, beside ap-gym's on the same images, glimpse and episode length.

Needs: pip install -e ".[benchmark]"
"""

from contextlib import closing
from typing import Any

import gymnasium as gym
from ap_gym.envs.image import ImagePerceptionConfig
from ap_gym.envs.image_classification import ImageClassificationEnv, ImageClassificationVectorEnv
from measuring import report, seconds_for
from peer import Images

from eva_gym.envs.core import core_of

GLIMPSES, FOVEA = 12, 8


def steps_per_second(env: Any, slots: int) -> float:
    """Over whole episodes, resets included. A vector environment's reset is its next step."""

    def episode() -> None:
        for _ in range(GLIMPSES):
            env.step(action)
        if slots == 1:
            env.reset()
        else:
            env.step(action)

    with closing(env):
        env.action_space.seed(0)
        action = env.action_space.sample()
        env.reset(seed=0)
        return slots * GLIMPSES / seconds_for(episode)


def ours(slots: int, scales: int) -> Any:
    keywords: dict[str, Any] = {"glimpses": GLIMPSES, "fovea": FOVEA, "scales": scales}
    if slots == 1:
        return gym.make("EvaCIFAR10-v0", **keywords)
    return gym.make_vec("EvaCIFAR10-v0", slots, **keywords)


def main() -> None:
    config = ImagePerceptionConfig(Images(core_of(ours(1, 1))), (FOVEA, FOVEA), step_limit=GLIMPSES)
    rows = []
    for slots in (1, 256):
        single = slots == 1
        env = (
            ImageClassificationEnv(config)
            if single
            else ImageClassificationVectorEnv(slots, config)
        )
        theirs = steps_per_second(env, slots)
        fovea, both = (steps_per_second(ours(slots, scales), slots) for scales in (1, 2))
        rows.append(
            {
                "Environments": slots,
                "ap-gym, 8×8": theirs,
                "eva-gym, 8×8": fovea,
                "Ratio": fovea / theirs,
                "eva-gym, 8×8 + 16×16": both,
                "Ratio with periphery": both / theirs,
            }
        )
    report("environment", rows)


if __name__ == "__main__":
    main()
