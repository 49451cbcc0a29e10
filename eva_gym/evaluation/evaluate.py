"""Run any policy once over every image of a split."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from eva_gym.basics.arrays import to_numpy
from eva_gym.basics.checks import whole_number
from eva_gym.envs.task import Task, task_of
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.registration import make_held_out, overview_of, reads_files
from eva_gym.sources.windowed import PictureList


class Policy(Protocol):
    """Anything with Stable-Baselines3's `predict`.

    A policy may also offer `sensing` and `image_size` (the environment keywords and the (H, W)
    that it was trained with), `reseed(seed)` (called once before an evaluation) and `trace(state)`
    (a dict of arrays with a row for each environment).
    """

    def predict(
        self, observation: Any, state: Any, episode_start: Any, deterministic: bool
    ) -> tuple[Any, Any]: ...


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
    **keywords: Any,
) -> Rollouts:
    """Show each image once. The policy receives observations and nothing else.

    Args:
        env: an id, or an environment that is already made and perhaps wrapped. With an id,
            `keywords` go to the environment, `split` defaults to `"test"`, and the sensing
            defaults to the policy's own.
        seed: decides each image's first fixation, and seeds a policy that has `reseed`.
        deterministic: whether the policy takes its likeliest action, or samples.
        fixations: (N, T, 2) that overrule the policy and the start, with NaN where they choose.
        indices: the N images to show. By default all, in the data set's order.
        traces: whether to keep what `policy.trace` reports after each glimpse.
        batch_size: how many images are seen at once, when `env` is an id. By default 500, or
            fewer if they are large.
    """
    if not hasattr(policy, "predict"):
        raise TypeError(f"{policy!r} has no predict method. Open a run with eva_agents.load.")
    if traces and not hasattr(policy, "trace"):
        raise ValueError("traces=True needs a policy with a trace(state) method.")
    whole_number("seed", seed, least=0)
    if isinstance(env, str):
        with closing(held_out_for(policy, env, keywords, batch_size, indices)) as made:
            return _roll_out(policy, made, seed, deterministic, fixations, indices, traces)
    if keywords:
        raise ValueError(f"Pass {', '.join(keywords)} where the environment is made, or use an id.")
    sensing, offered = getattr(policy, "sensing", {}), task_of(env).config.sensing
    if differing := {key: value for key, value in sensing.items() if offered[key] != value}:
        raise ValueError(
            f"The policy was trained with {differing}, but the environment has "
            f"{ {key: offered[key] for key in differing} }. Make it with **policy.sensing, or, "
            "to change the sensing on purpose, give evaluate an id and keywords."
        )
    return _roll_out(policy, env, seed, deterministic, fixations, indices, traces)


def held_out_for(
    policy: Any,
    env_id: str,
    keywords: dict[str, Any],
    slots: int | None = None,
    indices: Any = None,
) -> Any:
    """A vector environment with the policy's own sensing, unless the keywords say otherwise."""
    keywords = getattr(policy, "sensing", {}) | keywords
    size = getattr(policy, "image_size", overview_of(env_id, keywords) or (32, 32))
    if reads_files(env_id) and hasattr(policy, "image_size"):
        keywords = {"image_size": size[0] if size and size[0] == size[1] else "native"} | keywords
    slots = suitable_batch(size) if slots is None else slots
    slots = whole_number("batch_size", slots)
    slots = slots if indices is None else max(1, min(slots, np.size(indices)))
    return make_held_out(env_id, slots, keywords)


def evaluate_unlabelled(agent: Any, images: Any, **keywords: Any) -> Rollouts:
    """For one of our agents, on images of no known class. The rollouts' labels mean nothing."""
    unknown, classes = np.zeros(len(images), int), agent.spec.classes
    if agent.image_size is None or isinstance(agent.spec.overview, tuple):
        keywords["images"] = PictureList(images, unknown, classes)
    else:
        keywords |= {"images": images, "labels": unknown, "classes": classes}
    return evaluate(agent, "EvaImages-v0", indices=np.arange(len(images)), **keywords)


