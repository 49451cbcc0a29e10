"""Control fixations, which test whether a policy gains from choosing where to look."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import scipy

from eva_gym.basics.arrays import derangement, evenly, repeating_last
from eva_gym.basics.grids import grid_points
from eva_gym.evaluation.evaluate import Policy, evaluate, held_out_for
from eva_gym.evaluation.playing import player_for
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.evaluation.statistics import paired_interval, share_interval
from eva_gym.registration import reads_files

# When the fixed path is chosen, the two rounds have this many images and finalists.
FIRST_ROUND, FINAL_ROUND, FINALISTS = 500, 5000, 3
FEWEST_VALIDATED = 100  # the fewest validation images that choose the fixed path
OWN_PATHS, RANDOM_PATHS, GRID_SHARES = 6, 3, (1.2, 1, 0.75, 0.5)


def controls(
    policy: Policy,
    env: Any,
    *,
    validation: Any = None,
    seed: int = 0,
    deterministic: bool = True,
    indices: Any = None,
    **keywords: Any,
) -> dict[str, dict[str, Any]]:
    """Measure a policy's accuracy with its own fixations, and with four controls.

    - `swapped`: another image's whole scanpath, start included
    - `fixed`: one path for all images, the best of some candidates on the validation images
    - `random`: uniform over the places where the fovea is inside the image
    - `center`: the centre of the image

    The last three keep each image's first fixation, since the policy does not choose it. No episode
    stops early, except in search, where stopping is the answer.

    The result has an entry for `own` and for each control, with `accuracy`, its 95% `interval`, and
    the number of `images`. A control also has `lead`, the policy's own accuracy minus the
    control's, and its paired 95% `lead_interval`. `fixed` also has its `path`.

    Args:
        env: as in `evaluate`. So are `seed`, `deterministic` and `keywords`.
        validation: an environment, or the keywords of other images, on which the fixed path is
            chosen. With an id it defaults to `{"split": "val"}`.
        indices: the images to score, by default all. The fixed path is then chosen on as many
            validation images, or on 100 if that is more.
    """
    with ExitStack() as stack:
        if isinstance(env, str) and validation is None and "images" not in keywords:
            validation = {"split": "val"}
            if reads_files(env):  # the whole of a new folder would include its val split
                keywords = {"split": "test"} | keywords
        if isinstance(env, str) and isinstance(validation, dict):
            validation = held_out_for(policy, env, keywords | validation)
            stack.enter_context(closing(validation))
        if not hasattr(validation, "unwrapped"):
            raise ValueError(
                "The fixed path is chosen on other images. Pass validation=: a made environment, "
                'or with an id the keywords of those images, as in {"images": ..., "labels": ...}.'
            )
        if isinstance(env, str):
            env, keywords = stack.enter_context(closing(held_out_for(policy, env, keywords))), {}
        how: dict[str, Any] = {"seed": seed, "deterministic": deterministic, "ignore_stop": True}
        own = evaluate(policy, env, indices=indices, **how, **keywords)
        if len(own.labels) < 2 or own.fixations.shape[1] < 2:
            raise ValueError("The controls need at least two images, and two glimpses of each.")
        catalog, scored = player_for(env).catalog, own
        if catalog.is_search:
            how["ignore_stop"] = False
            scored = evaluate(policy, env, indices=own.indices, **how)
        is_part = indices is not None and len(own.labels) < len(catalog.sizes)
        most = max(len(own.labels), FEWEST_VALIDATED) if is_part else FINAL_ROUND
        path, rng = best_fixed_path(policy, validation, how, most), np.random.default_rng([seed, 2])
        reach = (1 - catalog.config.fovea / own.image_sizes[:, None, ::-1]).clip(0)
        plans = {
            "swapped": _whole_paths(own)[derangement(len(own.labels), rng)],
            "fixed": _after_start(own, path),
            "random": _after_start(own, rng.uniform(-1, 1, own.fixations[:, 1:].shape) * reach),
            "center": _after_start(own, np.zeros(2)),
        }
        found = {"own": measures(scored)}
        for name, plan in plans.items():
            blind = evaluate(policy, env, fixations=plan, indices=own.indices, **how)
            found[name] = measures(blind, scored)
    found["fixed"]["path"] = path.tolist()
    return found


def measures(rollouts: Rollouts, own: Rollouts | None = None) -> dict[str, Any]:
    """Return `accuracy` with its 95% `interval`, and the lead of `own` over it.

    `with_object` has the same measures for the images that have a box of their class. Its
    `hit_rate` is the fraction of those in which a fixation lay in such a box.
    """

    def among(rows: np.ndarray) -> dict[str, Any]:
        right = rollouts.right[rows]
        found = {"accuracy": float(right.mean()), "interval": share_interval(right)}
        if own is not None:
            ours = own.right[rows]
            found["lead"] = float(ours.mean() - right.mean())
            found["lead_interval"] = paired_interval(ours, right)
        return found | {"images": len(right)}

    found = among(np.ones(len(rollouts.labels), bool))
    if rollouts.classes and (rows := rollouts.has_object).any():
        hit_rate = float(rollouts.hits[rows].any(axis=1).mean())
        found["with_object"] = among(rows) | {"hit_rate": hit_rate}
    return found


def best_fixed_path(policy: Policy, validation: Any, how: dict[str, Any], most: int) -> np.ndarray:
    """Return the best fixed path (T - 1, 2). Finalists are scored on up to `most` images."""
    catalog = player_for(validation).catalog
    few, many = (evenly(len(catalog.sizes), min(n, most)) for n in (FIRST_ROUND, FINAL_ROUND))
    own = evaluate(policy, validation, indices=few, **how | {"ignore_stop": True})
    rng = np.random.default_rng([how["seed"], 3])
    paths = list(
        _candidates(_whole_paths(own)[:, 1:], catalog.config.retina.reach(catalog.image_size), rng)
    )

    def errors(path: np.ndarray, indices: np.ndarray) -> float:
        plan = np.full((len(indices), 1 + len(path), 2), np.nan)
        plan[:, 1:] = path
        return 1 - evaluate(policy, validation, fixations=plan, indices=indices, **how).accuracy

    paths.sort(key=lambda path: errors(path, few))
    if len(many) == len(few):
        return paths[0]
    return min(paths[:FINALISTS], key=lambda path: errors(path, many))


def _candidates(own: np.ndarray, reach: Any, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield candidate paths: summaries and samples of `own` (N, T - 1, 2), grids, random paths."""
    count, moves, _ = own.shape
    centres, _ = scipy.cluster.vq.kmeans(own.reshape(-1, 2), moves, iter=3, seed=rng)
    yield np.resize(centres, (moves, 2))
    yield np.median(own, axis=0)
    yield from own[evenly(count, OWN_PATHS)]
    for share in GRID_SHARES:
        yield (share * np.multiply(grid_points(moves), reach)).clip(-1, 1)
    yield from rng.uniform(-1, 1, (RANDOM_PATHS, moves, 2)) * reach


def _whole_paths(own: Rollouts) -> np.ndarray:
    """Return the paths (N, T, 2). A path that ended early repeats its last fixation."""
    return repeating_last(own.fixations, own.lengths, own.fixations.shape[1])


def _after_start(own: Rollouts, later: np.ndarray) -> np.ndarray:
    plan = own.fixations.copy()
    plan[:, 1:] = later
    return plan
