"""Spend only what the image needs: stop looking once the answer is confident enough."""

from dataclasses import dataclass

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


def stop_early(rollouts: Rollouts, threshold: float) -> Stopped:
    """An agent does not know when it will be stopped, so this equals really stopping it."""
    confident = rollouts.scores.max(axis=2) >= threshold
    confident[:, -1] = True
    last = confident.argmax(axis=1)
    answers = rollouts.scores[np.arange(len(last)), last].argmax(axis=1)
    return Stopped(threshold, float(np.mean(answers == rollouts.labels)), last + 1)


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
