"""The task of naming an image's class."""

import math
from typing import Any

from eva_gym.basics.arrays import Array, namespace
from eva_gym.envs.actions import answers
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.moves import lengths
from eva_gym.envs.task import Task, Turn

LEAST_SCORE = 1e-6
AP_GYM_MOVE_COST = 1e-3


class Classification(Task):
    """The default task. The answer is the class with the highest score."""

    rewards = (*Task.rewards, "log_loss")
    """The supported rewards: those of `Task`, and "log_loss"."""

    def __init__(self, source: Any, config: EnvConfig) -> None:
        super().__init__(source, config)
        self.classes = tuple(map(str, source.classes))
        """The class names, taken from the image source."""
        if len(self.classes) < 2:
            raise ValueError(
                "The images have only one class, so every answer would be right. Give them labels "
                "of two classes or more, or name the classes that are missing with classes=."
            )

    def is_right(self, turn: Turn) -> Array:
        """Return whether each episode's highest score (N,) is for the true class."""
        return answers(turn.scores) == turn.labels

    def pay(self, turn: Turn, ending: Array | None) -> Array | None:
        """Return the rewards (N,). With "log_loss", they are the true class's log-probability."""
        if self.config.reward != "log_loss":
            return super().pay(turn, ending)
        xp, labels = namespace(turn.scores), turn.labels
        scores = turn.scores.clip(min=LEAST_SCORE)
        own = scores[xp.arange(len(labels), device=labels.device), labels]
        rewards = xp.log(own / scores.sum(axis=1))
        if self.config.rules == "ap-gym":
            rewards = rewards / math.log(scores.shape[1])
            rewards = rewards - AP_GYM_MOVE_COST * lengths(turn.move)[:, 0]
        return rewards


def has_own_pay(task: Task) -> bool:
    """Return whether a task overrides `pay`, and so may ignore the option `reward`."""
    return type(task).pay not in (Task.pay, Classification.pay)
