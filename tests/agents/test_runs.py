import errno
import json
import multiprocessing
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import eva_agents
from eva_agents import Recipe, Stage
from eva_agents.core import registry
from eva_agents.runs.loading import read_config
from eva_agents.training import trainer
from eva_agents.training.learner import Learner
from eva_gym import Rollouts, evaluate
from support import FORKS, QUICK, ROOT, UNSEEN, assert_same, contents, metrics, noise, tiny_run

STAGED = replace(QUICK, epochs=3, stages=(Stage(glimpses=2, fixations="random"), Stage(epochs=2)))


def curves(run_dir):
    """Every point in the event files as they are, with no reader's purging, and in the JSON."""
    files = sorted(Path(run_dir).glob("events*"))
    events = [event for file in files for event in LegacyEventFileLoader(str(file)).Load()]
    points = [(e.step, v.tag, v.simple_value) for e in events for v in e.summary.value]
    points += [(line["episodes"], *item) for line in metrics(run_dir) for item in line.items()]
    return [point for point in points if "second" not in point[1]]


def interrupted(updates, **changes):
    """A run that is stopped by Ctrl-C after this many updates."""
    update, calls = Learner.update, iter(range(updates))

    def update_or_stop(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return update(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "update", update_or_stop)
        tiny_run(**changes)


@pytest.mark.parametrize("between_checkpoints", [0, 1000])
@pytest.mark.parametrize("updates", [0, 2, 3, 5, 8])
def test_a_resumed_run_equals_an_unbroken_one(monkeypatch, updates, between_checkpoints, unbroken):
    monkeypatch.setattr(trainer, "LOG_EVERY", 1)
    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY", between_checkpoints)
    unbroken = unbroken["staged"]
    interrupted(updates, recipe=STAGED)
    assert Path("run/checkpoint.safetensors").exists() == (
        updates > (2 if between_checkpoints else 0)
    )
    resumed = tiny_run(recipe=STAGED, resume=True)
    assert_same(eva_agents.load("run").state_dict(), unbroken.agent.state_dict())
    assert resumed.result["training_tflop"] == unbroken.result["training_tflop"]
    assert curves("run") == curves(unbroken.run_dir)


def run_until_killed(renames):
    rename, calls = Path.replace, iter(range(renames))

    def rename_or_die(self, target):
        if next(calls, None) is None:
            self.write_bytes(self.read_bytes()[:100])
            os.kill(os.getpid(), signal.SIGKILL)
        return rename(self, target)

    Path.replace = rename_or_die
    tiny_run()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The plain run, and that of `STAGED`, which logs every update."""
    folder = tmp_path_factory.mktemp("unbroken")
    plain = tiny_run(folder / "plain")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "LOG_EVERY", 1)
        return {"plain": plain, "staged": tiny_run(folder / "staged", recipe=STAGED)}


@FORKS
@pytest.mark.parametrize("renames", [0, 3, 4, 6], ids=["config", "checkpoint", "weights", "result"])
def test_kill_9_in_the_middle_of_any_write_loses_nothing(renames, unbroken):
    process = multiprocessing.get_context("fork").Process(target=run_until_killed, args=[renames])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    tiny_run(resume=True)
    assert_same(eva_agents.load("run").state_dict(), unbroken["plain"].agent.state_dict())
    assert curves("run") == curves(unbroken["plain"].run_dir)
    assert not list(Path("run").glob("*.partial"))


def test_a_full_disk_keeps_the_last_checkpoint(monkeypatch):
    interrupted(4)
    before = Path("run/checkpoint.safetensors").read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*--resume"):
        patch.setattr(os, "fsync", full)
        tiny_run(resume=True)
    assert Path("run/checkpoint.safetensors").read_bytes() == before
    assert_same(tiny_run(resume=True).agent.state_dict(), tiny_run("whole").agent.state_dict())


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"resume": False}, FileExistsError, "never overwritten"),
        ({"epochs": 5}, ValueError, "recipe.epochs was 2 and is now 5"),
        ({"seed": 1, "glimpses": 2}, ValueError, "glimpses was 3.*seed was 0"),
        (noise(24, seed=9), ValueError, "data has changed .* the train split"),
    ],
)
def test_a_run_is_untouched_by_a_command_that_does_not_continue_it(changes, error, message):
    interrupted(4)
    before = contents("run")
    with pytest.raises(error, match=message):
        tiny_run(**{"resume": True} | changes)
    assert contents("run") == before


@pytest.mark.parametrize(
    "harm", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"x" * 9, lambda b: b""]
)
def test_damaged_tensors_are_named_and_nothing_is_changed(harm):
    interrupted(4)
    for file in Path("run").glob("*.safetensors"):
        file.write_bytes(harm(file.read_bytes()))
    before = contents("run")
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors is damaged"):
        tiny_run(resume=True)
    with pytest.raises(ValueError, match=r"weights\.safetensors is damaged"):
        eva_agents.load("run")
    assert contents("run") == before


def test_a_folder_in_use_is_refused():
    interrupted(4)
    before = contents("run")
    with FileLock("run/.lock"), pytest.raises(FileExistsError, match="Another process"):
        tiny_run(resume=True)
    assert contents("run") == before


def test_a_folder_of_other_files_is_refused():
    Path("run").mkdir()
    Path("run/thesis.tex").write_text("...")
    for resume in (False, True):
        with pytest.raises(FileExistsError, match="not empty"):
            tiny_run(resume=resume)
    assert os.listdir("run") == ["thesis.tex"]  # noqa: PTH208


def test_default_folders_are_numbered_and_resume_takes_the_last():
    assert tiny_run(None).run_dir == Path("runs/eva-EvaImages-v0-seed0")
    interrupted(4, run_dir=None)
    finished = tiny_run(None, resume=True)
    assert finished.run_dir == Path("runs/eva-EvaImages-v0-seed0-2")
    before = contents(finished.run_dir)
    again = tiny_run(None, resume=True)
    assert (again.result, contents(again.run_dir)) == (finished.result, before)
    assert_same(again.agent.state_dict(), finished.agent.state_dict())


def test_a_loaded_agent_keeps_its_sensing_and_its_control():
    trained = tiny_run(recipe=replace(QUICK, fixations="grid"), fovea=6, scales=1)
    loaded = eva_agents.load("run")
    assert (loaded.spec, loaded.config, loaded.fixations) == (
        trained.agent.spec,
        trained.agent.config,
        "grid",
    )
    assert_same(*(vars(evaluate(a, "EvaImages-v0", **UNSEEN)) for a in (loaded, trained.agent)))


def test_loading_imports_nothing_that_a_run_names(monkeypatch):
    tiny_run()
    config = json.loads(Path("run/config.json").read_text())
    Path("run/config.json").write_text(json.dumps(config | {"kind": "this:s"}))
    with pytest.raises(ValueError, match=r"eva_agents\.register"):
        eva_agents.load("run")
    assert "this" not in sys.modules
    monkeypatch.setattr(registry, "_registered", {})
    eva_agents.register("this:s", eva_agents.Eva)
    assert isinstance(eva_agents.load("run"), eva_agents.Eva)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 4}', "Upgrade"), ("{", "damaged"), ('{"format": 1}', "lacks")],
)
def test_an_unreadable_config_is_explained(text, message):
    Path("config.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        eva_agents.load(".")


def test_format_1_still_loads_acts_as_it_did_and_resumes():
    # Made by `interrupted(4)`; the rollouts are its agent's on `noise()`.
    shutil.copytree(ROOT / "tests/fixtures/run-format-1", "run")
    then = Rollouts.load(ROOT / "tests/fixtures/rollouts-format-1.npz")
    agent = eva_agents.load("run")
    with pytest.warns(UserWarning, match="not finished"):
        now = evaluate(agent, "EvaImages-v0", **noise())
    np.testing.assert_allclose(now.scores, then.scores, atol=1e-4)
    np.testing.assert_allclose(now.fixations, then.fixations, atol=1e-4)
    stored = read_config("run")["recipe"]
    recipe = Recipe(**stored | {"stages": tuple(Stage(**stage) for stage in stored["stages"])})
    assert tiny_run(resume=True, config=agent.config, recipe=recipe).result["episodes"] == 48
