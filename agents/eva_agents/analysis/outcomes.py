"""How often an agent is right, on which classes, and whether it knows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym import Rollouts
from eva_gym.basics.figures import BLUE, ORANGE, bars, figure, short

NAMED = 20  # classes, at most, in one figure
MAX_CONFUSED = 1000  # classes in a confusion matrix
BINS = 10


class Calibration(NamedTuple):
    """The first three have an entry for each tenth of confidence that holds any answer."""

    confidence: np.ndarray
    accuracy: np.ndarray
    images: np.ndarray
    error: float  # the expected calibration error


def confusion(rollouts: Rollouts) -> np.ndarray:
    """(classes, classes): how many images of each row's class got each column's answer, if any."""
    if (classes := len(rollouts.classes)) > MAX_CONFUSED:
        raise ValueError(f"A confusion matrix is drawn for at most {MAX_CONFUSED:,} classes.")
    cells = (rollouts.labels * classes + rollouts.predictions)[rollouts.predictions >= 0]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def gives_probabilities(scores: np.ndarray) -> bool:
    """As opposed to raw scores, or to one class named outright."""
    graded = ((scores > 0) & (scores < 1)).any()
    return bool(graded and scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=1e-3))


def calibration(rollouts: Rollouts) -> Calibration:
    if not gives_probabilities(rollouts.scores[:, -1]):
        raise ValueError("Calibration needs class probabilities, which this policy does not give.")
    confidence, right = rollouts.scores[:, -1].max(axis=1), rollouts.right
    _, bins = np.unique(np.minimum(confidence * BINS, BINS - 1).astype(int), return_inverse=True)
    images = np.bincount(bins)
    confidence, accuracy = (np.bincount(bins, each) / images for each in (confidence, right))
    error = float(np.average(np.abs(confidence - accuracy), weights=images))
    return Calibration(confidence, accuracy, images, error)


def accuracy_figure(rollouts: Rollouts) -> Figure:
    """By glimpse and by class. Of many classes, the best and the worst are shown."""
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
    """`points` are the lines of a run's metrics.jsonl."""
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
