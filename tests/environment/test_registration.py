"""Every registered environment keeps the same contract."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common import env_checker
from stable_baselines3.common.vec_env import SubprocVecEnv

from support import ENV_IDS, assert_same, keywords_for, plain_window

pytestmark = pytest.mark.parametrize("env_id", ENV_IDS)


def make(env_id, **keywords):
    return gym.make(env_id, **keywords_for(env_id), **keywords)


def play(env, steps, seed=0):
    """What the environment returns for seeded actions, resetting when an episode ends."""
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        seen.append(env.step(rng.uniform(-1.2, 1.2, env.action_space.shape).astype(np.float32)))
        if seen[-1][2] is True:
            seen.append(env.reset())
    return seen


def test_gymnasiums_checker_passes(env_id, monkeypatch):
    monkeypatch.setattr("pygame.time.wait", lambda milliseconds: None)
    check_env(make(env_id, overview=5).unwrapped)


@pytest.mark.filterwarnings("ignore:.*(is an image|minimal resolution)")
def test_stable_baselines3s_checker_passes(env_id):
    env_checker.check_env(make(env_id))


def test_a_seed_repeats_the_episodes_and_another_does_not(env_id):
    def episodes(seed):
        env = make(env_id, augment=True)
        return [env.reset(seed=seed), *play(env, 30)]

    assert_same(episodes(1), episodes(1))
    with pytest.raises(AssertionError):
        assert_same(episodes(1), episodes(2))


@pytest.mark.parametrize("maker", [gym.make, lambda name, **k: gym.make_vec(name, 3, **k)])
def test_a_pickled_environment_goes_on_from_mid_episode(env_id, maker):
    env = maker(env_id, **keywords_for(env_id))
    env.reset(seed=0)
    play(env, 2)
    twin = pickle.loads(pickle.dumps(env))
    assert_same(play(twin, 30), play(env, 30))


def test_glimpses_equal_the_plain_reference_at_edges_and_corners(env_id):
    env = make(env_id, glimpses=10)
    task = env.unwrapped.core
    image, retina = task.source[np.array([3])][0], task.retina
    env.reset(options={"index": 3})
    for fixation in [(x, y) for x in (-1, 0.13, 1.5) for y in (-3, -0.4, 1)]:
        seen, *_ = env.step(np.r_[fixation, np.zeros(len(task.source.classes))])
        expected = [plain_window(image, fixation, side, retina.fovea) for side in retina.sides]
        patches = [seen[key] for key in ("fovea", "periphery") if key in seen]
        np.testing.assert_allclose(np.concatenate(patches), np.concatenate(expected), atol=1e-6)
        assert seen in env.observation_space


@pytest.mark.parametrize("reveal_label", [False, True])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_environment_equals_single_ones(env_id, mode, reveal_label):
    keywords = keywords_for(env_id) | {"glimpses": 3, "overview": 4, "reveal_label": reveal_label}
    if reveal_label:
        keywords.pop("split", None)
    native = gym.make_vec(env_id, 2, autoreset_mode=mode, **keywords)

    class Follower(gym.Wrapper):
        """Starts each episode on the image and at the fixation of one slot of the batch."""

        def reset(self, *, seed=None, options=None):
            sampler, slot = native.core.sampler, followers.index(self)
            index = type(sampler)(sampler.size, sampler.seed, sampler.drawn - 2).draw(2)[slot]
            start = native.core.episode.path[0][slot]
            return self.env.reset(options={"index": index, "fixation": start})

    followers = [Follower(gym.make(env_id, **keywords)) for _ in range(2)]
    singles = gym.vector.SyncVectorEnv([lambda f=f: f for f in followers], autoreset_mode=mode)
    native.action_space.seed(0)
    assert_same(native.reset(seed=5), singles.reset())
    endings = 0
    for step in range(25):
        if step == 13:
            assert 1 < len(native.core.episode.path) < 3
            assert_same(native.reset(), singles.reset())
        actions = native.action_space.sample()
        result = native.step(actions)
        assert_same(result, singles.step(actions))
        endings += result[2].all()
    assert endings >= 5


@pytest.mark.parametrize("maker", [gym.make, lambda name, **k: gym.make_vec(name, 3, **k)])
def test_what_was_returned_never_changes(env_id, maker):
    env = maker(env_id, **keywords_for(env_id), overview=4, glimpses=3)
    returned = [env.reset(seed=0)]
    copies = copy.deepcopy(returned)
    for seed in range(9):
        results = play(env, 1, seed)
        returned += results
        copies += copy.deepcopy(results)
    assert_same(returned, copies)


def test_stock_ppo_trains(env_id):
    spawn = env_id == "EvaCIFAR10-v0"  # a new process is slow to start, so only one does
    keywords = keywords_for(env_id) | {"glimpses": 4, "overview": None}

    def maker():
        return gym.make(f"eva_gym:{env_id}", **keywords)

    env = SubprocVecEnv([maker], start_method="spawn") if spawn else maker()
    model = PPO("MultiInputPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0)
    before = copy.deepcopy(model.policy.action_net.weight)
    model.learn(32)
    env.close()
    assert not before.equal(model.policy.action_net.weight)


def test_stepping_does_not_import_torch(env_id):
    own = "dict(images=np.zeros((2, 9, 9), 'uint8'), labels=[0, 1])"
    program = f"""
import sys, numpy as np, gymnasium as gym
keywords = {own if env_id == "EvaImages-v0" else keywords_for(env_id)}
for env in gym.make("eva_gym:{env_id}", **keywords), gym.make_vec("{env_id}", 2, **keywords):
    env.reset()
    env.step(env.action_space.sample())
print("torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
