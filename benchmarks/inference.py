"""Each preset's size and speed on CIFAR-10: a whole episode through `predict`, in float32."""

from functools import partial
from typing import Any

import gymnasium as gym
from measuring import report, seconds_for

import eva_agents
from eva_agents.core.flops import flop_counter, parameter_count

BATCH = 256


def classify(agent: eva_agents.Agent, envs: Any) -> None:
    (observation, _), state = envs.reset(), None
    for _ in range(agent.spec.glimpses):
        action, state = agent.predict(observation, state, deterministic=True)
        observation, *_ = envs.step(action)


def main() -> None:
    one, many = (gym.make_vec("eva_gym:EvaCIFAR10-v0", n, split="val") for n in (1, BATCH))
    rows = []
    for name in ("default", "long", "paper", "large"):
        agent = eva_agents.Eva(eva_agents.Spec.of(one), eva_agents.preset("eva", name).config)
        with flop_counter() as counter:
            classify(agent, many)
        rows.append(
            {
                "Preset": name,
                "Parameters": parameter_count(agent),
                "MFLOP an image": counter.total / BATCH / 1e6,
                f"Images a second, {BATCH} at once": BATCH
                / seconds_for(partial(classify, agent, many)),
                "ms for one image": 1000 * seconds_for(partial(classify, agent, one)),
            }
        )
    report("inference", rows)


if __name__ == "__main__":
    main()
