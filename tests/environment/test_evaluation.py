from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from eva_agents import Sb3VecEnv
from eva_gym import Rollouts, evaluate
from support import FORKS, assert_same, noise

SHADES = np.array([0, 2, 1, 1, 0, 2, 2])
DATA = {
    "images": np.broadcast_to((SHADES * 100).astype(np.uint8)[:, None, None], (7, 20, 24)),
    "labels": [0, 2, 1, 1, 0, 2, 0],  # the last is not its shade
    "glimpses": 3,
}


class ShadeReader:
    """Answers with the shade that it sees, and moves halfway to the centre."""

    def predict(self, observation, state, episode_start, deterministic):
        shade = observation["fovea"].max(axis=(-1, -2)) * 2.55
        scores = -abs(shade - np.arange(3))
        steps = np.where(episode_start, 1, (0 if state is None else state) + 1)
        return np.concatenate([observation["location"] / 2, scores], axis=-1), steps

    def trace(self, state):
        return {"steps": state}


class ShadeStopper(ShadeReader):
    """Takes one glimpse more than the shade's number."""

    def predict(self, observation, state, episode_start, deterministic):
        actions, steps = super().predict(observation, state, episode_start, deterministic)
        return np.c_[actions, steps - actions[:, 2:].argmax(axis=1)], steps


def run(**changes):
    return evaluate(ShadeReader(), "EvaImages-v0", **DATA | changes)


def test_each_image_is_shown_once_in_order():
    rollouts = run(batch_size=3, traces=True)
    assert_same((rollouts.indices, rollouts.predictions), (np.arange(7), SHADES))
    assert_same((rollouts.labels, rollouts.accuracy_by_glimpse), (DATA["labels"], [6 / 7] * 3))
    assert (rollouts.accuracy, rollouts.image_size) == (6 / 7, (20, 24))
    assert_same(rollouts.fixations[:, 1:], rollouts.fixations[:, :-1] / 2)
    assert_same(rollouts.traces, {"steps": [[1, 2, 3]] * 7})


def test_first_fixations_depend_only_on_the_seed_and_the_image():
    starts = run().fixations[:, 0]
    assert len(np.unique(starts)) == 14
    assert_same(run(batch_size=2).fixations[:, 0], starts)
    assert_same(run(indices=[5, 2]).fixations[:, 0], starts[[5, 2]])
    assert not np.isin(run(seed=1).fixations[:, 0], starts).any()


@pytest.mark.parametrize(
    "keywords", [None, {}, {"autoreset_mode": "SameStep"}, {"device": "cpu"}], ids=str
)
def test_a_made_environment_gives_what_the_id_gives(keywords):
    if keywords is None:
        env = gym.make("EvaImages-v0", **DATA)
    else:
        env = gym.make_vec("EvaImages-v0", 4, **DATA, **keywords)
    assert_same(vars(evaluate(ShadeReader(), env, traces=True)), vars(run(traces=True)))


