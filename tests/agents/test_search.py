"""Agents on the search displays, from training to every command that opens their runs."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import eva_agents
import eva_gym
from eva_agents.cli import main
from eva_agents.training.rollout import play_batch
from eva_gym.sources import displays

ID, EASY = "EvaSearch-v0", "EvaSearchEasy-v0"
SMALL = {"condition": "conjunction", "items": 4, "glimpses": 5}


@pytest.fixture(scope="module", autouse=True)
def few_displays():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(displays, "DISPLAYS", {"train": 640, "val": 200, "test": 200})
        yield


def train(run_dir, kind="eva", preset="default", env=ID, epochs=1, **keywords):
    recipe = eva_agents.preset(kind, preset, env).recipe
    recipe = replace(recipe, epochs=epochs, batch_size=128, validate_every=epochs)
    how = {"recipe": recipe, "run_dir": run_dir, "progress": False, "precision": "float32"}
    return eva_agents.train(kind, env, preset=preset, **how, **SMALL | keywords)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("search") / "run", epochs=50, absent=0.3)


def test_eva_learns_to_search_like_the_ideal_and_to_say_when_the_target_is_absent(run):
    present, absent = run.result["search"]
    assert (present["target"], absent["target"]) == ("present", "absent")
    for row in present, absent:
        assert row["found"] > 0.97
        assert row["saccades"] == pytest.approx(row["ideal_saccades"], rel=0.15)


class Unpaid(gym.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return 0 * rewards


def test_nothing_but_the_reward_teaches_the_moves():
    envs = Unpaid(gym.make_vec(ID, 64, **SMALL))
    config, recipe = eva_agents.preset("eva", env=ID)
    agent = eva_agents.Eva(eva_agents.Spec.of(envs), config)
    terms = agent.loss_terms(
        play_batch(agent, envs, 5, "sampled"), replace(recipe, baseline="batch")
    )
    sum(terms.values()).backward()
    assert not any(weight.grad.any() for weight in agent.locator.parameters())
    assert agent.encoder.matcher.filters.weight.grad.any()


def test_eval_keeps_the_runs_trials_draws_the_plot_and_applies_the_controls(run, capsys):
    main(["eval", str(run.run_dir), "--json", "--controls", "--out", "plot.png"])
    found = json.loads(capsys.readouterr().out)
    assert found["search"] == run.result["search"]
    with Image.open("plot.png") as plot:
        assert plot.height > 400  # which is two rows of panels
    controls = found["controls"]
    assert controls["own"]["accuracy"] == found["accuracy"]
    assert max(controls[name]["accuracy"] for name in ("swapped", "fixed", "random")) < 0.6


def test_eval_takes_other_trials_than_training_had(run, capsys):
    main(["eval", str(run.run_dir), "--json", "--condition", "feature", "--items", "4", "8"])
    rows = json.loads(capsys.readouterr().out)["search"]
    assert {(row["condition"], row["items"]) for row in rows} == {("feature", 4), ("feature", 8)}


def test_a_scotoma_that_covers_the_item_spoils_the_search(run):
    main(["sweep", str(run.run_dir), "--vary", "scotoma", "0", "4"])
    with Path("sweep/table.csv").open(encoding="utf-8-sig") as table:
        sighted, blind = (float(row["accuracy"]) for row in csv.DictReader(table))
    assert sighted > 0.97 > 0.7 > blind


def test_look_and_report_show_a_search(run, capsys):
    present = int(np.argmin(displays.load("test", "conjunction", 4, 0.3).labels))
    main(["look", str(run.run_dir), str(present), "--out", "look.png"])
    assert "finds the target" in capsys.readouterr().out
    main(["report", str(run.run_dir), "--images", "8"])
    assert "Ideal saccades" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("eval RUN --absent 0", "trained with absent targets"),
        ("eval RUN --perturb", "--controls"),
        ("export RUN", "a place"),
        ("predict RUN picture.png", "searches for a target"),
        ("look RUN picture.png", "trial's number"),
        (f"train resnet18 --env {ID}", "cannot search"),
        (f"train eva --env {ID} --channels 8 8", "would ignore channels"),
        ("train eva --env EvaDigits-v0 --score-map target", "for search"),
        ("train eva --env EvaDigits-v0 --items 4", "items"),
        ("eval eva-signs --items 4", "items"),
    ],
)
def test_what_does_not_suit_a_search_is_refused(run, command, words):
    Image.new("RGB", (72, 72)).save("picture.png")
    with pytest.raises(SystemExit, match=words):
        main(command.replace("RUN", str(run.run_dir)).split())


@pytest.mark.parametrize(
    ("kind", "preset", "env"),
    [
        ("eva", "gaussian", ID),
        ("ram", "default", ID),
        ("dram", "default", ID),
        ("ppo", "default", EASY),
    ],
)
def test_the_rivals_read_the_target_and_their_runs_open(kind, preset, env):
    trained = train("run", kind, preset, env)
    agent = eva_agents.load("run")
    assert eva_gym.evaluate(agent, env, **SMALL).accuracy == trained.result["test_accuracy"]
    seen = gym.make_vec(env, 200, **agent.sensing).reset(seed=0)[0]
    actions = []
    for target in seen["target"], seen["target"][:, ::-1]:
        agent.reseed(0)
        actions.append(agent.predict(seen | {"target": target})[0])
    assert not np.array_equal(*actions)
