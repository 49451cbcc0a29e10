"""`evaluate` plays the task that a user's wrappers make."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from gymnasium.wrappers.vector import TransformReward

import eva_gym
from support import noise

KEYWORDS = noise(6) | {"glimpses": 4}  # the labels are 0, 1, 2, 0, 1, 2


class Counting:
    """It answers 0 after its first glimpse, 1 after its second, and 2 from then on."""

    def predict(self, observation, state, episode_start, deterministic):
        answers = np.rint(4 * observation["time"][..., 0] - 1).astype(int).clip(0, 2)
        return np.concatenate([observation["location"] / 2, np.eye(3)[answers]], axis=-1), None


class EndingInTurn(gym.vector.VectorWrapper):
    """Slot n ends at step n + 1, by turns terminated and truncated."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions):
        seen, rewards, terminated, _, info = self.env.step(actions)
        slots, self.steps = np.arange(self.num_envs), self.steps + 1
        ends = slots + 1 == self.steps
        return seen, rewards + 10, terminated | ends & (slots != 1), ends & (slots == 1), info


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_each_episode_ends_and_is_paid_as_a_vector_wrapper_says(mode):
    envs = EndingInTurn(gym.make_vec("EvaImages-v0", 3, mode, **KEYWORDS))
    rollouts = eva_gym.evaluate(Counting(), envs)
    assert (rollouts.lengths.tolist(), rollouts.accuracy) == ([1, 2, 3] * 2, 1)
    assert rollouts.rewards.tolist() == [[10, 0, 0, 0], [10, 10, 0, 0], [10, 10, 10, 0]] * 2
    assert eva_gym.controls(Counting(), envs, validation=envs)["swapped"]["accuracy"] == 1


@pytest.mark.parametrize("copies", [False, True])
def test_a_time_limit_cuts_the_episodes_short(copies):
    env = TimeLimit(gym.make("EvaImages-v0", **KEYWORDS), 2)
    if copies:
        env = gym.make_vec(
            "EvaImages-v0", 4, "sync", wrappers=[lambda e: TimeLimit(e, 2)], **KEYWORDS
        )
    rollouts = eva_gym.evaluate(Counting(), env)
    assert (rollouts.lengths.tolist(), rollouts.predictions.tolist()) == ([2] * 6, [1] * 6)


def test_rewards_are_those_of_the_wrapper_and_are_saved():
    envs = TransformReward(gym.make_vec("EvaImages-v0", 4, **KEYWORDS), lambda r: -100 * r)
    eva_gym.evaluate(Counting(), envs).save("rollouts.npz")
    rewards = eva_gym.Rollouts.load("rollouts.npz").rewards
    assert rewards.tolist() == [[0, 0, 0, -100 * (label == 2)] for label in KEYWORDS["labels"]]


def test_a_task_with_one_class_is_refused():
    with pytest.raises(ValueError, match="only one class"):
        gym.make("EvaImages-v0", **noise(classes=1))
