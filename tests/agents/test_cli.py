import json
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eva_agents
from data_sets import write_folder
from eva_agents.cli import COMMANDS, main
from eva_gym import evaluate
from support import ROOT, assert_same, tiny_run

SMALL = "--env EvaDigits-v0 --glimpses 2 --no-cnn --batch-size 1000 --precision float32".split()  # noqa: SIM905


def test_train_then_eval_report_the_same_test_accuracy(capsys):
    main(["train", "eva", *SMALL, "--epochs", "1", "--run-dir", "run"])
    trained = capsys.readouterr()
    assert "left" in trained.err
    assert "left" not in trained.out
    main(["eval", "run", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["images"], len(report["accuracy_by_glimpse"])) == (1785, 2)
    assert f"Test accuracy: {report['accuracy']:.2%}" in trained.out
    main(["eval", "run", "--split", "val", "--fixations", "center"])
    said, plan = capsys.readouterr().out, np.tile([[np.nan, np.nan], [0, 0]], (1200, 1, 1))
    staring = evaluate(eva_agents.load("run"), "EvaDigits-v0", split="val", fixations=plan)
    assert "1,200 val images of EvaDigits-v0, center fixations" in said
    assert f"{staring.accuracy:.2%}" in said


def test_flags_change_the_preset_that_was_chosen(monkeypatch):
    def train(kind, **arguments):
        raise SystemExit(arguments)

    monkeypatch.setattr(eva_agents, "train", train, raising=False)
    with pytest.raises(SystemExit) as stop:
        main(["train", "eva", "--no-gate", "--preset=paper", "--epochs", "3", "--scales", "1"])
    given = stop.value.code
    assert (given["config"].lower, given["config"].gate) == (256, False)
    assert (given["recipe"].signal, given["recipe"].epochs, given["scales"]) == ("reward", 3, 1)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_launcher_with_advice_and_resume_finishes(sent):
    flags = "--env EvaMNIST-v0 --glimpses 2 --no-cnn --batch-size 8 --epochs 6 --no-test".split()  # noqa: SIM905
    with subprocess.Popen(
        [sys.executable, ROOT / "train/eva.py", *flags],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        assert any("epoch 2/6" in line for line in process.stderr)
        process.send_signal(sent)
        said = process.stderr.read()
    assert (process.returncode, "--resume" in said, "Traceback" in said) == (130, True, False)
    main(["train", "eva", *flags, "--resume"])
    main(["train", "eva", *flags, "--run-dir", "unbroken"])
    (resumed,) = Path("runs").iterdir()
    assert_same(eva_agents.load(resumed).state_dict(), eva_agents.load("unbroken").state_dict())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train", "Name the agent"),
        ("train eve", "Unknown agent 'eve'"),
        ("train eva --preset huge", "Unknown preset"),
        ("train eva --env EvaCifar10-v0", "EvaCIFAR10"),
        ("train eva --env CartPole-v1", "not an eva-gym environment"),
        ("train eva --env EvaImages-v0", "In Python"),
        ("train eva --fovea 33", "larger than"),
        ("eval nowhere", "not a run folder"),
        ("eval run", "your own images"),
        ("eval eva-cifar10 --tolerances 0.1", "is for --stop-early"),
        ("compare --agents eva --slurm.partition gpu", "Add --slurm"),
        ("compare --agents eva --workers 0", "--workers must be"),
        ("eval eva-cifar10 --root .", "takes no --root"),
        ("train ram --env EvaSearch-v0 --patch-side 4", "Leave patch_side out"),
    ],
)
def test_bad_input_is_one_message(command, message):
    if command == "eval run":
        tiny_run()
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        main(command.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_does_not_wait_for_torch(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "eva_agents", command, "--help"]
    shown = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert f"usage: eva-gym {command}" in shown.stdout
    assert " torch\n" not in shown.stderr
    assert " numpy\n" in shown.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_begins_with_a_few_flags_that_exist(command, capsys):
    shown = []
    for flag in ("-h", "--help"):
        with pytest.raises(SystemExit, match="0"):
            main([command, flag])
        shown.append(capsys.readouterr().out)
    common, every = shown[1].split("usage:")
    assert shown[0].startswith(common)
    assert len(shown[0].splitlines()) < 12
    assert set() < set(re.findall(r"  (--[\w-]+)", common)) <= set(re.findall(r"--[\w-]+", every))


def test_a_run_that_is_meant_to_sample_is_measured_so_and_eval_says_it_first(capsys):
    flags = ["--preset", "narrow", "--epochs", "1", "--batch-size", "100", "--run-dir", "run"]
    main(["train", "eva", *SMALL, *flags])
    trained = json.loads(Path("run/result.json").read_bytes())["test_accuracy"]
    agent = eva_agents.load("run")
    sampled, greedy = (evaluate(agent, "EvaDigits-v0", deterministic=x) for x in (False, True))
    assert trained == sampled.accuracy != greedy.accuracy
    capsys.readouterr()
    main(["eval", "run"])
    said = capsys.readouterr().out
    assert said.index(f"{sampled.accuracy:.2%}") < said.index(f"{greedy.accuracy:.2%}")


def test_the_custom_agent_is_short_and_learns(capsys):
    script = ROOT / "train/custom_agent.py"
    assert len(script.read_text().splitlines()) < 100
    runpy.run_path(str(script))["main"](epochs=2)
    learned, random = (
        float(line.split()[-1][:-1]) for line in capsys.readouterr().out.splitlines()
    )
    assert learned > random + 10 > 20


def test_a_folder_of_images_is_trained_on_moved_and_evaluated(capsys):
    write_folder("own", classes="abcdefghij", count=4)
    sensing = "--env EvaImageFolder-v0 --root own --image-size 16 --fovea 4 --glimpses 3"
    command = f"train ram {sensing} --epochs 1 --run-dir run --resume".split()
    main(command)
    assert "The val folder serves as the test split" in capsys.readouterr().err
    Path("own").rename("moved")
    main(["eval", "run", "--root", "moved", "--json", "--stop-early", "--perturb"])
    report = json.loads(capsys.readouterr().out)
    assert report["top5"] > report["accuracy"] == report["perturbations"]["learned"]
    never, *_, loosest = report["stopping"]
    assert (never["accuracy"], never["glimpses"]) == (report["accuracy"], 3)
    assert loosest["flops"] / never["flops"] == pytest.approx(loosest["glimpses"] / 3)
    assert evaluate(eva_agents.load("run"), "EvaImageFolder-v0", root="moved").image_size == (
        16,
        16,
    )

    write_folder("own", classes="abcdefghij", count=5)
    with pytest.raises(SystemExit, match="the train split was 30 images"):
        main(command)
    write_folder("own", classes="k", first_seed=1000)
    with pytest.raises(SystemExit, match="differ in k"):
        main(["eval", "run"])
