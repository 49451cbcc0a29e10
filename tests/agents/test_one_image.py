from dataclasses import replace

import numpy as np
import pytest
import torch

import eva_agents
from eva_agents.core.one_image import needs_environment, play_one
from eva_gym.evaluation.evaluate import evaluate_unlabelled
from support import TINY, assert_same, noise, tiny_eva


def assert_is_the_environments(agent, image):
    plan = np.full((1, agent.spec.glimpses, 2), np.nan)
    plan[:, 0] = 0
    expected = evaluate_unlabelled(agent, [image], fixations=plan, traces=agent.traces_evidence)
    found, length = play_one(agent, image, seed=0), expected.lengths[0]
    assert not needs_environment(agent)
    assert_same(found.fixations, expected.fixations[:, :length])
    assert_same(found.scores, expected.scores[:, :length])
    assert found.deciding == expected.deciding
    return length


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"moves": "relative", "max_step": 0.2},
        {"scotoma": 2, "blur": 1, "scales": 3, "fovea": 4},
        {"overview": 5, "canvas": 6},
        {"rules": "ap-gym", "scales": 1, "moves": "relative", "max_step": 0.5},
    ],
)
def test_one_image_is_played_as_in_an_environment(options):
    agent = tiny_eva(replace(TINY, priority_side=0), **options)[0]
    assert assert_is_the_environments(agent, noise(1)["images"][0]) == 4


@pytest.mark.parametrize(("push", "length"), [(100, 1), (-100, 4)])
def test_the_episode_ends_when_the_agent_stops(push, length):
    agent = tiny_eva(stop=True)[0]
    with torch.no_grad():
        agent.stopper.cues[-1].bias += push
    assert assert_is_the_environments(agent, noise(1)["images"][0]) == length


@pytest.mark.parametrize("size", [(800, 1360), None])
def test_a_large_scene_is_played_as_in_an_environment(size):
    agent = eva_agents.load("eva-signs")
    agent.spec = replace(agent.spec, image_size=size)
    assert_is_the_environments(agent, noise(1, *size or (500, 301))["images"][0])


def test_noise_contrast_controls_and_an_own_predict_still_reach_one_picture():
    agent, image = tiny_eva()[0], noise(1)["images"][0]
    control, own = tiny_eva()[0], tiny_eva()[0]
    control.fixations = "grid"
    own.predict = lambda seen, *_: (np.tile([0.5, 0.5, 0, 1, 0], (len(seen["time"]), 1)), None)
    usual = eva_agents.predict(agent, image).probability
    for other in (agent.with_eye(saccade_noise=0.5), agent.with_eye(contrast=0.2), control, own):
        assert eva_agents.predict(other, image).probability != usual


def test_the_seed_decides_the_answer_of_an_agent_with_noise_of_its_own():
    agent, image = tiny_eva()[0], noise(1)["images"][0]
    agent.classifier.register_forward_hook(lambda _, __, logits: logits + torch.randn_like(logits))
    found = [eva_agents.predict(agent, image, seed=seed).probability for seed in (0, 0, 1)]
    assert found[0] == found[1] != found[2]


def test_a_diverged_agent_is_refused():
    agent = tiny_eva()[0]
    agent.classifier.bias.data[:] = np.nan
    with pytest.raises(ValueError, match="probably diverged"):
        eva_agents.predict(agent, noise(1)["images"][0])
