import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import eva_gym
from eva_gym.envs.core import core_of
from eva_gym.registration import properties_of
from support import noise
from tasks import SENSING, FindTheBox, bright_quarters

SOURCE = bright_quarters(12)
CENTRES = np.array([(boxes[0, :2] + boxes[0, 2:4]) / 2 for boxes in SOURCE.objects])


class EndsWhenFound(FindTheBox):
    def ends(self, turn):
        return self.is_right(turn)


class Cued(FindTheBox):
    def cues(self, indices):
        return {"target": (CENTRES[indices] + 1) / 2}


class FollowsTheCue:
    def predict(self, observation, state, episode_start, deterministic):
        return 2 * observation["target"] - 1, None


def make(task, count=12, **keywords):
    return gym.make_vec("EvaImages-v0", count, images=SOURCE, task=task, **SENSING | keywords)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize(
    ("reward", "paid"), [("final", [0, 0, 1]), ("gain", [0, 1, 0]), ("dense", [0, 1 / 3, 1 / 3])]
)
def test_a_task_whose_answer_is_a_place_pays_for_being_there(reward, paid, device):
    envs = make(FindTheBox, reward=reward, device=device)
    assert envs.single_action_space.shape == (2,)
    _, info = envs.reset(seed=0)
    moves = CENTRES[info["index"]] * np.tile([[1], [-1]], (6, 1))
    rewards = np.array([np.asarray(envs.step(moves)[1]) for _ in range(3)])
    np.testing.assert_allclose(rewards[:, ::2].T, [paid] * 6, atol=1e-6)
    assert not rewards[:, 1::2].any()


def test_a_task_may_end_an_episode_early():
    envs = make(EndsWhenFound, count=2, glimpses=5)
    _, info = envs.reset(seed=0)
    moves = CENTRES[info["index"]] * [[1], [-1]]
    envs.step(moves)
    _, rewards, terminated, _, _ = envs.step(moves)
    assert rewards.tolist() == [1, 0] and terminated.tolist() == [True, False]


def test_cues_follow_their_images_through_resets():
    class Both(Cued, EndsWhenFound):
        pass

    envs, rng = make(Both, count=5), np.random.default_rng(0)
    observation, info = envs.reset(seed=0)
    for _ in range(20):
        assert observation in envs.observation_space
        np.testing.assert_allclose(2 * observation["target"] - 1, CENTRES[info["index"]], atol=1e-6)
        observation, _, _, _, info = envs.step(rng.uniform(-1, 1, (5, 2)))


def test_the_single_environment_of_a_task_passes_gymnasiums_checks():
    env = gym.make("EvaImages-v0", images=SOURCE, task=Cued, **SENSING)
    check_env(env.unwrapped, skip_render_check=True)
    assert isinstance(env.unwrapped.task, Cued) and env.unwrapped.task.source is SOURCE


def test_rollouts_and_controls_go_by_the_tasks_verdict():
    rollouts = eva_gym.evaluate(FollowsTheCue(), make(Cued))
    rollouts.save("found.npz")
    assert eva_gym.Rollouts.load("found.npz").accuracy_by_glimpse.tolist() == [0, 1, 1]
    found = eva_gym.controls(FollowsTheCue(), make(Cued), validation=make(Cued))
    assert found["own"]["accuracy"] == 1 and found["center"]["accuracy"] == 0


def test_a_task_may_judge_classes_in_its_own_way():
    class Parity(eva_gym.Classification):
        def is_right(self, turn):
            return turn.scores.argmax(1) % 2 == turn.labels % 2

    class AnswersZero:
        def predict(self, observation, *_):
            return np.tile([0, 0, 1, 0, 0], (len(observation["time"]), 1)), None

    rollouts = eva_gym.evaluate(AnswersZero(), "EvaImages-v0", task=Parity, **noise())
    assert rollouts.accuracy == eva_gym.stop_early(rollouts, 0.5).accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"task": "find"}, "subclass of eva_gym.Task"), ({"reward": "log_loss"}, "FindTheBox")],
)
def test_what_a_task_cannot_do_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        make(**{"task": FindTheBox} | keywords)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_index_names_the_image_that_is_shown(mode):
    images = np.arange(30, dtype=np.uint8)[:, None, None].repeat(8, 1).repeat(8, 2)
    keywords = {"images": images, "labels": np.arange(30) % 2, "stop": True, "start": "center"}
    envs = gym.make_vec("EvaImages-v0", 4, autoreset_mode=mode, **keywords)
    rng, (observation, info) = np.random.default_rng(0), envs.reset(seed=0)
    for _ in range(20):
        assert (255 * observation["fovea"].max(axis=(1, 2, 3))).round().tolist() == [*info["index"]]
        observation, _, _, _, info = envs.step(rng.uniform(-1, 1, (4, 5)))
    assert gym.make("EvaImages-v0", **keywords).reset(options={"index": 7})[1] == {"index": 7}


@pytest.mark.parametrize("env_id", ["EvaDigits-v0", "EvaDigitsEasy-v0"])
def test_an_id_declares_what_its_images_are(env_id):
    made = gym.make(env_id)
    core, declared = core_of(made), properties_of(env_id, {})
    assert declared == properties_of(made, {})
    assert (declared.side, declared.images) == (max(core.image_size), len(core.source))
