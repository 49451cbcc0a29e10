"""What a step pays, for a batch."""

import math

from eva_gym.basics.arrays import Array, namespace
from eva_gym.envs.actions import answers
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.moves import lengths

LEAST_SCORE = 1e-6
AP_GYM_MOVE_COST = 1e-3


def are_right(scores: Array, labels: Array) -> Array:
    """(N,) of 0 and 1."""
    xp = namespace(scores)
    return xp.asarray(answers(scores) == labels, dtype=xp.float32)


def log_loss_rewards(config: EnvConfig, scores: Array, labels: Array, moves: Array) -> Array:
    xp = namespace(scores)
    scores = scores.clip(min=LEAST_SCORE)
    own = scores[xp.arange(len(labels), device=labels.device), labels]
    rewards = xp.log(own / scores.sum(axis=1))
    if config.rules == "ap-gym":
        rewards = rewards / math.log(max(scores.shape[1], 2))
        rewards = rewards - AP_GYM_MOVE_COST * lengths(moves)[:, 0]
    return xp.asarray(rewards, dtype=xp.float32)
