from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from eva_gym import Rollouts, evaluate
from support import assert_same, noise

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
    np.savez("newer.npz", format_version=2)
    with pytest.raises(ValueError, match="Upgrade"):
        Rollouts.load("newer.npz")
