from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from eva_agents import analysis
from eva_gym import evaluate
from eva_gym.gaze.saliency import spectral_residual
from support import noise, tiny_eva, two_class_rollouts

EPISODES = two_class_rollouts(
    [[0.4, 0.95], [0.1, 0.95], [0.9, 0.95], [0.5, 0.35], [0.2, 0.01]], [0, 0, 1, 1, 0]
)


def test_confusion_and_calibration_can_be_worked_out_by_hand():
    assert analysis.confusion(EPISODES).tolist() == [[2, 1], [1, 1]]
    silent = replace(EPISODES, answered=np.tile(EPISODES.labels[:, None] == 0, 2))
    assert analysis.confusion(silent).tolist() == [[2, 1], [0, 0]]
    found = analysis.calibration(EPISODES)
    np.testing.assert_allclose(found[:3], [[0.65, 0.96], [1, 0.5], [1, 4]])
    assert found.error == pytest.approx((0.35 + 4 * 0.46) / 5)
    with pytest.raises(ValueError, match="probabilities"):
        analysis.calibration(replace(EPISODES, scores=EPISODES.scores.round()))


def test_the_examples_are_what_their_names_say():
    assert analysis.revisions(EPISODES).tolist() == [1, 0]
    assert analysis.failures(EPISODES).tolist() == [4, 2]
    other = two_class_rollouts([[0.3], [0.1], [0.9], [0.1], [0.4]], EPISODES.labels)
    assert analysis.divergent([EPISODES, other]).tolist() == [1, 0]


def test_trajectories_are_class_means_along_the_direction_that_varies():
    states = np.outer([1, 3, 1, 3, -2, -4, -2, -4, 1, 3], [0.6, 0.8, 0]).reshape(5, 2, 3)
    found = analysis.trajectories(replace(EPISODES, traces={"upper": states}), "upper")
    np.testing.assert_allclose(found.means[..., 0], [[1, 3], [-2, -4]], atol=1e-9)
    np.testing.assert_allclose(found.explained, [1, 0], atol=1e-9)


def test_saliency_finds_the_odd_spot_and_not_the_seam_of_a_gradient():
    image = np.tile(np.linspace(0, 200, 64).astype(np.uint8)[:, None], (64, 1, 1))
    image[10:14, 40:44] = 255
    peak = np.unravel_index(spectral_residual(image).argmax(), (64, 64))
    np.testing.assert_allclose(peak, (12, 42), atol=2)


class Watcher:
    """Walks to the right, and keeps every episode's locations."""

    def __init__(self):
        self.seen = []

    def predict(self, observation, state, episode_start, deterministic):
        self.seen.append(observation["location"])
        return np.pad(observation["location"] + (0.1, 0), ((0, 0), (0, 3))), None


def test_each_perturbation_shows_the_policy_what_its_name_says():
    policy, envs = Watcher(), gym.make_vec("EvaImages-v0", 12, glimpses=5, **noise())
    found = analysis.perturbations(policy, envs, evaluate(policy, envs))
    paths = dict(zip(found, np.reshape(policy.seen, (6, 5, 12, 2)), strict=True))
    assert not paths["centre"].any()
    assert (paths["corner"] == (1, -1)).all()
    assert np.abs(paths["random"]).max() > 0.9
    assert (paths["shuffled"] != paths["learned"]).any()
    np.testing.assert_equal(np.sort(paths["shuffled"], axis=0), paths["learned"])
    np.testing.assert_allclose(np.abs(paths["grid"][1:]), 0.3)


def test_sensitivity_disturbs_a_copy_of_the_agent_and_only_where_there_is_a_state():
    agent, keywords = tiny_eva()
    envs = gym.make_vec("EvaImages-v0", 12, **keywords)
    own = evaluate(agent, envs)
    found = analysis.sensitivity(agent, envs, own)
    assert found["state noise 1.0"] != found["as trained"] != found["start: centre"]
    np.testing.assert_equal(evaluate(agent, envs).scores, own.scores)
    found = analysis.sensitivity(Watcher(), envs, own)
    assert list(found)[-1] == "start: bottom right"
    assert found["start: centre"]["first_saccade"] == pytest.approx(11.2)
