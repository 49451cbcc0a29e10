"""Run any policy once over every image of a split."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from eva_gym.basics.arrays import to_numpy
from eva_gym.basics.checks import whole_number
from eva_gym.envs.actions import answers
from eva_gym.envs.catalog import Catalog
from eva_gym.evaluation.playing import Player, joined, player_for
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.evaluation.suitability import (
    check_images,
    check_preparation,
    check_sensing,
    classes_of,
    unseen_images,
)
from eva_gym.registration import (
    EASY,
    make_held_out,
    overview_of,
    reads_files,
    reads_own_folder,
    reads_trials,
    without_module,
)
from eva_gym.sources.source import ArraySource
from eva_gym.sources.windowed import PictureList
from eva_gym.wrappers.discrete import beneath_discrete_actions


class Policy(Protocol):
    """Any object that has Stable-Baselines3's `predict` method.

    A policy may also offer `sensing` and `image_size` (the environment keywords and the (H, W)
    that it was trained with), `reseed(seed)` (called once before an evaluation), `trace(state)`
    (a dict of arrays with a row for each environment) and `acting` (the options that its `Box`
    actions rely on).
    """

    def predict(
        self, observation: Any, state: Any, episode_start: Any, deterministic: bool
    ) -> tuple[Any, Any]:
        """Return the actions for a batch of observations, and the state for the next call."""


def evaluate(
    policy: Policy,
    env: str | gym.Env | VectorEnv,
    *,
    seed: int = 0,
    deterministic: bool = True,
    fixations: Any = None,
    indices: Any = None,
    traces: bool = False,
    batch_size: int | None = None,
    ignore_stop: bool = False,
    **keywords: Any,
) -> Rollouts:
    """Play one episode on each image, and return the `Rollouts`.

    The policy receives only observations, and never a label.

    If a wrapper terminates or truncates an episode, the scores of that step are its answer.

    Args:
        env: an id, or an environment that is already made and perhaps wrapped. With an id,
            `keywords` go to the environment, `split` defaults to `"test"`, and the sensing
            defaults to the policy's own. An agent that was trained on a folder keeps that folder's
            splits, and is scored on the whole of any other.
        seed: decides each image's first fixation, unless the policy has `starts_at_center` set.
            It also seeds a policy that has `reseed`.
        deterministic: whether the policy takes its most likely action instead of sampling one.
        fixations: fixations (N, T, 2) that override the start and the policy, except where NaN.
        indices: the N images to show. By default all, in the data set's order.
        traces: whether to keep what `policy.trace` reports after each glimpse.
        batch_size: how many images are seen at once, when `env` is an id. By default 500, or
            fewer if they are large.
        ignore_stop: whether every episode takes all its glimpses, even if the policy stops.
    """
    if not hasattr(policy, "predict"):
        raise TypeError(f"{policy!r} has no predict method. Open a run with eva_agents.load.")
    if traces and not hasattr(policy, "trace"):
        raise ValueError("traces=True needs a policy with a trace(state) method.")
    whole_number("seed", seed, least=0)
    with ExitStack() as stack:
        made: Any = env
        if isinstance(env, str):
            made = held_out_for(policy, env, keywords, batch_size, indices)
            stack.enter_context(closing(made))
        elif keywords:
            raise ValueError(
                "Keywords cannot change an environment that already exists. Pass "
                f"{', '.join(keywords)} where the environment is made, or use an id."
            )
        player = player_for(beneath_discrete_actions(made) if hasattr(policy, "acting") else made)
        check_sensing(policy, player.catalog, by_id=isinstance(env, str))
        check_images(policy, player.catalog)
        core = getattr(made.unwrapped, "core", None)  # None if the images are in other processes
        if core and not isinstance(env, str):
            check_preparation(policy, core.source)
        unseen = unseen_images(policy, core, may_choose=indices is None and fixations is None)
        indices = indices if unseen is None else unseen
        indices = _checked_indices(player.catalog, indices)
        centred = getattr(policy, "starts_at_center", False) and "start" not in keywords
        plan = _plan(player.catalog, indices, fixations, None if centred else seed)
        how = {"greedy": deterministic, "traces": traces}
        # A wrapper, or a policy that came with its environment, may rely on the batch's size.
        may_shrink = player.is_bare and (made is not env or hasattr(policy, "acting"))
        return _roll_out(policy, player, seed, plan, indices, ignore_stop, may_shrink, how)


def held_out_for(
    policy: Any,
    env_id: str,
    keywords: dict[str, Any],
    slots: int | None = None,
    indices: Any = None,
) -> Any:
    """Make a held-out vector environment with the policy's sensing, which `keywords` override."""
    keywords = getattr(policy, "sensing", {}) | keywords
    # Their dense reward would punish stopping.
    if keywords.get("stop") and without_module(env_id) in EASY:
        keywords = {"reward": "final"} | keywords
    if "images" in keywords and "labels" in keywords and classes_of(policy):
        keywords = {"classes": classes_of(policy)} | keywords  # the labels may not use them all
    size = getattr(policy, "image_size", overview_of(env_id, keywords) or (32, 32))
    if reads_files(env_id) and hasattr(policy, "image_size"):
        keywords = {"image_size": image_size_for(policy, reads_own_folder(env_id))} | keywords
    if reads_files(env_id) and hasattr(policy, "preparation"):
        keywords = _as_in_training(policy, env_id) | keywords
    if reads_trials(env_id):
        keywords = search_as_in_training(policy) | keywords
    slots = suitable_batch(size) if slots is None else slots
    slots = whole_number("batch_size", slots)
    slots = slots if indices is None else max(1, min(slots, np.size(indices)))
    return make_held_out(env_id, slots, keywords)


