"""What release 0.1.0 stored still opens, and what it named still works. See make_fixtures.py."""

import json
import shutil
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import eva_agents
import surface
from eva_agents.cli import main
from eva_agents.cli.train import parse
from eva_agents.comparison import output
from eva_agents.core.aliases import RENAMED
from eva_agents.core.registry import class_of
from eva_gym import Rollouts, evaluate
from observing import assert_ends_unbroken, assert_same_episodes, assert_same_table, table
from support import ROOT, contents, noise, tiny_run

RELEASE = ROOT / "tests/fixtures/release-0.1.0"
THEN = json.loads((RELEASE / "surface.json").read_bytes())
KINDS = sorted(run.name for run in (RELEASE / "runs").iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_a_finished_run_looks_and_scores_as_it_did(kind):
    then, run = Rollouts.load(RELEASE / f"rollouts/{kind}.npz"), RELEASE / "runs" / kind
    now = evaluate(eva_agents.load(run), "EvaImages-v0", traces=kind == "eva", **noise(seed=1))
    assert_same_episodes(now, then)
    stored = json.loads((run / "result.json").read_bytes())
    assert then.accuracy == stored["val_accuracy"]
    # The release took a discrete move on the last step for the answer "class 0".
    np.testing.assert_equal(np.maximum(now.predictions, 0), then.predictions)
    assert now.answered.all() or kind in ("a2c", "dqn", "ppo", "recurrent-ppo")


@pytest.mark.parametrize("kind", ["eva", "saccader", "sac"])
def test_resuming_a_finished_run_changes_nothing(kind):
    shutil.copytree(RELEASE / "runs" / kind, "run")
    before = contents("run")
    result = eva_agents.train(run_dir="run", resume=True, **noise(24)).result
    assert {"format": 1, **result} == json.loads(before["result.json"])
    assert contents("run") == before


@pytest.mark.parametrize("flags", [THEN["cut"], "train eva"], ids=["old flags", "no flags"])
def test_a_cut_command_resumes_although_its_preset_has_changed(flags):
    shutil.copytree(RELEASE / "cut/command", "run")
    main([*flags.split(), "--run-dir", "run", "--resume"])
    assert_ends_unbroken("run", RELEASE / "cut/command")


def test_a_cut_run_resumes_from_python_in_the_middle_of_its_stages():
    shutil.copytree(RELEASE / "cut/python", "run")
    tiny_run(recipe=None, epochs=7, resume=True)
    assert_ends_unbroken("run", RELEASE / "cut/python")


def test_comparison_records_give_the_same_table_and_pool_with_new_seeds(monkeypatch):
    monkeypatch.setattr(output, "plots", lambda group: {})
    records = str(RELEASE / "comparison/records")
    main(["compare", records])
    assert_same_table("comparison", RELEASE / "comparison")
    main(["compare", records, str(tiny_run(seed=2, flip=True).run_dir)])
    assert [row["seeds"] for row in table("comparison") if row["agent"] == "eva"] == ["0 1 2"]


@pytest.mark.parametrize("kind", THEN["backbones"])
def test_weights_on_a_mobilenet_keep_their_names_and_shapes(kind):
    agent = class_of(kind)
    spec = eva_agents.Spec.of(gym.make("EvaImages-v0", **noise(), **agent.default_sensing))
    config = replace(eva_agents.preset(kind).config, pretrained=False, frozen=False)
    shapes = [f"{k}{list(v.shape)}" for k, v in agent(spec, config).state_dict().items()]
    assert " ".join(shapes) == THEN["backbones"][kind]


def test_every_name_takes_its_old_arguments_in_their_old_places():
    objects = dict(surface.public_objects())
    for name, old in THEN["signatures"].items():
        module, _, path = name.partition(":")
        first, _, member = path.partition(".")
        thing = objects[f"{module}:{first}"]
        thing = getattr(thing, member) if member else thing
        new = surface.arguments(thing) if old else []
        if first.endswith("Recipe"):
            old = [[RENAMED.get(each[0], each[0]), *each[1:]] for each in old]
        placed = [each[0] for each in old if each[1].startswith("POSITIONAL")]
        assert [each[0] for each in new[: len(placed)]] == placed, name
        assert {(a, kind) for a, kind, _ in old} <= {(a, kind) for a, kind, _ in new}, name
        assert {a for a, _, needed in new if needed} <= {a for a, _, needed in old if needed}, name


def test_every_id_and_preset_is_there():
    assert THEN["environments"].items() <= surface.environments().items()
    for kind, names in THEN["presets"].items():
        assert all(eva_agents.preset(kind, name).recipe.epochs for name in names.split())


@pytest.mark.parametrize("kind", THEN["options"])
def test_every_old_field_is_an_attribute_and_a_keyword(kind):
    for options, names in zip(eva_agents.preset(kind), THEN["options"][kind], strict=True):
        values = {name: getattr(options, name) for name in names.split()}
        assert replace(options, **values) == options
        for old in values.keys() & RENAMED:
            value = 3 if isinstance(values[old], int) else 0.125
            assert getattr(replace(options, **{old: value}), RENAMED[old]) == value
            assert getattr(type(options)(**{old: value}), old) == value


@pytest.mark.parametrize("command", THEN["flags"])
def test_every_old_flag_is_listed_or_is_a_hidden_alias(command):
    hidden = set(THEN["flags"][command].split()) - set(surface.flags(*command.split()))
    assert len(THEN["flags"][command].split()) > 5
    for flag in hidden:
        new = RENAMED[flag[2:].replace("-", "_")]
        assert getattr(parse([command.split()[1], flag, "1"])[1].recipe, new) == 1
