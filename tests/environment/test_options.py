"""Stopping, rewards, relative moves and the canvas."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from eva_gym import DiscreteActions
from eva_gym.envs.sampler import Sampler
from eva_gym.envs.scene import Scene
from eva_gym.sources.windowed import PictureList
from support import assert_same, noise

RIGHT, WRONG = [0.2, 0.7, 0.1], [0.5, 0.25, 0.25]  # for image 1


def rewards_of(actions, **options):
    env = gym.make("EvaImages-v0", glimpses=4, **noise(), **options)
    env.reset(options={"index": 1})
    steps = [env.step(np.r_[0, 0, action]) for action in actions]
    assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
    return [step[1] for step in steps]


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("final", [0, 0, 0, 1]),
        ("dense", [0.25, 0, 0, 0.25]),
        ("gain", [1, -1, 0, 1]),
        ("log_loss", np.log([0.7, 0.25, 1e-6 / 3, 0.7])),
    ],
)
def test_each_reward_pays_what_it_says(reward, expected):
    paid = rewards_of([RIGHT, WRONG, [3, -1, 0], RIGHT], reward=reward)
    assert paid == pytest.approx(expected, rel=1e-5)


def test_a_stop_answers_now_and_each_further_glimpse_costs():
    go, stop = [*WRONG, 0], [*RIGHT, 0.01]
    options = {"stop": True, "glimpse_cost": 0.125}
    assert rewards_of([stop], **options) == [1]
    assert rewards_of([go, go, stop], **options) == [-0.125, -0.125, 1]
    assert rewards_of([go] * 4, **options) == [-0.125] * 3 + [0]


def test_a_relative_move_is_clipped_and_stays_in_the_image():
    env = gym.make("EvaImages-v0", moves="relative", max_step=0.5, **noise())
    env.reset(options={"fixation": (0.25, 0)})
    places = [env.step([*move, 0, 0, 0])[0]["location"] for move in [(0.5, -7), (9, 0), (1, 1)]]
    assert_same(places, [(0.5, -0.5), (1, -0.5), (1, 0)])


def test_the_canvas_shows_what_was_seen_where_it_was_seen():
    keywords = noise(width=40) | {"fovea": 4, "scales": 2}
    env = gym.make("EvaImages-v0", canvas=20, **keywords)
    env.reset(options={"index": 0, "fixation": (-0.5, -0.4)})
    canvas = env.step([0.5, 0.4, 0, 0, 0])[0]["canvas"]
    image = keywords["images"][0].reshape(20, 20, 2, 3).mean(axis=2).transpose(2, 0, 1) / 255
    sharp = canvas[3] == 1
    assert (sharp.sum(), (canvas[3] > 0).sum()) == (2 * 4 * 2, 2 * 8 * 4)
    assert sharp[4:8, 4:6].all()
    np.testing.assert_allclose(canvas[:3, sharp], image[:, sharp], atol=0.04)
    assert env.reset()[0]["canvas"][3].sum() < canvas[3].sum()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"glimpse_cost": 0.1}, "unless the agent may stop"),
        ({"stop": True, "reward": "dense"}, "would punish stop"),
        ({"max_step": 0.5}, "these are absolute"),
        ({"moves": "relative"}, "need a max_step"),
        ({"stop": True, "glimpse_cost": -1}, "glimpse_cost must"),
        ({"blur": 1, "scales": 1}, "has none"),
        ({"scotoma": math.nan}, "scotoma must"),
        ({"scotoma": 50}, "over twice"),
        ({"contrast": -1}, "contrast must"),
        ({"saccade_noise": "0.1"}, "saccade_noise must"),
    ],
)
def test_contradictions_are_refused_with_the_reason(options, reason):
    with pytest.raises(ValueError, match=reason):
        gym.make("EvaImages-v0", **noise(), **options)


def mixed_sizes():
    images = [noise(1, 12 + n, 20 - n, seed=n)["images"][0] for n in range(7)]
    return {"images": PictureList(images, np.arange(7) % 3, list("abc"))}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("data", "device", "wrapper"),
    [(noise(), None, None), (noise(), "cpu", None), (mixed_sizes(), None, DiscreteActions)],
    ids=["arrays", "tensors", "windows and discrete actions"],
)
def test_slots_that_stop_apart_behave_as_gymnasiums_own_copies(mode, data, device, wrapper):
    options = {"stop": True, "glimpse_cost": 0.25, "reward": "gain", "start": "center"}
    options |= {"glimpses": 4, "canvas": 5, "overview": (4, 6), **data}
    wrapper, indices = wrapper or (lambda env: env), []

    class Follower(gym.Wrapper):
        """Takes its images from the pass of the native batch."""

        def reset(self, *, seed=None, options=None):
            sampler = native.unwrapped.core.sampler
            indices.append(Sampler(sampler.size, sampler.seed, len(indices)).draw(1)[0])
            return self.env.reset(options={"index": indices[-1]})

    native = wrapper(gym.make_vec("EvaImages-v0", 3, autoreset_mode=mode, device=device, **options))
    copies = gym.vector.SyncVectorEnv(
        [lambda: wrapper(Follower(gym.make("EvaImages-v0", **options)))] * 3, autoreset_mode=mode
    )
    assert_same(native.reset(seed=0), copies.reset(), 1e-6)
    native.action_space.seed(0)
    for number in range(30):
        actions = native.action_space.sample()
        result, expected = native.step(actions), copies.step(actions)
        assert_same(result, expected, 1e-6)
        mask = expected[2] if mode is AutoresetMode.DISABLED else np.arange(3) == number % 9
        if mask.any():
            resets = (envs.reset(options={"reset_mask": mask}) for envs in (native, copies))
            assert_same(*resets, 1e-6)
    assert len(indices) > 20


def test_a_held_slot_terminates_once_and_the_retina_leaves_it_alone(monkeypatch):
    envs, read, glimpse = gym.make_vec("EvaImages-v0", 3, stop=True, **noise()), [], Scene.glimpse
    first, _ = envs.reset(options={"index": [0, 1, 3], "hold": True})
    monkeypatch.setattr(
        Scene, "glimpse", lambda s, at, *a: read.append(len(at)) or glimpse(s, at, *a)
    )
    steps = [envs.step(np.c_[np.zeros((3, 5)), np.arange(3) <= n]) for n in range(4)]
    assert_same([step[2] for step in steps], np.eye(4, 3, dtype=bool))
    assert_same([step[1] for step in steps], np.eye(4, 3) * [1, 0, 1])
    assert_same(steps[3][0]["fovea"][0], first["fovea"][0])
    assert read == [2, 1]


def test_without_autoreset_one_finished_slot_blocks_the_next_step():
    envs = gym.make_vec("EvaImages-v0", 2, stop=True, autoreset_mode="Disabled", **noise())
    envs.reset()
    envs.step(np.c_[np.zeros((2, 5)), [0, 1]])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step(np.zeros((2, 6)))
    for mask in ([True], [False, False], [0, 1]):
        with pytest.raises(ValueError, match="2 booleans"):
            envs.reset(options={"reset_mask": np.array(mask)})
