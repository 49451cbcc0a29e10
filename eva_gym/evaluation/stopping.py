"""Spend only what the image needs: stop looking once the answer is confident enough."""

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
    timed_out: Any = None  # (N,): True where it was never reached, so that the last glimpse answers


def stop_early(rollouts: Rollouts, threshold: float) -> Stopped:
    """An agent does not know when it will be stopped, so this equals really stopping it."""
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
    """The lowest threshold from which on the accuracy falls by no more than `tolerance`."""
    if not 0 <= tolerance <= 1:
        raise ValueError(f"The tolerance is a share from 0 to 1, such as 0.01, not {tolerance}.")
    chosen = NEVER
    for threshold in reversed(THRESHOLDS):
        if stop_early(validation, threshold).accuracy < validation.accuracy - tolerance - 1e-12:
            break
        chosen = threshold
    return chosen