def image_size_for(policy: Any, takes_any_shape: bool) -> Any:
    """Return the keyword `image_size` that resizes picture files to the policy's size."""
    if (size := policy.image_size) and takes_any_shape and getattr(policy, "sees_windows", False):
        return tuple(size)
    return size[0] if size and size[0] == size[1] else "native"


def _as_in_training(agent: Any, env_id: str) -> dict[str, Any]:
    """Return the keywords that read and split picture files as in the agent's training."""
    folder = agent.provenance and agent.provenance.folder
    if folder and reads_own_folder(env_id):
        return {"trained_on": replace(folder, preparation=agent.preparation), "split": "unseen"}
    return {"fit": agent.preparation.fit}


def search_as_in_training(policy: Any) -> dict[str, Any]:
    """Return the keywords for the policy's image size, and for pictures that it has not seen."""
    size = getattr(policy, "image_size", None)
    folder = getattr(getattr(policy, "provenance", None), "folder", None)
    sized = {"image_size": tuple(size)} if size else {}
    return sized | ({"trained_on": folder, "split": "unseen"} if folder else {})


def evaluate_unlabelled(agent: Any, images: Any, **keywords: Any) -> Rollouts:
    """Run an agent on unlabelled images. The labels in the rollouts are placeholders."""
    if agent.spec.has_target:
        raise ValueError(
            "This agent searches for a target, and names no class. Use eval, look or report."
        )
    kind: Any = PictureList if agent.sees_windows else ArraySource
    kind = _OfMixedSizes if agent.image_size is None else kind
    images = np.asarray(images) if kind is ArraySource else images
    source = kind(images, np.zeros(len(images), int), agent.spec.classes)
    source.digests = None  # No accuracy is reported, so training images are allowed.
    return evaluate(
        agent, "EvaImages-v0", images=source, indices=np.arange(len(images)), **keywords
    )


class _OfMixedSizes(PictureList):
    image_size = None  # even if these happen to have one


def suitable_batch(image_size: tuple[int, int] | None) -> int:
    """Return a batch size that is quick to evaluate and takes little memory."""
    pixels = math.prod(image_size) if image_size else 2**21
    return int(np.clip(max(2**21 // pixels, min(16, 2**25 // pixels)), 1, 500))


def _roll_out(
    policy: Any,
    player: Player,
    seed: int,
    plan: np.ndarray,
    indices: np.ndarray,
    ignore_stop: bool,
    may_shrink: bool,
    how: dict[str, bool],
) -> Rollouts:
    catalog, count, batches = player.catalog, len(indices), []
    if hasattr(policy, "reseed"):
        policy.reseed(seed)
    for first in range(0, count, player.slots):
        rows = np.arange(first, first + player.slots)
        # The last batch shrinks if it may, and is otherwise padded, since its size would change a
        # policy's samples.
        rows = rows[rows < count] if may_shrink and (how["greedy"] or not first) else rows % count
        options = {"index": indices[rows], "fixation": plan[rows, 0], "scanpath": plan[rows]}
        options["ignore_stop"] = ignore_stop
        with player.shrunk(len(rows)):
            batches.append(player.play(policy, options, None if first else seed, **how))
    records, rewards, traced = zip(*batches, strict=True)
    record = joined(records, count)
    record.fixations[np.arange(plan.shape[1]) >= record.lengths[:, None]] = np.nan
    named = answers(record.scores)
    answered, by_label = named >= 0, named == record.labels[:, None]
    return Rollouts(
        indices=indices,
        labels=record.labels,
        fixations=record.fixations,
        scores=np.where(answered[..., None], record.scores, 0),
        image_size=catalog.image_size,
        classes=catalog.classes,
        traces={name: np.concatenate([t[name] for t in traced])[:count] for name in traced[0]},
        image_sizes=catalog.sizes[indices],
        boxes=record.boxes,
        answered=answered,
        rewards=np.concatenate(rewards)[:count],
        verdicts=None if catalog.classes and (record.right == by_label).all() else record.right,
    )


def _checked_indices(catalog: Catalog, indices: Any) -> np.ndarray:
    indices = np.arange(len(catalog.sizes)) if indices is None else to_numpy(indices)
    if indices.ndim != 1 or not len(indices) or not catalog.has_images(indices):
        raise ValueError(f"indices must list whole numbers from 0 to {len(catalog.sizes) - 1}.")
    return indices


def _plan(catalog: Catalog, indices: np.ndarray, fixations: Any, seed: int | None) -> np.ndarray:
    """Return the starts and the forced fixations (N, T, 2). With no seed, start at the centre."""
    shape = (len(indices), catalog.config.glimpses, 2)
    plan = np.full(shape, np.nan) if fixations is None else to_numpy(fixations)
    plan = plan.astype(np.float32)
    if plan.shape != shape or np.isinf(plan).any():
        raise ValueError(
            f"fixations must have shape {shape} (images, glimpses, x and y) and be finite or "
            f"NaN; these have shape {plan.shape}."
        )
    starts = np.zeros((len(catalog.sizes), 2))
    if seed is not None:
        # Use a separate random stream, since the environment and the policy get the seed itself.
        starts = catalog.first_fixations(np.random.default_rng([seed, 1]), np.arange(len(starts)))
    plan[:, 0] = np.where(np.isnan(plan[:, 0]), starts[indices], plan[:, 0])
    return plan
