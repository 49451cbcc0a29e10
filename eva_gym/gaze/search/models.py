"""Searchers to compare with people: baselines, and any policy in EvaSceneSearch-v0."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from eva_gym.basics.arrays import derangement
from eva_gym.basics.checks import whole_number
from eva_gym.evaluation.evaluate import evaluate, held_out_for
from eva_gym.gaze.looking import MAX_ROLLOUTS
from eva_gym.gaze.pairing import rows_by
from eva_gym.gaze.search import limited_eye
from eva_gym.gaze.search.experiment import Experiment, Searches
from eva_gym.registration import SCENE_SEARCH

RANDOM, CENTRE_BIAS, STRAIGHT = "random", "centre bias", "straight to the target"
BLIND = "limited eye, no picture"


def references(experiment: Experiment, seed: int = 0) -> dict[str, Searches]:
    """Return three baselines that repeat each human search, with the same start and limit.

    - `random` looks anywhere in the picture.
    - `centre bias` draws each fixation from people's fixations in the other trials.
    - `straight to the target` needs one saccade.
    """
    people, rng = experiment.people, np.random.default_rng([seed, 3])
    sizes, shape = experiment.sizes[people.trials, None], people.points[:, 1:].shape
    rows, steps = np.nonzero(~np.isnan(people.points[:, 1:, 0]))
    pool, drawn = (people.points[:, 1:] / sizes)[rows, steps], np.full(shape, np.nan)
    for trial, own in rows_by(people.trials).items():
        if len(others := pool[people.trials[rows] != trial]):
            drawn[own] = others[rng.integers(len(others), size=(len(own), shape[1]))]
    later = {
        RANDOM: rng.random(shape) * sizes,
        CENTRE_BIAS: drawn * sizes,
        STRAIGHT: experiment.target_centres[people.trials, None],
    }
    return {
        name: experiment.repeating(people, np.hstack([people.points[:, :1], points]))
        for name, points in later.items()
    }


def searches_of(
    policy: Any,
    experiment: Experiment,
    *,
    rollouts: int = 3,
    deterministic: bool = False,
    seed: int = 0,
    **keywords: Any,
) -> Searches:
    """Let a policy repeat the searches of `rollouts` people in each trial.

    The policy is any object with a `predict` method. Like the people, it is shown the exact target.
    `keywords` go to the environment.
    """
    whole_number("rollouts", rollouts, most=MAX_ROLLOUTS)
    rng, of_trial = np.random.default_rng([seed, 4]), rows_by(experiment.people.trials)
    rows = [np.resize(rng.permutation(own), rollouts) for own in of_trial.values()]
    people = experiment.people[np.concatenate(rows)]
    with _environment(policy, experiment, keywords) as envs:
        core = envs.unwrapped.core
        plan = np.full((len(people), core.config.glimpses, 2), np.nan)
        plan[:, :1] = core.source.from_original(people.trials, people.points[:, :1])
        how: Any = {"seed": seed, "deterministic": deterministic, "indices": people.trials}
        seen = evaluate(policy, envs, fixations=plan, **how)
    points = core.source.to_original(people.trials, seen.fixations)
    points[:, 0] = people.points[:, 0]  # which may lie outside the image
    return experiment.repeating(people, points)


def with_limited_eye(
    policies: Mapping[str, Any],
    experiment: Experiment,
    *,
    repeats: int = 3,
    seed: int = 0,
    sharpening: limited_eye.Sharpening = limited_eye.SHARPENING,
    **keywords: Any,
) -> tuple[dict[str, Searches], dict[str, list[limited_eye.LimitedEye]]]:
    """Search with each policy's target map through a limited eye, which is fitted to people.

    Each eye is fitted on half of the pictures and searches the other half. The result is the
    searches by row, and the two eyes of each policy.

    A policy needs `target_logits(observation)`, which returns a map (N, rows, columns) over the
    whole image. It gets two rows: one with its own targets, and one in which the same eye searches
    for another trial's target. The last row is an eye that is fitted with no map at all.
    """
    searches, eyes = dict[str, Searches](), {}
    how: Any = {"repeats": repeats, "seed": seed, "sharpening": sharpening}
    seen = limited_eye.picture_maps(experiment)
    swap = derangement(len(experiment.trials), np.random.default_rng([seed, 5]))
    for name, policy in policies.items():
        row = f"{name}, limited eye"
        with _environment(policy, experiment, keywords) as envs:
            shown = {
                title: {**seen, **limited_eye.target_maps(experiment, _logits(policy, envs, order))}
                for title, order in ((row, np.arange(len(swap))), (f"{row}, swapped targets", swap))
            }
        own, eyes[row] = limited_eye.cross_fitted(experiment, shown[row], shown, **how)
        searches |= own
    blind, eyes[BLIND] = limited_eye.cross_fitted(experiment, {}, {BLIND: {}}, **how)
    return searches | blind, eyes


def _environment(policy: Any, experiment: Experiment, keywords: dict[str, Any]) -> Any:
    trials = {"root": experiment.root, "trials": experiment.trial_list, "split": "all"}
    trials |= {"margin": experiment.margin, "exact_targets": True}
    return closing(held_out_for(policy, SCENE_SEARCH, trials | keywords))


def _logits(policy: Any, envs: Any, targets: np.ndarray) -> list[np.ndarray]:
    """Return each picture's map, without margins, for the target of its trial in `targets`."""
    source, maps = envs.unwrapped.core.source, list[np.ndarray]()
    for first in range(0, len(targets), envs.num_envs):
        indices = np.arange(first, first + envs.num_envs) % len(targets)
        observation, _ = envs.reset(seed=0, options={"index": indices})
        maps += list(
            policy.target_logits(observation | {"target": source.targets(targets[indices])})
        )
    for index, trial in enumerate(source.trials):
        corners = (source.from_original([index], [[(0, 0), trial.size]])[0] + 1) / 2
        (left, top), (right, bottom) = np.rint(corners * maps[index].shape[::-1]).astype(int)
        maps[index] = maps[index][top : max(bottom, top + 1), left : max(right, left + 1)]
    return maps[: len(targets)]
