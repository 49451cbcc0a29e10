"""Writes tests/fixtures/release-0.2.0, and runs only under that release (commit ad5bde8).

PYTHONPATH=WORKTREE:WORKTREE/agents:WORKTREE/tests python tests/release/make_fixtures_0_2.py FOLDER

It needs eva-photo's backbones, from the Hugging Face hub or its cache.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch

import eva_agents
import eva_gym
import inputs_0_2 as inputs
from cutting import cut_after
from eva_agents import cli
from eva_agents.comparison.records import Record
from eva_agents.photo import backbones
from observing import PLACEHOLDER, evaluation, prediction
from support import tiny_run

SHIPPED = ("eva-cifar10", "eva-signs", "eva-photo")


def write_finished_run(name):
    """Return what eval and predict say of it."""
    run, said = f"out/runs/{name}", {}
    cli.main(inputs.train_command(inputs.FINISHED[name], run))
    for split in ("val", "test"):
        said[split], rollouts = evaluation(run, split)
        rollouts.save(f"out/rollouts/{name}-{split}.npz")
    return said | {"predict": [prediction(run, path) for path in inputs.pictures_to_predict(name)]}


def write_traces():
    agent = eva_agents.load("out/runs/stopping")
    keywords = inputs.arrays() | {"classes": inputs.COLOURS}
    eva_gym.evaluate(agent, "EvaImages-v0", traces=True, **keywords).save("out/rollouts/traces.npz")


def write_cut_runs():
    """Each beside the weights that the unbroken run ends with."""
    with cut_after(14):
        cli.main(inputs.train_command(inputs.CUT, "out/cut/folder", epochs=2))
    cli.main(inputs.train_command(inputs.CUT, "whole-folder", epochs=2))
    with cut_after(7):
        tiny_run("out/cut/arrays", epochs=4, **inputs.arrays())
    tiny_run("whole-arrays", epochs=4, **inputs.arrays())
    for name in ("folder", "arrays"):
        shutil.copy(f"whole-{name}/weights.safetensors", f"out/cut/{name}-unbroken.safetensors")


def write_comparison():
    cli.main([*inputs.train_command(inputs.FINISHED["carved"], "seed1"), "--seed", "1"])
    runs = [Path("out/runs", name) for name in ("carved", "stopping", "boxes", "detector")]
    for run in (*runs, Path("seed1"), Path("whole-arrays")):
        record = Record.of_run(run)
        name = f"{record.config['env']['id']}/{run.name}-seed{record.config['seed']}.json"
        record.write(Path("out/comparison/records", name))
    cli.main(["compare", "out/comparison/records", "--out", "tables"])
    shutil.copy("tables/table.csv", "out/comparison")


def remove_traces_of_this_machine():
    for unneeded in (*Path("out").rglob(".lock"), *Path("out").rglob("events.*")):
        unneeded.unlink()
    for config in Path("out").rglob("config.json"):
        config.write_text(config.read_text().replace(str(Path.cwd()), PLACEHOLDER))


def write_everything():
    inputs.write_folders()
    Path("out/rollouts").mkdir(parents=True)
    with mock.patch.object(backbones, "published", inputs.small_backbones):
        said = {name: write_finished_run(name) for name in inputs.FINISHED}
    said |= {name: prediction(name, inputs.picture_for_shipped(name)) for name in SHIPPED}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in said.items())
    Path("out/answers.json").write_text(f"{{\n{lines}\n}}\n")
    write_traces()
    write_cut_runs()
    write_comparison()
    remove_traces_of_this_machine()


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["EVA_GYM_DATA"] = scratch
        write_everything()
        shutil.copytree("out", folder)