@pytest.mark.parametrize("kind", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
@FORKS
def test_gymnasiums_vector_environments_give_what_the_id_gives(kind, mode):
    envs = kind([lambda: gym.make("EvaImages-v0", stop=True, **DATA)] * 3, autoreset_mode=mode)
    with closing(envs):
        found = evaluate(ShadeStopper(), envs, traces=True)
    assert_same(
        vars(found), vars(evaluate(ShadeStopper(), "EvaImages-v0", stop=True, traces=True, **DATA))
    )


def test_stopped_episodes_have_their_lengths_and_can_be_played_to_the_end():
    stopped, whole = (
        evaluate(ShadeStopper(), "EvaImages-v0", stop=True, traces=True, ignore_stop=ignore, **DATA)
        for ignore in (False, True)
    )
    assert_same((stopped.lengths, whole.lengths), (SHADES + 1, [3] * 7))
    taken = np.arange(3) <= SHADES[:, None]
    assert_same(stopped.fixations, np.where(taken[..., None], whole.fixations, np.nan))
    assert_same(stopped.traces["steps"], np.minimum([1, 2, 3], SHADES[:, None] + 1))
    assert_same(stopped.predictions, SHADES)


def test_a_model_is_given_observations_as_vec_normalize_gave_them():
    envs = VecNormalize(Sb3VecEnv(gym.make_vec("EvaImages-v0", 4, **DATA)))
    model = PPO("MultiInputPolicy", envs, n_steps=3, batch_size=12, seed=0).learn(12)
    normalizing = SimpleNamespace(
        predict=lambda o, *rest: model.predict(envs.normalize_obs(o), *rest)
    )
    assert_same(*(evaluate(each, "EvaImages-v0", **DATA).scores for each in (model, normalizing)))
    model.save("model.zip")
    with pytest.warns(UserWarning, match="VecNormalize.load"):
        evaluate(PPO.load("model.zip"), "EvaImages-v0", **DATA)


def test_dictated_fixations_overrule_the_policy_beneath_a_wrapper():
    env = gym.make("EvaImages-v0", **DATA)
    mirrored = gym.wrappers.TransformAction(env, lambda action: action * [-1, 1, 1, 1, 1], None)
    fixations = np.full((7, 3, 2), np.nan)
    fixations[0, 0], fixations[1, 1] = (0.5, 0.25), (-0.5, 4)
    paths = evaluate(ShadeReader(), mirrored, fixations=fixations).fixations
    assert_same(paths[0], [(0.5, 0.25), (-0.25, 0.125), (0.125, 0.0625)])
    assert_same(paths[1], [run().fixations[1, 0], (-0.5, 1), (0.25, 0.5)])
    assert np.isnan(fixations[2:]).all()


def test_an_sb3_model_is_a_policy_and_the_default_split_is_test():
    model = PPO("MultiInputPolicy", gym.make("EvaDigits-v0", split="val"), seed=0)
    assert evaluate(model, "eva_gym:EvaDigits-v0").scores.shape == (1785, 6, 10)


def test_a_policys_sensing_is_used_and_never_silently_replaced():
    policy = ShadeReader()
    policy.sensing = {"glimpses": 4}
    assert evaluate(policy, "EvaImages-v0", **noise(channels=1)).scores.shape[1] == 4
    with pytest.raises(ValueError, match=r"trained with \{'glimpses': 4\}"):
        evaluate(policy, gym.make("EvaImages-v0", **DATA))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fixations": np.zeros((7, 2, 2))}, r"shape \(7, 3, 2\)"),
        ({"indices": [7]}, "0 to 6"),
        ({"indices": []}, "0 to 6"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        run(**changes)


def test_rollouts_are_saved_whole_and_never_overwritten():
    rollouts = run(traces=True)
    rollouts.save("rollouts.npz")
    with pytest.raises(FileExistsError):
        run(seed=1).save("rollouts.npz")
    assert_same(vars(Rollouts.load("rollouts.npz")), vars(rollouts))


def test_damaged_and_newer_rollouts_are_refused():
    run().save("whole.npz")
    Path("cut.npz").write_bytes(Path("whole.npz").read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        Rollouts.load("cut.npz")
    np.savez("newer.npz", format_version=4)
    with pytest.raises(ValueError, match="Upgrade"):
        Rollouts.load("newer.npz")


class Counting:
    def __init__(self):
        self.batches = []

    def predict(self, observation, state, episode_start, deterministic):
        if episode_start.all():
            self.batches.append(len(episode_start))
        return np.zeros((len(episode_start), 5)), None


@pytest.mark.parametrize(("batch_size", "batches"), [(None, [7]), (4, [4, 3])])
def test_no_time_is_spent_on_filling_up_a_batch(batch_size, batches):
    rollouts = evaluate(policy := Counting(), "EvaImages-v0", batch_size=batch_size, **DATA)
    assert (policy.batches, rollouts.labels.tolist()) == (batches, DATA["labels"])


def test_a_policy_that_comes_with_its_environment_gets_batches_of_that_size():
    evaluate(policy := Counting(), gym.make_vec("EvaImages-v0", 4, **DATA))
    assert policy.batches == [4, 4]
