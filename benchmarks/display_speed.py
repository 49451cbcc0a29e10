"""Steps a second of the search displays beside the digits, resets included."""

import time
from contextlib import closing
from typing import Any

import gymnasium as gym
from measuring import report

import eva_gym  # noqa: F401

ACTIONS, ROUNDS = 200, 7


def steps_per_second(env_id: str, slots: int, stops: bool = True, **keywords: Any) -> float:
    """Of processor time, in the best of some rounds. A random action stops half of the time."""
    made: Any = (
        gym.make_vec(env_id, slots, **keywords) if slots > 1 else gym.make(env_id, **keywords)
    )
    with closing(made) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        actions, seconds = [env.action_space.sample() for _ in range(ACTIONS)], []
        for action in () if stops else actions:
            action[..., -1] = -1
        for _ in range(ROUNDS):
            started = time.process_time()
            for action in actions:
                if env.step(action)[2] is True:
                    env.reset()
            seconds.append(time.process_time() - started)
        return slots * ACTIONS / min(seconds)


if __name__ == "__main__":
    rows = [
        {
            "Environments": slots,
            "Digits": steps_per_second("EvaDigits-v0", slots),
            "Search, never stopping": steps_per_second("EvaSearch-v0", slots, stops=False),
            "Digits, random stops": steps_per_second("EvaDigits-v0", slots, stop=True),
            "Search, random stops": steps_per_second("EvaSearch-v0", slots),
        }
        for slots in (1, 16, 256)
    ]
    report("display_speed", rows)
