"""An agent's internals: its recurrent states (the paper's Figure 6), σ and the gate."""

import itertools
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym import Rollouts
from eva_gym.basics.figures import BLUE, COLOURS, figure, panels, short

CLASSES_SHOWN = 10
SIGNAL_NAMES = {"sigma": "σ"}


class Trajectories(NamedTuple):
    classes: list[str]
    means: np.ndarray  # (classes, T, 2): each class's mean state, in the first two components
    explained: np.ndarray  # (2,): those components' shares of the variance


def vector_traces(rollouts: Rollouts) -> list[str]:
    return [name for name, x in rollouts.traces.items() if x.ndim == 3 and x.shape[2] > 1]


def scalar_traces(rollouts: Rollouts) -> list[str]:
    return [name for name, x in rollouts.traces.items() if x.ndim == 2]


def trajectories(rollouts: Rollouts, trace: str) -> Trajectories:
    """Project a traced state onto its first two principal components, and average it by class.

    The components are computed over all images and glimpses.
    """
    if trace not in vector_traces(rollouts):
        raise ValueError(
            f"These rollouts have no state {trace!r}, only {vector_traces(rollouts)}. "
            "Evaluate with traces=True."
        )
    states = rollouts.traces[trace].astype(float)
    states -= states.mean(axis=(0, 1))
    variances, directions = np.linalg.eigh(np.tensordot(states, states, ((0, 1), (0, 1))))
    components = directions[:, [-1, -2]]
    components *= np.sign(components[np.abs(components).argmax(axis=0), [0, 1]])  # as scikit-learn
    points, explained = states @ components, variances[[-1, -2]] / (variances.sum() or 1)
    present = np.unique(rollouts.labels)
    means = np.stack([points[rollouts.labels == label].mean(axis=0) for label in present])
    return Trajectories([rollouts.classes[label] for label in present], means, explained)


def trajectories_figure(found: dict[str, Trajectories]) -> Figure:
    """Plot each class's mean path through the state space, with a panel for each named state."""
    with figure(10, 4.2 * ((len(found) + 1) // 2)) as sheet:
        for axes, (name, each) in zip(panels(sheet, len(found), 2), found.items(), strict=True):
            styles = zip(itertools.cycle(COLOURS), "os^vDP*Xph")
            ends = []
            for path, (colour, marker) in zip(each.means[:CLASSES_SHOWN], styles, strict=False):
                axes.plot(*path.T, ".-", color=colour, linewidth=1, markersize=4)
                ends += axes.plot(*path[-1], marker, color=colour, markersize=9)
            first, second = (f"Component {n} ({x:.0%})" for n, x in enumerate(each.explained, 1))
            axes.set(xlabel=first, ylabel=second, title=f"The {name} state")
        names = [f" {short(name)}" for name in each.classes[:CLASSES_SHOWN]]
        sheet.legend(ends, names, loc="outside right center", title="At the last glimpse")
        return sheet


def signals_figure(rollouts: Rollouts) -> Figure:
    """Plot each scalar trace by glimpse: its mean, and a band for the middle 80% of images."""
    if not (names := scalar_traces(rollouts)):
        raise ValueError("These rollouts trace no single numbers, such as σ or a gate.")
    with figure(10, 2.6 * ((len(names) + 3) // 4)) as sheet:
        for axes, name in zip(panels(sheet, len(names), 4), names, strict=True):
            values = rollouts.traces[name]
            glimpses = np.arange(1, values.shape[1] + 1)
            axes.fill_between(glimpses, *np.quantile(values, [0.1, 0.9], axis=0), alpha=0.2)
            axes.plot(glimpses, values.mean(axis=0), ".-", color=BLUE)
            axes.set(xlabel="Glimpse", ylabel=SIGNAL_NAMES.get(name, name.replace("_", " ")))
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        return sheet
