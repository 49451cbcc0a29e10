"""The results of a search: how often it ends rightly and after how many saccades, by condition."""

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
    - `trials`: how many there are
    - `found`: the share that ended rightly, which for an absent target is by saying so
    - `saccades`: their mean number. A wrong trial counts as many as an episode may take, since
      otherwise a policy that gives up on the hard ones would look quick

    On drawn displays a row also has the references, for an unimpaired eye: `ideal_saccades`, which
    is exact, and `random_found` and `random_saccades`, which `RandomSearcher` gets on these trials.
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
    """Values that the source lists as its `levels` keep that order."""
    levels = getattr(source, "levels", ())
    return [levels.index(value) if value in levels else value for value in values]


def _random_search(rollouts: Rollouts, source: Displays) -> Rollouts:
    rules = {"task": Search, "stop": True, "scales": 1, "start": "center"}
    how: Any = rules | {"glimpses": rollouts.fixations.shape[1], "indices": rollouts.indices}
    return evaluate(RandomSearcher(source.may_be_absent), "EvaImages-v0", images=source, **how)
