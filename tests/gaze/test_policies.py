"""Any policy in front of people's pictures: its scanpaths, and its forecasts of theirs."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from eva_gym import gaze
from eva_gym.gaze import Frame, Recordings, Scanpath
from support import assert_same

SIDES = {"left": -0.5, "right": 0.5}


def people(forced=False):
    """Two people look at the bright half of a wide picture, first high and then low."""
    stimuli = {name: np.zeros((20, 40, 3), np.uint8) for name in SIDES}
    stimuli["left"][:, :20] = stimuli["right"][:, 20:] = 255
    paths = [
        Scanpath(
            name, subject, np.array([(0, 0), (x, -0.5), (x, 0.5)][not forced :]), forced=forced
        )
        for name, x in SIDES.items()
        for subject in "ab"
    ]
    return Recordings(paths, stimuli, dict.fromkeys(SIDES, Frame(40, 20)))


class Moth:
    """Goes to the brighter side of its first glimpse, and foresees a change of height."""

    def predict(self, observation, state, episode_start, deterministic):
        fovea = observation["fovea"].mean(axis=(1, 2))
        side = np.sign(fovea[:, -1] - fovea[:, 0]) / 2 if state is None else state[0]
        actions = np.zeros((len(side), 12))
        actions[:, 0], actions[:, 1] = side, 0.25
        return actions, (side, observation["location"][:, 1] < 0)

    def forecast(self, state, side):
        quarters = np.zeros((len(state[0]), 2, 2), np.float32)
        quarters[np.arange(len(quarters)), state[1].astype(int), (state[0] > 0).astype(int)] = 1
        return quarters.repeat(side // 2, axis=1).repeat(side // 2, axis=2)


@pytest.mark.parametrize(("fit", "y"), [(None, 0.25), ("pad", 0.5)])
def test_a_policy_needs_only_predict_and_its_fixations_are_in_peoples_frame(fit, y):
    moth = Moth()
    moth.picture_fit = fit
    for path in gaze.scanpaths_of(moth, people(), rollouts=1, glimpses=2):
        assert_same((path.fixations, path.forced), ([(0, 0), (SIDES[path.image], y)], True))


def test_a_stock_model_sees_peoples_pictures_in_its_own_environment():
    env = gym.make("EvaDigitsEasy-v0", side=2)
    model, task = PPO("MultiInputPolicy", env, seed=0), env.unwrapped.core
    made = gaze.scanpaths_of(model, people(), env=env, deterministic=True)
    by_id = gaze.scanpaths_of(model, people(), env="EvaDigitsEasy-v0", side=2, deterministic=True)
    assert_same(*([path.fixations for path in each] for each in (made, by_id)))
    assert (len(made), made[0].fixations.shape) == (6, (6, 2))
    assert not np.array_equal(made[0].fixations, made[1].fixations)
    assert env.unwrapped.core is task


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("fit", [None, "pad"])
def test_conditional_scores_of_a_forecast_of_the_right_quarter_have_a_closed_form(forced, fit):
    moth = Moth()
    moth.picture_fit = fit
    scores = gaze.score_conditional(people(forced), {"moth": moth})
    own, swapped, bias = (scores.intervals(row) for row in ("moth", "moth, swapped", "centre bias"))
    slack = 0.02 if fit else 1e-6  # the margins are cut off by interpolation
    assert (own["nss"][0], own["auc"][0]) == pytest.approx((3**0.5, 7 / 8), abs=slack)
    assert (swapped["nss"][0], bias["information_gain"][0]) == pytest.approx(
        (-(3**-0.5), 0), abs=slack
    )
    # The other image's density is nil here, so the baseline is its uniform hundredth.
    gains = own["information_gain"][0], swapped["information_gain"][0]
    assert gains == pytest.approx((np.log2((4 * 0.99 + 0.01) / 0.01), 0), abs=1e-3)


def test_the_index_is_a_pictures_number_among_the_environments_own_images():
    class Notes(gym.Wrapper):
        def reset(self, **keywords):
            observation, info = self.env.reset(**keywords)
            indices.append(info.get("index"))
            return observation, info

    recorded, indices = people(), []
    images = np.stack([np.full((20, 40, 3), 9, np.uint8)] * 2 + [recorded.stimuli["left"]])
    env = gym.make("EvaImages-v0", images=images, labels=[0, 9, 1], glimpses=1)

    class Still:
        def predict(self, *_):
            return np.zeros(12), None

    gaze.scanpaths_of(Still(), recorded, env=Notes(env), rollouts=1)
    assert dict(zip(recorded.images, indices, strict=True)) == {"left": 2, "right": None}
