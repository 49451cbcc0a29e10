"""95% confidence intervals. Those for proportions hold with few images, and near 0 or 1."""

import math

import numpy as np

Z = 1.959964


def share_interval(right: np.ndarray) -> list[float]:
    """Return Wilson's interval for the fraction of booleans that are true."""
    count, hits = len(right), int(right.sum())
    centre = (hits + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return [max(0.0, centre - half), min(1.0, centre + half)]


def mean_interval(values: np.ndarray) -> list[float]:
    """Return the normal-approximation interval for the mean of two or more values."""
    mean, half = float(values.mean()), Z * float(values.std(ddof=1)) / math.sqrt(len(values))
    return [mean - half, mean + half]


def paired_interval(first: np.ndarray, second: np.ndarray) -> list[float]:
    """Return Bonett and Price's (2012) interval for the difference of two paired proportions."""
    count = len(first) + 2
    won, lost = ((int((a & ~b).sum()) + 1) / count for a, b in ((first, second), (second, first)))
    half = Z * math.sqrt((won + lost - (won - lost) ** 2) / count)
    return [max(-1.0, won - lost - half), min(1.0, won - lost + half)]


def balanced_share(right: np.ndarray, labels: np.ndarray) -> float:
    """Return the balanced accuracy: the mean recall of the classes that occur."""
    return float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))


def balanced_paired_interval(
    first: np.ndarray, second: np.ndarray, labels: np.ndarray
) -> list[float]:
    """Return `paired_interval` for balanced accuracy. The classes share its two pseudo-counts."""
    classes = np.unique(labels, return_inverse=True)[1]
    kinds = int(classes.max()) + 1
    counts = np.bincount(classes) + 2 / kinds
    won, lost = (
        (np.bincount(classes, a & ~b) + 1 / kinds) / counts
        for a, b in ((first, second), (second, first))
    )
    half = Z * math.sqrt(np.sum((won + lost - (won - lost) ** 2) / counts)) / kinds
    lead = float(np.mean(won - lost))
    return [max(-1.0, lead - half), min(1.0, lead + half)]
