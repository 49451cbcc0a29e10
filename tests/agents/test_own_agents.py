"""Users' classes: what they may do, and how a wrong one is refused."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import pytest
import torch
from torch import nn
from torch.distributions import Categorical, Distribution, Normal

import eva_agents
from eva_agents import Agent, Cells, Eva, Recipe, Stage, Step
from eva_agents.cli.train import parse
from eva_agents.training.rollout import play_batch
from eva_gym import evaluate
from support import QUICK, TINY, UNSEEN, assert_same, metrics, tiny_eva, tiny_run


@dataclass(frozen=True)
class Options:
    width: int = 4
    gamma: float = 0.25  # as in a recipe


class Plain(Agent):
    config_type = Options
    presets: ClassVar = {"wide": (Options(width=9), replace(QUICK, epochs=1))}

    def __init__(self, spec, config):
        super().__init__(spec, config)
        self.what, self.out = nn.Linear(192, config.width), nn.Linear(config.width, 6)

    def initial_state(self, observation):
        return {"sum": observation["time"].new_zeros(len(observation["time"]), self.config.width)}

    def encode(self, observation):
        return self.what(observation["fovea"].flatten(1))

    def update(self, features, state):
        total = state["sum"] + features
        logits, means, baseline = self.out(total).split([3, 2, 1], dim=1)
        return Step(logits, Normal(means, 0.2), baseline[:, 0], {"sum": total})


def changing(**changes):
    """A class whose step has other entries, each a function of the right step."""

    def update(self, features, state):
        step = Plain.update(self, features, {"sum": state["sum"]})
        return replace(step, **{name: change(step, state) for name, change in changes.items()})

    return type("Mine", (Plain,), {"update": update})


def growing(step, state):
    return step.state | {"past": torch.cat([state.get("past", step.logits), step.logits], dim=1)}


class NoMode(Distribution):
    def __init__(self):
        super().__init__(validate_args=False)


class DropsItsConfig(Plain):
    def __init__(self, spec, config):
        Agent.__init__(self, spec)


class TakesNoConfig(Plain):
    def __init__(self, spec):
        super().__init__(spec, Options())


class NeedsAValue(Plain):
    config_type = dataclass(type("Needed", (), {"__annotations__": {"width": int}}))


class Empty(Agent):
    def __init__(self, spec):
        super().__init__(spec)
        self.layer = nn.Linear(1, 1)

    def initial_state(self, observation):
        return {}


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (DropsItsConfig, r"super\(\).__init__\(spec, config\)"),
        (TakesNoConfig, r"Write __init__\(self, spec, config\)"),
        (NeedsAValue, "Pass config="),
        (Empty, "needs encode and update, or step"),
        (changing(fixation=lambda *_: NoMode()), "NoMode, has no mode"),
        (changing(fixation=lambda s, _: Categorical(logits=s.logits)), r"Categorical.*Cells"),
        (changing(fixation=lambda s, _: s.logits[:, :2]), "Tensor, has no"),
        (changing(state=growing), "state grows"),
        (changing(state=lambda s, _: s.state | {"h": s.logits[None]}), "'h' must be .* a row"),
        (changing(logits=lambda s, _: s.logits[:, :2]), r"logits has shape \(7, 2\)"),
        (changing(baseline=lambda s, _: s.logits), "baseline has shape"),
    ],
)
def test_a_wrong_agent_is_refused_with_the_reason_before_there_is_a_run(agent, message):
    with pytest.raises(ValueError, match=message):
        tiny_run(agent=agent, config=None)
    assert not Path("run").exists()


def test_a_state_may_grow_if_its_trace_does_not_and_a_choice_of_cells_trains():
    cells = changing(state=growing, fixation=lambda s, _: Cells(s.state["sum"]))
    cells.trace = lambda self, state: {"sum": state["sum"]}
    agent = tiny_run(agent=cells, config=None).agent
    rollouts = evaluate(agent, "EvaImages-v0", traces=True, **UNSEEN)
    assert rollouts.traces["sum"].shape == (12, 3, 4)
    assert (abs(rollouts.fixations[:, 1:]) == 0.5).all()


def test_without_a_config_its_type_gives_one_and_a_preset_gives_both():
    tiny_run(agent=Plain, config=None)
    assert eva_agents.load("run", Plain).config == Options()
    wide = tiny_run("wide", Plain, config=None, recipe=None, preset="wide")
    assert (wide.agent.config.width, wide.result["episodes"]) == (9, 24)
    flags = parse([f"{__file__}:Plain", "--preset", "wide"])[1]
    assert (flags.model.width, flags.recipe.epochs) == (9, 1)


def test_a_recipes_flag_gets_a_prefix_if_the_config_has_its_name():
    flags = parse([f"{__file__}:Plain", "--gamma", "0.1", "--recipe-gamma", "0.9"])[1]
    assert (flags.model.gamma, flags.recipe) == (0.1, Recipe(gamma=0.9))


def test_a_layer_may_be_called_update_or_encode():
    class Old(Plain):
        def __init__(self, spec, config):
            super().__init__(spec, config)
            self.loss = nn.CrossEntropyLoss()

        def step(self, observation, state):
            return Plain.update(self, Plain.encode(self, observation), state)

    assert tiny_run(agent=Old, config=None).result["episodes"] == 48
    bare = Empty(tiny_eva()[0].spec)
    bare.update = bare.encode = layer = nn.Linear(1, 1)
    assert bare.update is bare.encode is layer


def test_an_agents_own_loss_is_all_that_is_followed():
    class Shrinking(Plain):
        def loss_terms(self, episodes, recipe):
            Shrinking.got = episodes
            return {"size": self.what.weight.square().mean()}

    spec = tiny_eva(glimpses=3)[0].spec
    agent = Shrinking(spec, Options())
    before = {name: weight.clone() for name, weight in agent.state_dict().items()}
    tiny_run(agent=agent, config=None)
    moved = [name for name, weight in agent.state_dict().items() if not weight.equal(before[name])]
    assert moved == ["what.weight"]
    assert [tag for tag in metrics("run")[0] if "loss" in tag] == ["loss/total", "loss/size"]
    got = Shrinking.got
    assert (got.actions.shape, got.rewards.shape, got.active.all()) == ((3, 8, 5), (3, 8), True)
    assert_same(got.rewards[-1], got.actions[-1, :, 2:].argmax(dim=1) == got.labels)


def test_a_loss_that_is_no_dict_of_scalars_is_explained():
    class Unreduced(Plain):
        def loss_terms(self, episodes, recipe):
            return {"each": episodes.steps[0].baseline}

    with pytest.raises(ValueError, match="dict of scalar tensors"):
        tiny_run(agent=Unreduced, config=None)


@pytest.mark.parametrize("error", ["self", "label"])
@pytest.mark.parametrize("fixations", ["random", "grid"])
def test_encoding_all_glimpses_at_once_equals_stepping(fixations, error):
    def played(wrap):
        agent, keywords = tiny_eva(replace(TINY, error=error))
        envs, sizes = gym.make_vec("EvaImages-v0", 5, augment=True, **keywords), []
        agent.encoder.register_forward_hook(lambda _, __, out: sizes.append(len(out[0])))
        envs.reset(seed=0)
        episodes = play_batch(agent, wrap(envs), 4, fixations)
        sum(agent.loss_terms(episodes, Recipe()).values()).backward()
        gradients = [weight.grad for weight in agent.parameters() if weight.grad is not None]
        return sizes, (episodes.actions, episodes.rewards, gradients)

    (at_once, quick), (in_turn, plain) = played(lambda e: e), played(gym.vector.VectorWrapper)
    assert (at_once, in_turn) == ([20], [5] * 4)
    torch.testing.assert_close(quick, plain)


def test_the_encoder_phase_trains_the_encoder_alone_and_its_run_answers_by_it():
    stages = (Stage(glimpses=2, fixations="random", phase="encoder"),)
    agent, _ = tiny_eva(glimpses=3)
    before = {name: weight.clone() for name, weight in agent.state_dict().items()}
    tiny_run(agent=agent, config=None, recipe=replace(QUICK, stages=stages))
    after = agent.state_dict()
    moved = {name.split(".")[0] for name in before if not after[name].equal(before[name])}
    assert moved == {"encoder", "auxiliary"}
    loaded = eva_agents.load("run", Eva)
    seen = {key: torch.rand_like(value) for key, value in loaded.blank_observation(2).items()}
    answer = loaded.step(seen, loaded.initial_state(seen)).logits
    assert_same(answer, torch.nn.Linear.forward(loaded.auxiliary, loaded.encode(seen)["features"]))
