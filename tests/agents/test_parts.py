"""A user replaces one part of EVA, or its task, and the rest stays as it was."""

from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers.vector import TransformReward
from torch import nn

import eva_agents
import eva_gym
from eva_agents.cli import main
from eva_agents.core.regimes import Regime, regime_of
from eva_gym.registration import properties_of
from support import CUE_SENSING, QUICK, TINY, noise, preset_run, tiny_eva, tiny_run
from tasks import SENSING, FindTheBox, bright_quarters


class HalfOpen(eva_agents.Gate):
    def __init__(self, inputs):
        super().__init__()
        self.width, self.openness = inputs, nn.Parameter(torch.zeros(inputs))

    def forward(self, evidence, sigma, state):
        return self.openness.sigmoid() * evidence, {}

    def loss_terms(self, episodes, recipe):
        return {"openness": self.openness.sigmoid().mean()}


class NeverTwice(eva_agents.Locator):
    def __init__(self, inputs):
        super().__init__()
        self.scores = nn.Linear(inputs, 9)

    def initial_state(self, observation):
        return {"visits": observation["time"].new_zeros(len(observation["time"]), 9)}

    def forward(self, hidden, sigma, location, state):
        column, row = (1.5 * (location + 1)).long().clamp(0, 2).unbind(1)
        visits = state["visits"] + nn.functional.one_hot(3 * row + column, 9)
        return eva_agents.Cells(self.scores(hidden) - 100 * visits), {"visits": visits}

    def trace(self, state):
        return {"visits": state["visits"]}


class Flat(eva_agents.Encoder):
    width, context_width = 12, 2

    def __init__(self):
        super().__init__()
        self.layer = nn.LazyLinear(self.width)
        self.layer(torch.zeros(1, 3 * 8 * 8))

    def forward(self, observation):
        return self.layer(observation["fovea"].flatten(1)), observation["location"]


class OwnGate(eva_agents.Eva):
    def make_gate(self, inputs):
        return HalfOpen(inputs)


class OwnLocator(eva_agents.Eva):
    def make_locator(self, inputs):
        return NeverTwice(inputs)


class OwnEncoder(eva_agents.Eva):
    def make_encoder(self):
        return Flat()


@pytest.mark.parametrize(
    ("agent", "part", "traces"),
    [
        (OwnGate, "gate", set()),
        (OwnLocator, "locator", {"visits", "gate", "gate_top_down", "gate_bottom_up"}),
        (OwnEncoder, "encoder", {"gate", "gate_top_down", "gate_bottom_up"}),
    ],
)
def test_a_replaced_part_is_trained_saved_and_traced(agent, part, traces):
    untrained = agent(tiny_eva(glimpses=3)[0].spec, TINY)
    before = {name: x.clone() for name, x in getattr(untrained, part).state_dict().items()}
    tiny_run(agent=untrained, config=None)
    loaded = eva_agents.load("run", agent)
    assert all((x != before[name]).any() for name, x in getattr(loaded, part).state_dict().items())
    rollouts = eva_gym.evaluate(loaded, "EvaImages-v0", traces=True, **noise(seed=1))
    assert rollouts.traces.keys() == {"sigma", "lower", "upper"} | traces
    if part == "locator":
        assert rollouts.traces["visits"].max() == 1


def test_a_subclass_keeps_its_presets_and_its_own_defaults():
    @dataclass(frozen=True)
    class Config(eva_agents.EvaConfig):
        upper: int = 24
        temperature: float = 2.0

    class Warm(eva_agents.Eva):
        config_type = Config

    for name, env in [("default", "EvaDigits-v0"), ("paper", "EvaCIFAR10-v0")]:
        config, recipe = eva_agents.preset("eva", name, env)
        assert eva_agents.preset(OwnGate, name, env) == (config, recipe)
        assert eva_agents.preset(Warm, name, env) == (
            Config(**vars(config) | {"upper": 24}),
            recipe,
        )


@pytest.mark.parametrize(
    ("shape", "properties", "regime"),
    [
        ((20_000, 8, 8, 3), {}, Regime.MANY_COLOUR),
        ((20_000, 8, 8, 1), {}, Regime.MANY_GREY),
        ((20, 8, 8, 3), {}, Regime.SMALL_IMAGES),
        ((20, 8, 200, 3), {}, Regime.PICTURES),
        ((20, 8, 60, 3), {"object_fills": False}, Regime.EMPTY_CANVAS),
        ((20, 8, 600, 3), {"object_fills": False}, Regime.SCENES),
    ],
)
def test_a_users_images_get_the_presets_that_suit_them(shape, properties, regime):
    keywords = noise(*shape) | {"properties": properties}
    made = gym.make_vec("EvaImages-v0", 2, **keywords)
    assert regime_of(properties_of("EvaImages-v0", keywords)) is regime
    assert regime_of(properties_of(made, {})) is regime