def suitable_batch(image_size: tuple[int, int] | None) -> int:
    """As many images as are quick to evaluate together, and take little memory."""
    pixels = math.prod(image_size) if image_size else 2**21
    return int(np.clip(max(2**21 // pixels, min(16, 2**25 // pixels)), 1, 500))


def _roll_out(
    policy: Any,
    env: Any,
    seed: int,
    deterministic: bool,
    fixations: Any,
    indices: Any,
    traces: bool,
) -> Rollouts:
    task = task_of(env)
    indices = np.arange(len(task.source)) if indices is None else to_numpy(indices)
    if indices.ndim != 1 or not len(indices) or not task.has_images(indices):
        raise ValueError(f"indices must list whole numbers from 0 to {len(task.source) - 1}.")
    plan = _plan(task, indices, fixations, seed)
    if hasattr(policy, "reseed"):
        policy.reseed(seed)

    slots = getattr(env, "num_envs", 1)
    records, traced = [], []
    for first in range(0, len(indices), slots):
        rows = np.arange(first, first + slots) % len(indices)  # the last batch is filled up
        options = {"index": indices[rows], "fixation": plan[rows, 0]}
        observation, _ = env.reset(seed=None if first else seed, options=options)
        # Dictating and recording happen beneath the wrappers, whatever they make of actions.
        episode = task.episode
        episode.dictated = plan[rows]
        traced.append(_play(policy, env, observation, deterministic, traces))
        records.append(episode.record())

    def joined(batches: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate(list(batches))[: len(indices)]

    return Rollouts(
        indices=indices,
        labels=task.labels[indices],
        fixations=joined(path for path, _ in records),
        scores=joined(scores for _, scores in records),
        image_size=task.image_size,
        classes=tuple(map(str, task.source.classes)),
        traces={name: joined(batch[name] for batch in traced) for name in traced[0]},
        image_sizes=task.sizes[indices],
        boxes=task.batches.boxes(indices),
    )


def _plan(task: Task, indices: np.ndarray, fixations: Any, seed: int) -> np.ndarray:
    """(N, T, 2): every start, and the later fixations that are dictated."""
    shape = (len(indices), task.config.glimpses, 2)
    plan = np.full(shape, np.nan) if fixations is None else to_numpy(fixations)
    plan = plan.astype(np.float32)
    if plan.shape != shape or np.isinf(plan).any():
        raise ValueError(
            f"fixations must have shape {shape} (images, glimpses, x and y) and be finite or "
            f"NaN; these have shape {plan.shape}."
        )
    # A stream of its own: the environment and the policy are given the bare seed.
    starts = task.first_fixations(np.random.default_rng([seed, 1]), np.arange(len(task.source)))
    plan[:, 0] = np.where(np.isnan(plan[:, 0]), starts[indices], plan[:, 0])
    return plan


def _play(
    policy: Any, env: Any, observation: Any, deterministic: bool, traces: bool
) -> dict[str, np.ndarray]:
    """Step an episode to its end, and return the policy's traces, each (slots, T, ...)."""
    episode, slots = task_of(env).episode, getattr(env, "num_envs", 1)
    state, traced = None, defaultdict(list)
    for glimpse in range(episode.glimpses):
        if isinstance(observation, dict):
            observation = {key: to_numpy(value) for key, value in observation.items()}
            if getattr(policy, "image_size", ()) is None and "size" not in observation:
                # It was trained on mixed sizes, and these images happen to have one.
                size = task_of(env).sizes[0]
                observation["size"] = np.broadcast_to(size, observation["location"].shape)
        starts = np.full(slots, glimpse == 0)
        action, state = policy.predict(observation, state, starts, deterministic)
        for name, value in policy.trace(state).items() if traces else ():
            traced[name].append(np.array(to_numpy(value)))
        observation, *_ = env.step(action)
    if not episode.over:
        raise ValueError("A wrapper kept the episode from ending. Evaluate without it.")
    return {name: np.stack(steps, axis=1) for name, steps in traced.items()}
