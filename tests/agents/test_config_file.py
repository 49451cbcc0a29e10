import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import eva_agents
from eva_agents import Stage
from eva_agents.cli import main
from eva_agents.cli.train import parse

CLEAN = """
env = "EvaMNIST-v0"
preset = "paper"
glimpses = 2
data_dir = "data"
lr = 0.5
gate = false
channels = [2, 3, 4, 5]
"""
AS_TYPED = """\ufeff# mine\r
[Run]\r
ENV = "EvaMNIST-v0"\r
preset = 'paper'\r
\r
[environment]\r
glimpses = 2\r
data-dir = "data"\r
[recipe]\r
LR = 0.5\r
[model]\r
gate = false\r
channels = [2, 3, 4, 5,]\r
"""
FLAGS = "--env EvaMNIST-v0 --preset paper --glimpses 2 --data-dir data --lr 0.5 --no-gate"


def parsed(text, *flags):
    Path("run.toml").write_bytes(text.encode())
    return parse(["eva", "--config", "run.toml", *flags])[1]


@pytest.mark.parametrize("text", [CLEAN, AS_TYPED], ids=["clean", "as typed"])
def test_a_file_equals_its_flags(text):
    found, wanted = parsed(text), parse(["eva", *FLAGS.split(), "--channels", *"2345"])[1]
    assert (found.model, found.recipe) == (wanted.model, wanted.recipe)
    assert vars(found.environment) == vars(wanted.environment)
    assert replace(found.run, config=None) == wanted.run


def test_flags_replace_the_file_and_the_file_can_set_stages():
    stages = '[[stages]]\nglimpses = 2\nfixations = "random"\n[[stages]]\nepochs = 1\n'
    found = parsed(CLEAN + stages, "--gate", "--lr", "0.1")
    assert (found.model.gate, found.recipe.lr) == (True, 0.1)
    assert found.recipe.stages == (Stage(glimpses=2, fixations="random"), Stage(epochs=1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "unknown option 'epoch'. Did you mean epochs"),
        ("adam_rate = 1", "unknown option 'adam_rate'"),
        ("[model]\nepochs = 3", r"'epochs' under \[model\]"),
        ("[optimizer]\nlr = 3", r"table \[optimizer\]"),
        ('gate = "false"', "gate must be bool"),
        ("epochs = 2.5", "epochs must be int"),
        ("epochs = 0", "epochs must be a whole number"),
        ("lr = 1\n[recipe]\nlr = 2", "sets lr twice"),
        ("[[stages]]\nepoch = 1", "no option 'epoch'"),
        ("env: EvaDigits-v0", "not TOML"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(text, message):
    Path("run.toml").write_text(text)
    with pytest.raises(SystemExit, match=rf"^error: .*run\.toml.*{message}"):
        main(["train", "eva", "--config", "run.toml"])
    assert not Path("runs").exists()


def test_a_run_starts_from_a_file_and_resumes_with_its_own_settings():
    text = 'env = "EvaMNIST-v0"\nepochs = 1\nglimpses = 2\nseed = 3\ntest = false\nunits = 8'
    Path("run.toml").write_text(text)
    main(["train", "ram", "--config", "run.toml", "--run-dir", "run"])
    agent = eva_agents.load("run")
    assert (agent.spec.glimpses, agent.config.units) == (2, 8)
    shutil.copytree("run", "before")
    for agreeing in ([], ["--glimpses", "2", "--fovea", "8", "--preset", "default"]):
        main(["train", "ram", "--run-dir", "run", "--resume", *agreeing])
    for flags, change in (("--seed 0", "seed was 3"), ("--preset paper", "preset was default")):
        with pytest.raises(SystemExit, match=change):
            main(["train", "ram", "--run-dir", "run", "--resume", *flags.split()])
    with pytest.raises(SystemExit, match="kind was ram and is now eva"):
        main(["train", "eva", "--run-dir", "run", "--resume"])
    assert Path("run/result.json").read_bytes() == Path("before/result.json").read_bytes()
