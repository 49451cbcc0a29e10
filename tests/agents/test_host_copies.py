"""A copy between the host and a GPU makes one wait for the other. These tests count such copies.

Torch's meta device stands in for the GPU. It holds no values, so each read is given zeros,
which stop no episode, and each check is told that all is well.
"""

from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import eva_agents
import eva_gym
from eva_agents.training.rollout import play_batch
from eva_gym.sources.windowed import PictureList
from support import TINY, assert_same, noise

READS = ("cpu", "tolist", "item", "__bool__", "__int__", "__float__")
UPLOADS = ("tensor", "asarray", "as_tensor", "new_tensor", "to")
MAP = replace(TINY, score_map="labels", scout_channels=(4, 4), scout_strides=(2, 2), cell=2)


class Copies(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        if name in READS and args[0].is_meta:
            self.counts["reads"] += 1
            return name == "__bool__" or func(torch.zeros_like(args[0], device="cpu"))
        result = func(*args, **(kwargs or {}))
        if name in UPLOADS and result.is_meta:
            given = args[name == "new_tensor"]
            self.counts["uploads"] += not getattr(given, "is_meta", False)
        return result


class EndsOnTheRight(eva_gym.Classification):
    def ends(self, turn):
        return turn.location[:, 0] > 0.3


def copies_at_each_glimpse(config, env="EvaImages-v0", **keywords):
    """Return how many more copies a training episode makes for each further glimpse."""
    counts = []
    for glimpses in (3, 4):
        envs = gym.make_vec(env, 4, device="meta", glimpses=glimpses, **keywords)
        agent = eva_agents.Eva(eva_agents.Spec.of(envs), config).to("meta")
        with Copies() as copies:
            episodes = play_batch(agent, envs, glimpses, "sampled", samples_stops=True)
            agent.loss_terms(episodes, eva_agents.Recipe())
        counts.append(copies.counts)
    return dict(counts[1] - counts[0])


@pytest.mark.parametrize(
    ("config", "keywords"),
    [
        (TINY, {}),
        (TINY, {"stop": True, "glimpse_cost": 0.01}),
        (TINY, {"stop": True, "canvas": 8, "saccade_noise": 0.1, "reward": "gain"}),
        (TINY, {"task": EndsOnTheRight}),
        (TINY, {"moves": "relative", "max_step": 0.5}),
        (TINY, {"rules": "ap-gym", "moves": "relative", "max_step": 0.5, "scales": 1}),
        (TINY, {"blur": 1, "scotoma": 1}),
        (MAP, {"overview": 8}),
    ],
)
def test_a_glimpse_copies_nothing_between_the_host_and_the_device(config, keywords):
    assert copies_at_each_glimpse(config, **noise(), **keywords) == {}


def test_a_glimpse_of_a_search_copies_nothing():
    config = eva_agents.preset("eva", env="EvaSearch-v0").config
    assert copies_at_each_glimpse(config, "EvaSearch-v0") == {}


def test_a_glimpse_of_a_picture_on_the_host_reads_the_fixations_once_and_sends_its_patches():
    data = noise()
    source = PictureList(data["images"], data["labels"], ["a", "b", "c"])
    assert copies_at_each_glimpse(TINY, images=source, scales=3) == {"reads": 1, "uploads": 2}


@pytest.mark.parametrize(
    "keywords", [{"stop": True, "glimpse_cost": 0.1}, {"task": EndsOnTheRight}]
)
@pytest.mark.parametrize("reward", ["final", "gain"])
@pytest.mark.parametrize("restart", [False, True])
def test_episodes_that_end_unknown_to_the_host_are_the_same(keywords, reward, restart):
    keywords = noise() | keywords | {"reward": reward, "glimpses": 4}
    keywords |= {"canvas": 8, "saccade_noise": 0.1}
    arrays, tensors = (gym.make_vec("EvaImages-v0", 6, device=x, **keywords) for x in (None, "cpu"))
    options = {"hold": True, "reveal_label": True}
    assert_same(tensors.reset(seed=0, options=options), arrays.reset(seed=0, options=options), 1e-6)
    arrays.action_space.seed(0)
    ends = []
    for step in range(7):
        actions = arrays.action_space.sample()
        ends.append((expected := arrays.step(actions))[2].sum())
        assert_same(tensors.step(torch.tensor(actions)), expected, 1e-5)
        if restart and step == 1:
            mask = {"reset_mask": np.arange(6) < 2}
            assert_same(tensors.reset(options=mask), arrays.reset(options=mask), 1e-5)
    assert 0 < ends[0] < 6
