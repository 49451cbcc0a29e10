import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from support import assert_same, noise


def make(**keywords):
    return gym.make("EvaImages-v0", **noise() | keywords)


def test_an_episode_follows_the_specification():
    env = make(glimpses=3)
    seen, info = env.reset(options={"index": 4, "fixation": (0.5, -7)})
    assert list(seen) == ["fovea", "location", "periphery", "time"]
    assert_same(
        (seen["location"], seen["time"], info), ([0.5, -1], np.float32([1 / 3]), {"index": 4})
    )
    right = [0.25, 0.5, 0, 1, 0]
    for glimpse in (2, 3):
        seen, *rest = env.step(right)
        assert rest == [0, False, False, {"index": 4}]
        assert_same((seen["location"], seen["time"]), (right[:2], np.float32([glimpse / 3])))
    last, *rest = env.step([-1, -1, *right[2:]])
    assert rest == [1, True, False, {"index": 4, "label": 1}]
    assert_same(last, seen)
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(right)


@pytest.mark.parametrize(
    ("scores", "answer"), [([5, 9, 7], 1), ([0, 2, 2], 1), ([0, 0, 0], 0), ([1, 1, 1 + 1e-12], 2)]
)
def test_the_highest_unclipped_score_answers_and_a_tie_goes_to_the_lowest(scores, answer):
    env = make(glimpses=1)
    for label in range(3):
        env.reset(options={"index": label})
        assert env.step(np.array([0, 0, *scores]))[1] == (label == answer)


def test_changing_an_observation_or_an_action_later_does_not_reach_the_episode():
    env, action = make(glimpses=2, overview=3), np.float32([0.5, 0.5, 1, 0, 0])
    env.reset(seed=0)
    seen, *_ = env.step(action)
    expected = {key: value.copy() for key, value in seen.items()}
    for array in (action, *seen.values()):
        array[:] = 0
    assert_same(env.step(action)[0], expected)


def test_random_starts_fill_the_places_where_the_fovea_is_inside():
    envs = gym.make_vec("EvaImages-v0", 4000, **noise(height=16, width=32))
    starts = envs.reset(seed=0)[0]["location"]
    np.testing.assert_allclose(starts.max(axis=0), [0.75, 0.5], atol=0.005)
    np.testing.assert_allclose(starts.min(axis=0), [-0.75, -0.5], atol=0.005)
    assert not make(start="center").reset()[0]["location"].any()


def test_reveal_label_tells_it_from_reset_on():
    env = make(reveal_label=True)
    assert env.reset(options={"index": 2})[1] == {"index": 2, "label": 2}
    assert env.step(np.zeros(5))[4] == {"index": 2, "label": 2}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([np.nan, 0, 0, 0, 0], "NaN"),
        ([0, 0, 0, np.nan, 0], "NaN"),
        ([0, 0], r"shape \(2,\) and must have \(5,\)"),
        (np.zeros((1, 5)), "shape"),
        (3, "shape"),
        ({"x": 1}, "5 numbers"),
    ],
)
def test_a_bad_action_is_refused_and_costs_no_glimpse(action, message):
    env = make(glimpses=4).unwrapped
    env.reset()
    with pytest.raises(ValueError, match=message):
        env.step(action)
    assert env.step(np.zeros(5))[0]["time"] == 0.5


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fovea": 21}, "larger than the 20×20 images"),
        ({"fovea": 2.5}, "whole number"),
        ({"glimpses": 0}, "glimpses must"),
        ({"scales": 7}, "fewer scales"),
        ({"overview": 10**6}, "overview.* must"),
        ({"start": "centre"}, "'center'"),
        ({"glimpse": 3}, "Unknown keyword 'glimpse'.*'glimpses'"),
        ({"split": "test"}, "Unknown keyword 'split'"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        make(**keywords)


@pytest.mark.parametrize("env_id", ["EvaCIFAR10-v0", "EvaDigits-v0"])
def test_splits_are_checked_and_held_out_ones_keep_their_labels(env_id):
    with pytest.raises(ValueError, match=r"Unknown split 'valid'.*'val'"):
        gym.make(env_id, split="valid")
    for split in ("val", "test"):
        with pytest.raises(ValueError, match="reveal_label"):
            gym.make(env_id, split=split, reveal_label=True)


@pytest.mark.parametrize(
    "options", [{"index": 12}, {"index": -1}, {"index": 1.5}, {"fixation": (0, np.nan)}, {"i": 1}]
)
def test_bad_reset_options_are_refused(options):
    with pytest.raises(ValueError, match="option"):
        make().reset(options=options)
