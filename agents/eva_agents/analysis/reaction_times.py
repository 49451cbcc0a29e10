"""Reaction times, measured as the number of glimpses until a confidence is reached."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eva_gym import Rollouts, stop_early
from eva_gym.basics.figures import BLUE, GREY, ORANGE, figure

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def reaction_times(rollouts: Rollouts, threshold: float = 0.9) -> dict[str, np.ndarray]:
    """Return the number of glimpses that each trial took to reach a confidence of `threshold`.

    Trials are grouped under `right`, `wrong`, and `timeout` if they never reached it.
    """
    stopped = stop_early(rollouts, threshold)
    right, late = stopped.answers == rollouts.labels, stopped.timed_out
    kinds = {"right": right & ~late, "wrong": ~right & ~late, "timeout": late}
    return {name: stopped.glimpses[rows] for name, rows in kinds.items()}


def reaction_times_figure(rollouts: Rollouts, threshold: float = 0.9) -> Figure:
    """Plot the reaction times, the trials' outcomes, and the speed-accuracy trade-off."""
    count, glimpses = rollouts.scores.shape[:2]
    times, steps = reaction_times(rollouts, threshold), np.arange(1, glimpses + 1)
    with figure(11, 3.4) as sheet:
        spread, outcomes, trade = sheet.subplots(1, 3, width_ratios=(3, 1.4, 3))
        for name, colour, offset in (("right", BLUE, -0.2), ("wrong", ORANGE, 0.2)):
            if len(own := times[name]):
                shares = 100 * np.bincount(own, minlength=glimpses + 1)[1:] / len(own)
                label = f"{name}: {own.mean():.1f} on average"
                spread.bar(steps + offset, shares, 0.4, color=colour, label=label)
                spread.legend(loc="upper right")
        spread.set(xlabel=f"Glimpses to a confidence of {threshold:g}", ylabel="% of such answers")
        spread.margins(y=0.25)
        spread.xaxis.set_major_locator(MaxNLocator(integer=True))
        heights = [100 * len(each) / count for each in times.values()]
        outcomes.bar_label(
            outcomes.bar(list(times), heights, color=(BLUE, ORANGE, GREY)), fmt="%.1f"
        )
        outcomes.set_ylabel("% of trials")

        points = _speed_and_accuracy(rollouts)
        speed, accuracy, timeouts = np.reshape(list(points.values()), (-1, 3)).T
        trade.plot(speed, accuracy, "o-", color=BLUE, label="answers that are right")
        trade.plot(speed, timeouts, "s--", color="grey", label="trials that time out")
        for level, point in points.items():
            trade.annotate(
                level, point[:2], (0, 5), textcoords="offset points", ha="center", size=7
            )
        trade.set(xlabel="Mean glimpses of an answer, at each threshold", ylabel="%")
        trade.legend()
        return sheet


def _speed_and_accuracy(rollouts: Rollouts) -> dict[float, tuple[float, float, float]]:
    points = {}
    for threshold in THRESHOLDS:
        right, wrong, late = reaction_times(rollouts, threshold).values()
        # With more timeouts than answers, only the easiest images would be left.
        if len(answers := np.concatenate([right, wrong])) > len(late):
            shares = 100 * len(right) / len(answers), 100 * len(late) / len(rollouts.labels)
            points[threshold] = float(answers.mean()), *shares
    return points
