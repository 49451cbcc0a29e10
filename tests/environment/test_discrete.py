import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from eva_gym import DiscreteActions
from support import assert_same, noise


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
