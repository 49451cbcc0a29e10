import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from eva_gym import DiscreteActions, evaluate
from eva_gym.registration import EASY
from support import SEARCH_IDS, assert_same, noise


def test_moves_span_the_grid_and_the_last_action_answers():
    env = DiscreteActions(gym.make("EvaImages-v0", glimpses=5, **noise(width=40)), side=3)
    assert env.action_space == gym.spaces.Discrete(9 + 3)
    env.reset(options={"index": 2})
    steps = [env.step(action) for action in (9 + 1, 2, 9 + 2, 6, 9 + 2)]
    places = [step[0]["location"] for step in steps[1:]]
    np.testing.assert_allclose(places, [[1.6 / 3, -0.4]] * 2 + [[-1.6 / 3, 0.4]] * 2)
    assert steps[-1][1:3] == (1, True)
    env.reset(options={"index": 2})
    assert [env.step(action)[1] for action in [9 + 2] * 4 + [0]] == [0] * 5
    for action in (12, -1, 0.5, [1, 2]):
        with pytest.raises(ValueError, match="action"):
            env.step(action)


class Repeating:
    def __init__(self, action):
        self.action = action

    def predict(self, observation, state, episode_start, deterministic):
        return np.array([self.action] * len(episode_start)), None


def test_a_move_on_the_last_step_is_no_answer():
    envs = DiscreteActions(gym.make_vec("EvaImages-v0", 4, glimpses=2, reward="dense", **noise()))
    envs.reset(options={"index": 0})
    assert not any(envs.step(np.full(4, 7))[1].any() for _ in range(2))
    moving, answering = (evaluate(Repeating(action), envs) for action in (7, 25))
    assert (moving.accuracy, moving.top(3), {*moving.predictions}) == (0, 0, {-1})
    assert not moving.accuracy_by_glimpse.any() and not moving.scores.any()
    assert answering.accuracy == 1 / 3


@pytest.mark.parametrize(
    ("answers", "space", "go", "stop"),
    [
        ("beside", gym.spaces.MultiDiscrete([9, 3, 2]), [2, 1, 0], [0, 2, 1]),
        ("joint", gym.spaces.Discrete(54), 2 * 6 + 1 * 2, 2 * 2 + 1),
        ("instead", gym.spaces.Discrete(12), 2, 9 + 2),
    ],
)
def test_each_form_holds_the_move_the_answer_and_the_stop(answers, space, go, stop):
    keywords = noise() | {"stop": True, "moves": "relative", "max_step": 0.25}
    env = DiscreteActions(gym.make("EvaImages-v0", **keywords), 3, answers)
    env.reset(options={"index": 2, "fixation": (0, 0)})
    seen, _, ended, *_ = env.step(go)
    assert (env.action_space, seen["location"].tolist(), ended) == (space, [0.25, -0.25], False)
    assert env.step(stop)[1:3] == (1, True)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("env_id", [name for name in EASY if name not in SEARCH_IDS])
def test_an_easy_id_has_a_canvas_a_dense_reward_and_discrete_actions(env_id):
    env, envs = gym.make(env_id, split="val"), gym.make_vec(env_id, 2, split="val")
    check_env(env, skip_render_check=True)
    places = 9 if env_id == "EvaMNISTEasy-v0" else 25
    assert env.action_space == envs.single_action_space == gym.spaces.MultiDiscrete([places, 10])
    assert "canvas" in env.reset(options={"index": 0})[0]
    task = env.unwrapped.core
    assert env.step([3, task.labels[0]])[1] == pytest.approx(1 / task.config.glimpses)
    assert gym.make(env_id, split="val", answers="joint").action_space.n == 10 * places
    assert gym.make(env_id, split="val", side=None).action_space.shape == (12,)
    assert {*evaluate(Repeating([0, 4]), env_id, indices=[0, 1, 2]).predictions} == {4}


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_gymnasiums_checker_passes():
    env = DiscreteActions(gym.make("EvaImages-v0", **noise()))
    check_env(env, skip_render_check=True, skip_close_check=True)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_of_one_equals_the_single_environment(mode):
    keywords = noise() | {"glimpses": 3}
    batch = DiscreteActions(gym.make_vec("EvaImages-v0", 1, autoreset_mode=mode, **keywords))
    single = gym.vector.SyncVectorEnv(
        [lambda: DiscreteActions(gym.make("EvaImages-v0", **keywords))], autoreset_mode=mode
    )
    assert_same(batch.reset(seed=0), single.reset(seed=0))
    for action in np.random.default_rng(0).integers(20, 28, (30, 1)):
        assert_same(batch.step(action), single.step(action))
