"""Rankings of interesting episodes, as in the paper's Figures 11 to 13."""

from collections.abc import Sequence

import numpy as np

from eva_gym import Rollouts


def revisions(rollouts: Rollouts) -> np.ndarray:
    """Return the rows of episodes that ended correctly after favouring a wrong class.

    Those in which a wrong class led by most and for longest come first.
    """
    scores = rollouts.scores
    truth = np.take_along_axis(scores, rollouts.labels[:, None, None], axis=2)[:, :, 0]
    misled = (scores.max(axis=2) - truth).sum(axis=1) * scores[:, -1].max(axis=1)
    return _ranked(misled, rollouts.right & (misled > 0))


def failures(rollouts: Rollouts) -> np.ndarray:
    """Return the rows of episodes that ended with a wrong answer, the most confident first."""
    return _ranked(rollouts.scores[:, -1].max(axis=1), ~rollouts.right)


def divergent(seeds: Sequence[Rollouts]) -> np.ndarray:
    """Return the rows of images that are answered correctly under some seeds but not others.

    Those on which the true class's final score varies most come first.
    """
    labels = seeds[0].labels
    right = np.array([each.right for each in seeds])
    truths = [each.scores[np.arange(len(labels)), -1, labels] for each in seeds]
    return _ranked(np.ptp(truths, axis=0), right.min(axis=0) < right.max(axis=0))


def _ranked(merit: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(eligible)
    return rows[np.argsort(-merit[rows], kind="stable")]
