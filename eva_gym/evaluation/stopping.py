"""Early stopping: end an episode once the answer is confident enough."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eva_gym.evaluation.rollouts import Rollouts

NEVER = float("inf")
THRESHOLDS = (*np.linspace(0, 1, 101).tolist(), NEVER)


@dataclass(frozen=True)
class Stopped:
    """The episodes, each cut off at the first glimpse whose highest score reached `threshold`."""

    threshold: float
    accuracy: float
    glimpses: np.ndarray  # (N,): how many each image took
    answers: Any = None  # (N,)
    timed_out: Any = None  # (N,): True where the threshold was never reached


def stop_early(rollouts: Rollouts, threshold: float) -> Stopped:
    """Cut each episode off at the first glimpse whose highest score reaches `threshold`.

    An agent does not know when it will be stopped, so this equals really stopping it. The result
    has the `accuracy`, and each image's `glimpses`, `answers` and `timed_out`.
    """
    if not rollouts.classes:
        raise ValueError("This task's answer is a place, which has no confidence to stop at.")
    confident = (rollouts.scores.max(axis=2) >= threshold) & rollouts.answered
    reached = confident.any(axis=1)
    glimpses = np.where(reached, confident.argmax(axis=1) + 1, rollouts.lengths)
    last = np.arange(len(glimpses)), glimpses - 1
    answers, accuracy = (
        rollouts.predictions_by_glimpse[last],
        float(rollouts.right_by_glimpse[last].mean()),
    )
    return Stopped(threshold, accuracy, glimpses, answers, timed_out=~reached)


def choose_threshold(validation: Rollouts, tolerance: float = 0.01) -> float:
    """Choose a threshold for `stop_early` that costs at most `tolerance` in accuracy.

    It is the lowest threshold for which that holds, along with all higher ones.
    """
    if not 0 <= tolerance <= 1:
        raise ValueError(
            f"The tolerance must be a fraction from 0 to 1, such as 0.01, not {tolerance}."
        )
    chosen = NEVER
    for threshold in reversed(THRESHOLDS):
        if stop_early(validation, threshold).accuracy < validation.accuracy - tolerance - 1e-12:
            break
        chosen = threshold
    return chosen
