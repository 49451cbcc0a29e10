"""The results of a search, by condition: how often it succeeds, and after how many saccades."""

from typing import Any

import numpy as np

from eva_gym.envs.search import Search
from eva_gym.evaluation.evaluate import evaluate
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.evaluation.searchers import RandomSearcher
from eva_gym.sources.displays import Displays


def search_results(rollouts: Rollouts, source: Any) -> list[dict[str, Any]]:
    """Return a row for each combination of the source's `factors`, such as condition and items.

    - `target`: present or absent, where targets may be absent
    - `trials`: the number of trials
    - `found`: the fraction of correct trials. An absent target must be reported as absent
    - `saccades`: the mean number of saccades. A wrong trial counts as the maximum, since
      otherwise a policy that gives up on the hard ones would look quick

    On drawn displays, a row also has baselines for an unimpaired eye. `ideal_saccades` is the exact
    expectation for `IdealSearcher`. `random_found` and `random_saccades` are the results of
    `RandomSearcher` on the same trials.
    """
    factors = {
        name: each[rollouts.indices] for name, each in getattr(source, "factors", {}).items()
    }
    if rollouts.classes:
        factors = {"target": np.array(rollouts.classes)[rollouts.labels]} | factors
    random = _random_search(rollouts, source) if isinstance(source, Displays) else None
    members = dict[tuple[Any, ...], list[int]]()
    for row in range(len(rollouts.labels)):
        members.setdefault(tuple(each[row].item() for each in factors.values()), []).append(row)
    results = []
    for values, rows in sorted(members.items(), key=lambda each: _order(each[0], source)):
        result = dict(zip(factors, values, strict=True)) | {"trials": len(rows)}
        result |= _outcome(rollouts, rows)
        if random is not None:
            result["ideal_saccades"] = float(source.ideal_saccades[rollouts.indices[rows]].mean())
            result |= {f"random_{name}": x for name, x in _outcome(random, rows).items()}
        results.append(result)
    return results


def _outcome(rollouts: Rollouts, rows: list[int]) -> dict[str, float]:
    right = rollouts.right[rows]
    glimpses = np.where(right, rollouts.lengths[rows], rollouts.fixations.shape[1])
    return {"found": float(right.mean()), "saccades": float(glimpses.mean() - 1)}


def _order(values: tuple[Any, ...], source: Any) -> list[Any]:
    """Return a sort key that keeps the order of the source's `levels`."""
    levels = getattr(source, "levels", ())
    return [levels.index(value) if value in levels else value for value in values]


def _random_search(rollouts: Rollouts, source: Displays) -> Rollouts:
    rules = {"task": Search, "stop": True, "scales": 1, "start": "center"}
    how: Any = rules | {"glimpses": rollouts.fixations.shape[1], "indices": rollouts.indices}
    return evaluate(RandomSearcher(source.may_be_absent), "EvaImages-v0", images=source, **how)
