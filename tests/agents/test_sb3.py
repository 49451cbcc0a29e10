import random
import runpy
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.vec_env import DummyVecEnv

import eva_agents
from eva_agents import Sb3VecEnv, Spec
from eva_agents.cli.train import parse
from eva_agents.sb3.canvas import Canvas
from eva_agents.sb3.configs import ALGORITHMS, OFF_POLICY
from eva_agents.sb3.trainer import Sb3Trainer
from eva_gym import evaluate
from eva_gym.wrappers.transform import spaces_of, wrap
from support import (
    CUE_SENSING,
    ROOT,
    assert_same,
    metrics,
    noise,
    preset_run,
    tiny_run,
)


def test_the_vec_env_equals_dummy_vec_env():
    keywords = noise() | {"glimpses": 3, "reveal_label": True}
    native = Sb3VecEnv(gym.make_vec("EvaImages-v0", 3, **keywords))

    class Follower(gym.Wrapper):
        """Starts each episode on the image and at the fixation of one slot of the batch."""

        def reset(self, **_):
            episode, slot = native.envs.core.episode, followers.index(self)
            index = (keywords["images"] == episode.images[slot]).all(axis=(1, 2, 3)).argmax()
            return self.env.reset(options={"index": index, "fixation": episode.path[0][slot]})

    followers = [Follower(gym.make("EvaImages-v0", **keywords)) for _ in range(3)]
    dummy = DummyVecEnv([lambda f=f: f for f in followers])
    native.seed(0)
    assert_same(dict(native.reset()), dict(dummy.reset()))
    for actions in np.random.default_rng(0).uniform(-1, 1, (10, 3, 5)):
        assert_same(native.step(actions), dummy.step(actions))
        assert native.reset_infos == dummy.reset_infos


def test_the_vec_env_keeps_infos_and_each_slots_options_and_resets_slots_apart():
    batch = gym.make_vec("EvaImages-v0", 3, stop=True, start="center", **noise())
    envs = Sb3VecEnv(gym.wrappers.vector.RecordEpisodeStatistics(batch))
    envs.set_options([{"index": 4}, {"fixation": (0.25, -0.5)}, {"index": 3, "fixation": (1, 1)}])
    assert_same(envs.reset()["location"], [(0, 0), (0.25, -0.5), (1, 1)])
    envs.step(np.c_[np.zeros((3, 5)), [1, 0, 0]])
    seen, rewards, _, infos = envs.step(np.c_[np.zeros((3, 5)), [0, 0, 1]])
    assert_same((seen["time"][:, 0] * 12, rewards), ([2, 3, 1], [0, 0, 1]))
    assert [info.get("episode", {}).get("l") for info in infos] == [None, None, 2]
    assert (infos[2]["label"], infos[2]["terminal_observation"]["time"] * 12) == (0, 2)
    envs.set_options([{}, {"glimpses": 2}, {}])
    with pytest.raises(ValueError, match="may differ only"):
        envs.reset()


def test_an_agents_own_canvas_is_the_environments():
    plain, native = (gym.make("EvaImages-v0", canvas=side, **noise()) for side in (None, 7))
    wrapped = wrap(plain, Canvas(*spaces_of(plain), Spec.of(plain), 7))
    for seed in (0, None):
        assert_same(wrapped.reset(seed=seed), native.reset(seed=seed))
        assert_same(wrapped.step([0.5, 0.4, 0, 0, 0]), native.step([0.5, 0.4, 0, 0, 0]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_is_like_ours_and_repeats(algorithm):
    generators = random.getstate(), np.random.get_state(), torch.get_rng_state()
    trained, again = preset_run(algorithm, epochs=2), preset_run(algorithm, "again", epochs=2)
    assert_same((random.getstate(), np.random.get_state(), torch.get_rng_state()), generators)
    loaded = eva_agents.load("run")
    assert_same(loaded.state_dict(), again.agent.state_dict())
    accuracy = evaluate(loaded, gym.make("EvaImages-v0", glimpses=3, **noise(seed=1))).accuracy
    assert accuracy == trained.result["val_accuracy"]
    assert [line["episodes"] for line in metrics("run")] == [24, 24, 48, 48]
    assert {"accuracy/train", "reward/train", "cost/tflop"} < metrics("run")[0].keys()
    assert not list(Path().rglob("*.zip"))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_it_learns_to_name_a_colour_from_the_reward_alone(algorithm):
    def colours(count):
        labels = np.arange(count) % 3
        images = np.eye(3, dtype=np.uint8)[labels, None, None] * np.full((8, 8, 1), 255, np.uint8)
        return {"images": images, "labels": labels}

    config, recipe = eva_agents.preset(algorithm)
    config = replace(config, grid=min(config.grid, 2), canvas=4, channels=(4, 4), hidden=32)
    recipe = replace(recipe, epochs=1, batch_size=32, gradient_steps=2, lr=1e-2)
    if algorithm == "sac":
        recipe = replace(recipe, gradient_steps=6, passes=6, lr=3e-3, ent_coef=0.01)
    data = {"validation": colours(30), **colours(1600), **CUE_SENSING}
    trained = tiny_run(agent=algorithm, config=config, recipe=recipe, **data)
    assert trained.result["val_accuracy"] == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_that_was_cut_off_goes_on_from_its_checkpoint(algorithm, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Sb3Trainer, "_on_step", lambda self: 1 / (15 - self.n_calls))
        preset_run(algorithm, epochs=2)
    steps = []
    with monkeypatch.context() as patch:
        patch.setattr(Sb3Trainer, "_on_step", lambda self: steps.append(self.num_timesteps) or True)
        resumed = preset_run(algorithm, epochs=2, resume=True)
    assert steps == list(range(80, 145, 8))
    assert [line["episodes"] for line in metrics("run")] == [24, 24, 48, 48]
    if algorithm not in OFF_POLICY:  # whose replay buffers start empty again
        whole = preset_run(algorithm, "whole", epochs=2)
        assert_same(resumed.agent.state_dict(), whole.agent.state_dict())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_on_an_easy_id_opens_on_that_id_however_it_is_made(algorithm):
    config, recipe = eva_agents.preset(algorithm, env="EvaMNISTEasy-v0")
    config, recipe = replace(config, hidden=8), replace(recipe, epochs=1, batch_size=32)
    options = {"stop": True, "reward": "gain", "glimpses": 2}
    how = {"config": config, "recipe": recipe, "progress": False}
    trained = eva_agents.train(algorithm, "EvaMNISTEasy-v0", **how, **options)
    agent = eva_agents.load(trained.run_dir)
    for env in ("EvaMNISTEasy-v0", gym.make("EvaMNISTEasy-v0", split="test", **options)):
        assert evaluate(agent, env).accuracy == trained.result["test_accuracy"]


def test_the_launcher_names_the_algorithm(monkeypatch):
    calls = []
    monkeypatch.setattr("eva_agents.cli.main", calls.append)
    monkeypatch.setattr("sys.argv", ["sb3.py", "--epochs", "2", "--algo", "dqn"])
    runpy.run_path(str(ROOT / "train/sb3.py"), run_name="__main__")
    assert calls == [["train", "dqn", "--epochs", "2"]]


def test_a_classifier_brings_the_settings_of_its_protocol():
    grids = [parse(["ppo", *flags])[1].model.grid for flags in ([], ["--classifier", "run"])]
    assert grids == [5, 0]
