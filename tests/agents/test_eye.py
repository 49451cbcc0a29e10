"""A trained agent with another eye, and its reaction times."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import eva_agents
from data_sets import write_folder
from eva_agents import analysis
from eva_agents.analysis import story, sweep
from eva_agents.cli import main
from eva_agents.runs.environment import environment_of
from eva_gym import Rollouts, evaluate


def test_look_draws_what_the_changed_eye_saw(monkeypatch):
    drawn, eye = [], {"contrast": 0.5, "scotoma": 2.0}
    monkeypatch.setattr(story, "stories_animation", lambda each: drawn.extend(each) or b"")
    main(["look", "eva-cifar10", "7", "--out", "a.gif", "--contrast", "0.5", "--scotoma", "2"])
    (seen,), agent = drawn, eva_agents.load("eva-cifar10")
    direct = evaluate(agent, "EvaCIFAR10-v0", indices=[7], fixations=seen.fixations[None], **eye)
    np.testing.assert_allclose(seen.scores, direct.scores[0], atol=1e-6)
    assert seen.retina.scotoma == 2
    assert np.ptp(seen.image) == pytest.approx(128, abs=2)  # the test images are noise


@pytest.fixture
def impaired_run():
    write_folder("own", count=20)
    flags = "--root own --image-size 16 --fovea 4 --glimpses 3 --scotoma 3 --epochs 1 --run-dir run"
    main(["train", "ram", "--env", "EvaImageFolder-v0", *flags.split()])


def test_a_run_keeps_its_eye_until_it_is_changed_even_to_a_healthy_one(impaired_run):
    agent = eva_agents.load("run")
    healed = agent.with_eye(scotoma=0)
    found = [environment_of("run", each, "test").core.retina.scotoma for each in (agent, healed)]
    assert found == [3, 0]
    with pytest.raises(ValueError, match="fovea"):
        agent.with_eye(fovea=2)


def test_a_sweep_measures_what_eval_does(impaired_run, capsys):
    main(["sweep", "run", "--vary", "saccade-noise", "2", "0", "--formats", "svg"])
    steady, shaky = csv.DictReader(Path("sweep/table.csv").read_text().splitlines())
    capsys.readouterr()
    main(["eval", "run", "--saccade-noise", "2", "--json"])
    assert float(shaky["accuracy"]) == json.loads(capsys.readouterr().out)["accuracy"]
    assert float(shaky["saccade"]) != float(steady["saccade"])
    assert "<svg" in Path("sweep/curves.svg").read_text()


@pytest.mark.parametrize(
    ("vary", "said"),
    [
        ("scotoma 0 -1", "scotoma must"),
        ("scotoma 0 500", "scotoma"),
        ("fovea 4", "saccade_noise"),
        ("blur 0,1", "spaces between"),
        ("blur", "1 to 100 values"),
    ],
)
def test_a_wrong_sweep_is_named_and_writes_nothing(vary, said):
    with pytest.raises(SystemExit, match=said):
        main(["sweep", "eva-cifar10", "--vary", *vary.split()])
    assert not Path("sweep").exists()


def test_a_trial_that_never_reaches_the_threshold_is_no_answer():
    beliefs = np.array([[0.95, 1, 1], [0.5, 0.6, 0.95], [0.5, 0.05, 1], [0.5, 0.6, 0.7]])
    fixations = np.tile([[0, 0], [0.5, 0], [0.5, 1]], (4, 1, 1))
    scores = np.stack([beliefs, 1 - beliefs], axis=2)
    rollouts = Rollouts(np.arange(4), np.zeros(4, int), fixations, scores, (20, 80), ("a", "b"))
    times = {name: each.tolist() for name, each in analysis.reaction_times(rollouts, 0.9).items()}
    assert times == {"right": [1, 3], "wrong": [2], "timeout": [3]}
    found = {name: estimate[0] for name, estimate in sweep.behaviour(rollouts, 0.9).items()}
    assert (found["glimpses_to_threshold"], found["timeouts"], found["saccade"]) == (2, 0.25, 15)
