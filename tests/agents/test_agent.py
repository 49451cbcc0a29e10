import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import eva_agents
from eva_gym import evaluate
from eva_gym.basics.grids import grid_points
from support import assert_same, noise, tiny_eva


def test_single_and_batched_observations_give_the_same_actions():
    agent, keywords = tiny_eva()
    env = gym.make("EvaImages-v0", **keywords)
    one_by_one, batched = evaluate(agent, env), evaluate(agent, "EvaImages-v0", **keywords)
    np.testing.assert_allclose(one_by_one.fixations, batched.fixations, atol=1e-5)
    np.testing.assert_allclose(one_by_one.scores, batched.scores, atol=1e-5)
    np.testing.assert_allclose(batched.scores.sum(axis=2), 1, atol=1e-5)
    assert agent.predict(env.reset()[0])[0] in env.action_space


def test_episode_start_clears_the_state_of_its_own_rows():
    agent, keywords = tiny_eva()
    seen, _ = gym.make_vec("EvaImages-v0", 2, **keywords).reset(seed=0)
    fresh, state = agent.predict(seen, deterministic=True)
    carried, _ = agent.predict(seen, state, np.array([False, False]), deterministic=True)
    mixed, _ = agent.predict(seen, state, np.array([True, False]), deterministic=True)
    assert_same(mixed, [fresh[0], carried[1]])
    assert not np.allclose(fresh, carried)


def test_sb3s_evaluate_policy_runs_our_agents():
    agent, keywords = tiny_eva(start="center")
    expected = evaluate(agent, "EvaImages-v0", **keywords).accuracy
    env = Monitor(gym.make("EvaImages-v0", **keywords))
    assert evaluate_policy(agent, env, n_eval_episodes=12)[0] == pytest.approx(expected)
    assert 0 < expected < 1


def test_sampling_follows_the_seed_and_leaves_torchs_generator_alone():
    agent, keywords = tiny_eva(start="center")
    before = torch.get_rng_state()
    first, again, other = (
        evaluate(agent, "EvaImages-v0", **keywords, seed=seed, deterministic=False).fixations
        for seed in (1, 1, 2)
    )
    assert_same(first, again)
    assert not np.allclose(first, other)
    assert torch.get_rng_state().equal(before)


def test_other_sensing_is_never_silent():
    agent, keywords = tiny_eva()
    with pytest.warns(UserWarning, match="trained on 4 glimpses"):
        agent.predict(gym.make("EvaImages-v0", **keywords | {"glimpses": 12}).reset()[0])
    with pytest.raises(ValueError, match="'fovea': 8"):
        agent.predict(gym.make("EvaImages-v0", **keywords, fovea=6).reset()[0])


def test_the_controls_keep_the_fovea_inside_and_ignore_the_image():
    agent, keywords = tiny_eva(glimpses=5)

    def paths(kind):
        agent.fixations = kind
        return evaluate(agent, "EvaImages-v0", **keywords, indices=[0, 1] * 200).fixations[:, 1:]

    assert not paths("center").any()
    corners = np.tile([(-0.3, -0.3), (0.3, -0.3), (-0.3, 0.3), (0.3, 0.3)], (400, 1, 1))
    np.testing.assert_allclose(paths("grid"), corners, atol=1e-6)
    quantiles = np.quantile(paths("random"), [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quantiles, [-0.6, -0.3, 0, 0.3, 0.6], atol=0.03)


@pytest.mark.parametrize("count", range(1, 30))
def test_a_grid_has_as_many_distinct_points_as_asked(count):
    assert len(set(grid_points(count))) == count


def test_an_agent_whose_state_grows_starts_a_new_episode():
    class Remembering(eva_agents.Agent):
        def __init__(self, spec):
            super().__init__(spec)
            self.head = torch.nn.Linear(2, 3)

        def initial_state(self, observation):
            return {"places": observation["location"][:, None, :][:, :0]}

        def step(self, observation, state):
            places = torch.cat([state["places"], observation["location"][:, None]], dim=1)
            fixation = torch.distributions.Normal(places[:, -1], 0.1)
            return eva_agents.Step(
                self.head(places.mean(dim=1)), fixation, None, {"places": places}
            )

    envs = gym.make_vec("EvaImages-v0", 2, glimpses=2, **noise())
    agent, (first, _) = Remembering(eva_agents.Spec.of(envs)), envs.reset(seed=0)
    action, state = agent.predict(first)
    _, state = agent.predict(envs.step(action)[0], state)
    assert agent.predict(first, state, np.ones(2, bool))[1]["places"].shape == (2, 1, 2)
    with pytest.raises(ValueError, match="must start together"):
        agent.predict(first, state, np.array([True, False]))
