"""What stopping early saves, and what it costs in accuracy."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from eva_agents.core.agent import Agent
from eva_agents.core.flops import flops_by_glimpse
from eva_gym import Rollouts, choose_threshold, stop_early
from eva_gym.basics.tables import markdown
from eva_gym.evaluation.stopping import NEVER


def stopping_costs(
    agent: Agent, validation: Rollouts, rollouts: Rollouts, tolerances: Iterable[float]
) -> list[dict[str, Any]]:
    """Return a row for each tolerance, after a first row for never stopping early."""
    flops, rows = np.array(flops_by_glimpse(agent)), []
    for tolerance in (None, *tolerances):
        threshold = NEVER if tolerance is None else choose_threshold(validation, tolerance)
        stopped = stop_early(rollouts, threshold)
        rows.append(
            {
                "tolerance": tolerance,
                "threshold": None if threshold == NEVER else round(threshold, 2),
                "accuracy": stopped.accuracy,
                "glimpses": float(stopped.glimpses.mean()),
                "timeouts": None if threshold == NEVER else float(stopped.timed_out.mean()),
                "flops": float(flops[stopped.glimpses - 1].mean()),
            }
        )
    return rows


def stopping_table(costs: Iterable[dict[str, Any]]) -> str:
    rows = [
        {
            "Tolerance": _percent(stop["tolerance"]),
            "Stops at a confidence of": stop["threshold"],
            "Accuracy": f"{stop['accuracy']:.2%}",
            "Mean glimpses": stop["glimpses"],
            **({"Timeouts": _percent(stop["timeouts"])} if "timeouts" in stop else {}),
            "MFLOP an image": stop["flops"] / 1e6,
        }
        for stop in costs
    ]
    return markdown(rows)


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
