"""What release 0.1.0 stored still opens and resumes. See make_fixtures.py."""

import json
import shutil
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import eva_agents
from eva_agents.cli import main
from eva_agents.comparison import output
from eva_agents.core.registry import class_of
from eva_gym import Rollouts, evaluate
from observing import assert_ends_unbroken, assert_same_episodes, assert_same_table, table
from support import QUICK, ROOT, contents, noise, tiny_run

RELEASE = ROOT / "tests/fixtures/release-0.1.0"
BACKBONES = json.loads((RELEASE / "backbones.json").read_bytes())
KINDS = sorted(run.name for run in (RELEASE / "runs").iterdir())
CUT_FLAGS = (  # the command that was cut, with today's names
    "train eva --env EvaDigits-v0 --glimpses 2 --channels 4 8 --features 20 --lower 8 --upper 8 "
    "--head 8 --context 8 --epochs 2 --batch-size 2000 --warmup-steps 2 --muon-lr 0.02 "
    "--lr 0.004 --locator-lr 0.002 --gamma 0.7 --ent-coef 0.01 --precision float32"
)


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


@pytest.mark.parametrize("flags", [CUT_FLAGS, "train eva"], ids=["its flags", "no flags"])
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
    as_then = replace(QUICK, final_reward=False)
    main(["compare", records, str(tiny_run(seed=2, flip=True, recipe=as_then).run_dir)])
    assert [row["seeds"] for row in table("comparison") if row["agent"] == "eva"] == ["0 1 2"]


@pytest.mark.parametrize("kind", BACKBONES)
def test_weights_on_a_mobilenet_keep_their_names_and_shapes(kind):
    agent = class_of(kind)
    spec = eva_agents.Spec.of(gym.make("EvaImages-v0", **noise(), **agent.default_sensing))
    config = replace(eva_agents.preset(kind).config, pretrained=False, frozen=False)
    shapes = [f"{k}{list(v.shape)}" for k, v in agent(spec, config).state_dict().items()]
    assert " ".join(shapes) == BACKBONES[kind]
