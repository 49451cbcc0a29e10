"""What `train` and `eval` say about whether an agent has learned."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import eva_agents
from eva_agents.cli import main
from eva_agents.cli.learning_text import learning_in_words
from eva_agents.core.registry import class_of
from eva_agents.training.verdict import learning_measures
from eva_gym import Rollouts, evaluate
from eva_gym.evaluation.learning import class_measures
from support import noise, tiny_eva, tiny_run


def said(answers, labels, classes, stares=False):
    """Of a policy that names classes outright, with -1 for no answer."""
    answers, names = np.array(answers)[:, None], tuple(f"c{n}" for n in range(classes))
    scores, count = 1.0 * (answers[..., None] == np.arange(classes)), len(labels)
    found = Rollouts(
        np.arange(count), np.array(labels), np.zeros((count, 1, 2)), scores, None, names
    )
    measures = class_measures(replace(found, answered=answers >= 0))
    return learning_in_words(measures | {"stares": stares})


def test_train_and_eval_say_that_a_rare_class_is_never_found(capsys):
    rng = np.random.default_rng(0)
    for split, counts in {"train": (2, 30), "val": (1, 3), "test": (2, 8)}.items():
        for name, count in zip(("crack", "ok"), counts, strict=True):
            Path("own", split, name).mkdir(parents=True)
            for number in range(count):
                pixels = rng.integers(126, 130, (16, 16, 3), np.uint8)
                Image.fromarray(pixels).save(f"own/{split}/{name}/{number}.png")
    flags = "--env EvaImageFolder-v0 --root own --groups none --image-size 16 --fovea 4"
    flags += " --glimpses 2 --epochs 4 --batch-size 8 --warmup-steps 1 --run-dir run"
    main(f"train ram {flags}".split())
    trained = capsys.readouterr().out
    main(["eval", "run"])
    for text in (trained, capsys.readouterr().out):
        assert "Balanced accuracy: 50.00%\nMajority baseline: 80.00%, from always answering" in text
        assert "  crack   0.00% (0 of 2)\n  ok    100.00% (8 of 8)\n" in text
        assert "AUROC: " in text and "it always answers 'ok'" in text
    main(["eval", "run", "--json"])
    report, result = map(json.loads, (capsys.readouterr().out, Path("run/result.json").read_text()))
    wanted = {"balanced_accuracy": 0.5, "recall": {"crack": 0, "ok": 1}, "majority": 0.8}
    wanted |= {"only_answer": "ok", "auroc": result["auroc"], "stares": result["stares"]}
    assert {key: report[key] for key in wanted} == {key: result[key] for key in wanted} == wanted


def test_without_a_test_split_the_measures_are_those_of_validation():
    result = tiny_run().result  # whose classes are equally common
    assert result["balanced_accuracy"] == pytest.approx(result["val_accuracy"])
    assert "auroc" not in result


def test_an_agent_that_has_learned_gets_only_its_figures():
    assert said([0, 1, 2, 0], [0, 1, 2, 2], 3).splitlines() == [
        "Balanced accuracy: 83.33%",
        "Majority baseline: 50.00%, from always answering 'c2'",
        "Recall by class:",
        "  c0 100.00% (1 of 1)",
        "  c1 100.00% (1 of 1)",
        "  c2  50.00% (1 of 2)",
    ]


def test_with_many_classes_only_the_worst_are_listed():
    answers = np.arange(900)
    answers[700] = 0
    lines = said(answers, np.arange(900), 1000).splitlines()
    assert len(lines) == 9 and max(map(len, lines)) < 110
    assert "5 worst of 900 classes" in lines[2] and lines[3] == "  c700   0.00% (0 of 1)"
    assert lines[-1].endswith("no images here: 'c900', 'c901', 'c902' and 97 more.")


@pytest.mark.parametrize(
    ("answers", "labels", "words"),
    [
        ([-1, -1], [0, 1], "it never gives an answer"),
        ([1, -1], [0, 1], "no answer in 50.00% of episodes"),
        ([1, -1], [0, 1], "whenever it answers, it says 'c1'"),
        ([0, 1], [0, 1], "AUROC: none, since the agent gives no probabilities"),
        ([0, 1], [0, 0], "AUROC: none, since it needs images of both classes"),
    ],
)
def test_what_is_missing_is_explained(answers, labels, words):
    assert words in said(answers, labels, 2)


@pytest.mark.parametrize("stares", [True, False, None])
def test_staring_is_said_only_if_it_was_found(stares):
    assert ("stares at one place" in said([0, 1], [0, 1], 2, stares)) == bool(stares)


def stares_at_the_centre(agent):
    plan = np.zeros((12, agent.spec.glimpses, 2))
    rollouts = evaluate(agent, "EvaImages-v0", fixations=plan, **noise())
    return learning_measures(agent, rollouts)["stares"]


def test_only_an_agent_that_is_meant_to_look_can_stare():
    agent = tiny_eva()[0]
    assert stares_at_the_centre(agent) is True
    agent.fixations = "center"
    assert stares_at_the_centre(agent) is None
    assert stares_at_the_centre(tiny_eva(glimpses=1)[0]) is None
    assert stares_at_the_centre(tiny_eva(fovea=20, scales=1)[0]) is None
    spec = eva_agents.Spec.of(gym.make("EvaImages-v0", overview="full", glimpses=3, **noise()))
    assert stares_at_the_centre(class_of("detector")(spec)) is None
