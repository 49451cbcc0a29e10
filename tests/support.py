"""Data, plain references and small runs that several test files use."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import eva_agents
from eva_gym import Rollouts
from eva_gym.registration import EASY, reads_files

ROOT = Path(__file__).parents[1]
EVERY_ID = [name for name in gym.registry if name.startswith("Eva")]
SEARCH_IDS = [name for name in EVERY_ID if "task" in gym.spec(name).kwargs]
ENV_IDS = [name for name in EVERY_ID if name not in (*EASY, *SEARCH_IDS) and "EvaAp" not in name]
FORKS = pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning")


def noise(count=12, height=20, width=20, channels=3, classes=3, seed=0):
    """Keywords for EvaImages-v0."""
    images = np.random.default_rng(seed).integers(
        0, 256, (count, height, width, channels), np.uint8
    )
    return {"images": images, "labels": np.arange(count) % classes}


UNSEEN = noise(seed=1)  # by a tiny run, in training


def keywords_for(env_id):
    root = f"{os.environ['EVA_GYM_DATA']}/{env_id}"
    if env_id == "EvaSigns-v0":
        return {"root": root, "split": "val", "fovea": 8}
    if env_id == "EvaSceneSearch-v0":
        return {"root": f"{os.environ['EVA_GYM_DATA']}/EvaImageFolder-v0", "split": "val"}
    if reads_files(env_id):
        return {"root": root, "split": "val", "image_size": 32, "fovea": 8}
    return noise() if env_id == "EvaImages-v0" else {"split": "val"}


def plain_window(image, fixation, side, fovea):
    """The specification of a glimpse, pixel by pixel: (C, fovea, fovea)."""
    height, width, channels = image.shape
    x, y = (min(1.0, max(-1.0, float(value))) for value in fixation)
    left = math.floor((x + 1) / 2 * width - side / 2 + 0.501)
    top = math.floor((y + 1) / 2 * height - side / 2 + 0.501)
    cell = side // fovea
    patch = np.zeros((channels, fovea, fovea))
    for row in range(side):
        for column in range(side):
            if 0 <= top + row < height and 0 <= left + column < width:
                patch[:, row // cell, column // cell] += image[top + row, left + column] / 255
    return patch / cell**2


def assert_same(first, second, tolerance=0):
    """Equal values in nested dicts, tuples and arrays, whether NumPy's or torch's."""
    first, second = _as_numpy(first), _as_numpy(second)
    if not tolerance or not isinstance(first, dict | list | np.ndarray):
        np.testing.assert_equal(first, second)
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        assert_same(list(first.values()), [second[key] for key in first], tolerance)
    elif isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair, tolerance)
    else:
        np.testing.assert_allclose(first, second, atol=tolerance)


def _as_numpy(value):
    if isinstance(value, dict):
        return {key: _as_numpy(inner) for key, inner in value.items()}
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return [_as_numpy(inner) for inner in value]
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else value


TINY = eva_agents.EvaConfig(channels=(8, 20), features=20, context=8, lower=20, upper=20, head=8)
QUICK = eva_agents.Recipe(epochs=2, batch_size=8, warmup_steps=2)


def tiny_run(run_dir="run", agent="eva", **changes):
    arguments = {"config": TINY, "recipe": QUICK, "glimpses": 3, "progress": False, **noise(24)}
    arguments |= {"validation": UNSEEN, "precision": "float32"}
    return eva_agents.train(agent, "EvaImages-v0", run_dir=run_dir, **arguments | changes)


def preset_run(kind, run_dir="run", epochs=3, options=None, **changes):
    """A tiny run of a built-in agent's default preset."""
    config, recipe = eva_agents.preset(kind)
    config, recipe = replace(config, **options or {}), replace(recipe, epochs=epochs, batch_size=8)
    return tiny_run(run_dir, kind, config=config, recipe=recipe, **changes)


def planted_cue(count, seed):
    """The centre's colour points to one corner, whose colour is the class. The rest is decoys."""
    rng = np.random.default_rng(seed)
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]])
    corners, pointer = rng.integers(4, size=(count, 4)), rng.integers(4, size=count)
    images = colours[corners].reshape(count, 2, 2, 3).repeat(12, axis=1).repeat(12, axis=2)
    images[:, 10:14, 10:14] = colours[pointer][:, None, None]
    return {"images": images, "labels": corners[np.arange(count), pointer]}


CUE_SENSING = {"glimpses": 2, "fovea": 4, "scales": 1, "start": "center"}


def tiny_eva(config=TINY, glimpses=4, **keywords):
    """An untrained agent and the keywords of its environment."""
    keywords = noise() | {"glimpses": glimpses} | keywords
    torch.manual_seed(0)
    return eva_agents.Eva(
        eva_agents.Spec.of(gym.make("EvaImages-v0", **keywords)), config
    ), keywords


def metrics(run_dir):
    return [json.loads(line) for line in Path(run_dir, "metrics.jsonl").read_text().splitlines()]


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.name != ".lock"}


def two_class_rollouts(first_class, labels):
    """From the first class's probability for each image and glimpse."""
    scores = np.stack([first_class, 1 - np.array(first_class)], axis=2)
    count, glimpses, _ = scores.shape
    places = np.zeros((count, glimpses, 2))
    return Rollouts(np.arange(count), np.array(labels), places, scores, (8, 8), ("a", "b"))
