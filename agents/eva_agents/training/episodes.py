"""One batch of training episodes, played by stepping the vector environment."""

from dataclasses import dataclass

import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from eva_agents.agent import Agent, Step, as_actions


@dataclass(frozen=True)
class Episodes:
    steps: list[Step]  # one for each of the T glimpses
    log_probs: list[Tensor]  # (N,) for each of the T - 1 chosen fixations; none unless sampled
    rewards: Tensor  # (N,)
    labels: Tensor  # (N,)


def play(agent: Agent, envs: VectorEnv, glimpses: int, fixations: str) -> Episodes:
    """`fixations` is sampled, greedy or a control. The environment may hold arrays or tensors."""
    arrays, info = envs.reset()
    revealed = {"label": torch.as_tensor(info["label"])} if agent.reads_labels else {}
    steps: list[Step] = []
    log_probs = []
    for glimpse in range(1, glimpses + 1):
        observation = {key: torch.as_tensor(value) for key, value in arrays.items()} | revealed
        state = steps[-1].state if steps else agent.initial_state(observation)
        step = agent.step(observation, state)
        steps.append(step)
        if glimpse == glimpses:
            chosen = observation["location"]  # the last action only answers
        elif fixations == "greedy":
            chosen = step.choose(greedy=True)
        elif fixations == "sampled":
            # A sample has no gradient: the policy learns through its log-probability alone,
            # which is that of the sample before the environment clips it.
            chosen = step.choose(greedy=False)
            log_probs.append(step.fixation.log_prob(chosen).reshape(len(chosen), -1).sum(dim=1))
        else:
            chosen = agent.control(fixations, observation, glimpses)
        # A diverged agent is stopped by its loss, with a better message than the environment's.
        arrays, rewards, _, _, info = envs.step(as_actions(chosen, step.logits).nan_to_num())
    return Episodes(steps, log_probs, torch.as_tensor(rewards), torch.as_tensor(info["label"]))