def test_training_names_its_preset_and_help_lists_them_all(capsys):
    preset_run("ram", epochs=1, progress=True)
    assert "Preset: default, for small images." in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["train", "eva", "--env", "EvaDigits-v0", "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "default, quick, compact, long, paper, large, narrow, boxes, labels" in text
    assert all(regime.value in text for regime in Regime)


@pytest.mark.parametrize("kind", ["eva", "ram"])
def test_reinforce_learns_a_task_whose_answer_is_a_place(kind):
    config = replace(eva_agents.preset(kind, env="EvaDigits-v0").config, priority_side=3)
    recipe = replace(QUICK, epochs=40, batch_size=64, locator_lr=0.02, augment=False)
    data = {"images": bright_quarters(), "task": FindTheBox, **SENSING, "glimpses": 2}
    how = {"config": config, "recipe": replace(recipe, validate_every=40), "progress": False}
    trained = eva_agents.train(kind, "EvaImages-v0", validation={}, **how, **data)
    assert trained.result["val_accuracy"] > 0.9 and "recall" not in trained.result
    assert eva_gym.evaluate(eva_agents.load(trained.run_dir), "EvaImages-v0", **data).accuracy > 0.9


def blind_first_glimpse():
    """The first glimpse shows nothing, and the second the class."""
    images = np.zeros((64, 12, 12, 3), np.uint8)
    images[..., 0] = 80 * (np.arange(64) % 4)[:, None, None]
    images[:, 4:8, 4:8] = 0
    return {"images": images, "labels": np.arange(64) % 4, **CUE_SENSING, "stop": True}


STOPPING = replace(QUICK, epochs=60, batch_size=64, lr=0.02, fixations="grid", validate_every=60)


@pytest.mark.parametrize("kind", ["ram", "mram", "dram"])
def test_the_rivals_stop_when_a_glimpse_costs_too_much(kind):
    how = {"recipe": replace(STOPPING, epochs=30), "validation": {}, "progress": False}
    trained = eva_agents.train(
        kind, "EvaImages-v0", glimpse_cost=0.95, **how, **blind_first_glimpse()
    )
    assert trained.result["mean_glimpses"] == 1


@pytest.mark.parametrize(("per_step", "glimpses"), [(-2, 1), (2, 2)])
def test_a_wrappers_reward_decides_when_to_stop(per_step, glimpses):
    envs, held_out = (gym.make_vec("EvaImages-v0", 64, **blind_first_glimpse()) for _ in range(2))
    envs = TransformReward(envs, lambda rewards: rewards + per_step)
    how = {"config": TINY, "recipe": STOPPING, "validation": held_out, "progress": False}
    assert eva_agents.train("eva", envs, **how).result["mean_glimpses"] == glimpses


@pytest.mark.parametrize("sign", [1, -1])
def test_with_the_default_signal_the_policy_follows_a_wrappers_reward(sign):
    class PaysForTheRight(gym.vector.VectorWrapper):
        def step(self, actions):
            observation, _, terminated, truncated, info = self.env.step(actions)
            paid = sign * observation["location"][:, 0] * terminated
            return observation, paid, terminated, truncated, info

    data = noise(64) | {"glimpses": 2}
    envs = PaysForTheRight(gym.make_vec("EvaImages-v0", 64, **data))
    recipe = replace(QUICK, epochs=30, locator_lr=0.02)
    assert recipe.signal == "gain"
    agent = eva_agents.train("eva", envs, config=TINY, recipe=recipe, progress=False).agent
    unseen = noise(seed=1)
    assert sign * eva_gym.evaluate(agent, "EvaImages-v0", **unseen).fixations[:, 1, 0].mean() > 0.3


@pytest.mark.parametrize("stop", [False, True])
def test_a_whole_episode_is_what_predict_gives_step_by_step(stop):
    class ThroughPredict:
        def __init__(self, agent):
            self.predict, self.reseed, self.trace = agent.predict, agent.reseed, agent.trace

    agent, keywords = tiny_eva(glimpses=6, stop=stop)
    if stop:  # About half of the episodes stop at each step.
        nn.init.normal_(agent.stopper.states.weight, std=100)
    how = {"deterministic": stop, "traces": True, **keywords}
    whole, stepwise = (
        eva_gym.evaluate(p, "EvaImages-v0", **how) for p in (agent, ThroughPredict(agent))
    )
    assert (len(set(whole.lengths)) > 1) == stop
    np.testing.assert_allclose(whole.fixations, stepwise.fixations, atol=1e-5)
    np.testing.assert_allclose(whole.traces["upper"], stepwise.traces["upper"], atol=1e-5)
