"""Accuracy, confusion between classes, and calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym import Rollouts
from eva_gym.basics.figures import BLUE, ORANGE, bars, figure, short

NAMED = 20  # the most classes that one figure names
MAX_CONFUSED = 1000  # the most classes in a confusion matrix
BINS = 10


class Calibration(NamedTuple):
    """Calibration in ten bins of confidence. The arrays have an entry for each non-empty bin."""

    confidence: np.ndarray
    accuracy: np.ndarray
    images: np.ndarray
    error: float  # the expected calibration error


def confusion(rollouts: Rollouts) -> np.ndarray:
    """Return the confusion matrix: image counts with true classes as rows and answers as columns.

    Episodes without an answer are left out.
    """
    if (classes := len(rollouts.classes)) > MAX_CONFUSED:
        raise ValueError(f"A confusion matrix is drawn for at most {MAX_CONFUSED:,} classes.")
    cells = (rollouts.labels * classes + rollouts.predictions)[rollouts.predictions >= 0]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def gives_probabilities(scores: np.ndarray) -> bool:
    """Return whether the scores are probabilities, and not raw scores or one-hot answers."""
    graded = ((scores > 0) & (scores < 1)).any()
    return bool(graded and scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=1e-3))


def calibration(rollouts: Rollouts) -> Calibration:
    """Compare the confidence of the final answers with their accuracy, in ten bins.

    The result has `confidence`, `accuracy` and `images` for each non-empty bin, and the expected
    calibration `error`.
    """
    if not gives_probabilities(rollouts.scores[:, -1]):
        raise ValueError("Calibration needs class probabilities, which this policy does not give.")
    confidence, right = rollouts.scores[:, -1].max(axis=1), rollouts.right
    _, bins = np.unique(np.minimum(confidence * BINS, BINS - 1).astype(int), return_inverse=True)
    images = np.bincount(bins)
    confidence, accuracy = (np.bincount(bins, each) / images for each in (confidence, right))
    error = float(np.average(np.abs(confidence - accuracy), weights=images))
    return Calibration(confidence, accuracy, images, error)


def accuracy_figure(rollouts: Rollouts) -> Figure:
    """Plot accuracy by glimpse and by class. With over 20 classes, show the best and worst ten."""
    present, classes = np.unique(rollouts.labels, return_inverse=True)
    shares = np.bincount(classes, rollouts.right) / np.bincount(classes)
    order, title = np.argsort(-shares, kind="stable"), "By class"
    if len(order) > NAMED:
        order = np.r_[order[: NAMED // 2], order[-NAMED // 2 :]]
        title = "The best and worst classes"
    with figure(10, max(3.2, 0.8 + 0.22 * len(order))) as sheet:
        left, right = sheet.subplots(1, 2)
        curve = 100 * rollouts.accuracy_by_glimpse
        left.plot(np.arange(1, len(curve) + 1), curve, "o-")
        left.set(xlabel="Glimpses", ylabel="Accuracy, %", title="By glimpse", ylim=(0, 101))
        left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        bars(right, [rollouts.classes[n] for n in present[order]], 100 * shares[order])
        right.set(xlabel="Accuracy, %", title=title)
        return sheet


def confusion_figure(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Draw the matrix from `confusion`, as percentages of each true class."""
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    with figure(7, 5.8) as sheet:
        axes = sheet.subplots()
        picture = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        sheet.colorbar(picture, label="% of the true class")
        axes.set(xlabel="Answer", ylabel="True class")
        if len(classes) <= NAMED:
            names = [short(name) for name in classes]
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
            axes.set_yticks(range(len(names)), names)
            for row, column in np.argwhere(shares > 0.5):
                share = shares[row, column]
                colour = "white" if share > 55 else "black"
                axes.text(
                    column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=8
                )
        return sheet


def calibration_figure(found: Calibration) -> Figure:
    """Draw the result of `calibration` as a reliability diagram and a histogram of confidence."""
    with figure(10, 3.4) as sheet:
        left, right = sheet.subplots(1, 2, sharex=True)
        left.plot([0, 100], [0, 100], ":", color="grey", label="perfect")
        left.plot(100 * found.confidence, 100 * found.accuracy, "o-", label="the agent")
        title = f"Expected calibration error: {100 * found.error:.1f} points"
        left.set(xlabel="Confidence, %", ylabel="Accuracy, %", title=title)
        left.legend()
        tenths = np.minimum(found.confidence * BINS, BINS - 1).astype(int)
        right.bar((tenths + 0.5) * 100 / BINS, found.images, 90 / BINS)
        right.set(xlabel="Confidence, %", ylabel="Images")
        return sheet


def learning_figure(points: Sequence[dict[str, float]]) -> Figure:
    """Plot training and validation accuracy from `points`, the lines of a run's metrics.jsonl."""
    lines = {"train": ("-", BLUE, "training, augmented"), "val": ("o-", ORANGE, "validation")}
    with figure(10, 3.2) as sheet:
        axes = sheet.subplots()
        for split, (form, colour, label) in lines.items():
            tag = f"accuracy/{split}"
            curve = [(p["episodes"] / 1000, 100 * p[tag]) for p in points if tag in p]
            axes.plot(*np.reshape(curve, (-1, 2)).T, form, color=colour, label=label, markersize=4)
        axes.set(xlabel="Episodes, thousands", ylabel="Accuracy, %")
        axes.legend()
        return sheet
