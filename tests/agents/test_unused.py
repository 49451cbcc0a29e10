"""No agent accepts an option and then ignores it."""

from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics, TransformReward
from PIL import Image

import eva_agents
from eva_agents import Stage
from eva_agents.api.job import Job
from eva_agents.core.registry import BUILT_IN
from support import QUICK, TINY, noise, tiny_run

# The others need pretrained weights or a classifier, or are these with a part switched off.
AGENTS = ["eva", "eva boxes", "eva labels", "ram", "mram", "dram", "saccader", "resnet18", "vit"]
AGENTS += ["detector", "ppo", "dqn"]
OPTIONS = {"overview": 16, "canvas": 8, "stop": True, "boxes": "boxes.csv"}
ACCEPTED = {
    "overview": {"eva boxes", "eva labels", "dram", "saccader", "resnet18", "vit", "detector"},
    "canvas": {"ppo", "dqn"},
    "stop": {"eva", "eva boxes", "eva labels", "ram", "mram", "dram", "ppo", "dqn"},
    "boxes": {"eva boxes", "eva labels", "detector"},
}


class Accepted(Exception):
    pass


@pytest.fixture
def no_training(monkeypatch):
    def run(*_):
        raise Accepted

    monkeypatch.setattr(Job, "run", run)


@pytest.fixture
def folder():
    rows = ["image,x,y,width,height"]
    for number, image in enumerate(noise(24, 32, 32)["images"]):
        Path("own", name := f"{'ab'[number % 2]}/{number}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(image).save(Path("own", name))
        rows.append(f"{name},4,4,12,12")
    Path("boxes.csv").write_text("\n".join(rows))
    return {"root": "own", "image_size": 32, "fovea": 16, "scales": 1, "data_dir": "data"}


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("agent", AGENTS)
def test_an_option_is_used_or_refused(agent, option, folder, no_training):
    kind, _, preset = agent.partition(" ")
    assert kind in BUILT_IN
    needs = {"overview": 16} if preset else {}
    needs |= {"boxes": "boxes.csv"} if preset == "boxes" else {}
    keywords = folder | needs | {option: OPTIONS[option]}
    error, words = (
        (Accepted, None) if agent in ACCEPTED[option] else (ValueError, f"--{option} would")
    )
    with pytest.raises(error, match=words):
        eva_agents.train(kind, "EvaImageFolder-v0", preset=preset or None, **keywords)


def test_an_agent_of_ones_own_is_held_to_the_same_rule(no_training):
    class ReadsTheCanvas(eva_agents.Eva):
        def encode(self, observation):
            glimpse = super().encode(observation)
            seen = observation["canvas"].mean(dim=(1, 2, 3))[:, None]
            return glimpse | {"context": glimpse["context"] + seen}

    with pytest.raises(Accepted):
        tiny_run(agent=ReadsTheCanvas, canvas=8)
    with pytest.raises(ValueError, match="never reads the overview"):
        tiny_run(agent=ReadsTheCanvas, canvas=8, overview=8)


@pytest.mark.parametrize(
    ("stage", "config", "outcome"),
    [
        (Stage(frozen=("encoder.*",)), TINY, None),
        (Stage(frozen=("encoder",)), TINY, "matches no parameter"),
        (Stage(frozen=("gate.*",)), replace(TINY, gate=False), "matches no parameter"),
        (Stage(phase="encoder"), TINY, None),
        (Stage(phase="encodr"), TINY, "just as it does without a phase"),
        (Stage(phase="encoder"), replace(TINY, auxiliary=False), "just as it does without"),
    ],
)
def test_a_stage_that_would_change_nothing_is_refused(stage, config, outcome, no_training):
    with pytest.raises(ValueError if outcome else Accepted, match=outcome):
        tiny_run(config=config, recipe=replace(QUICK, stages=(stage,)))


def test_the_checks_leave_the_agent_as_it_was():
    def checksum(name, **keywords):
        how = {"config": None, "agent": "resnet18", "glimpses": 1, "overview": 20}
        return tiny_run(name, **how | keywords).result["checksum"]

    class Warm(eva_agents.core.registry.class_of("resnet18")):
        def loss_terms(self, episodes, recipe):
            noted = {"noted": episodes.rewards.new_zeros(())} if self.phase else {}
            return super().loss_terms(episodes, recipe) | noted

    probed = checksum("probed", agent=Warm, recipe=replace(QUICK, stages=(Stage(phase="warm"),)))
    assert probed == checksum("plain")


@pytest.mark.parametrize(
    "recipe",
    [
        replace(QUICK, policy_weight=0),
        replace(QUICK, stages=(Stage(fixations="greedy"),)),
        replace(QUICK, fixations="grid"),
    ],
)
def test_a_changed_reward_is_refused_where_it_would_be_ignored(recipe, capsys):
    def train(envs):
        return eva_agents.train("eva", envs, config=TINY, recipe=replace(recipe, epochs=1))

    def make(**keywords):
        return gym.make_vec("EvaImages-v0", 12, glimpses=2, **noise(), **keywords)

    for envs in (TransformReward(make(), np.negative), make(reward="dense")):
        with pytest.raises(ValueError, match="changed reward would be ignored"):
            train(envs)
    assert not Path("runs").exists()
    train(RecordEpisodeStatistics(make()))
    assert "the reward does not teach it where to look" in capsys.readouterr().err
