"""Writes tests/fixtures/release-0.1.0, and runs only under that release (commit 91a7558).

PYTHONPATH=WORKTREE:WORKTREE/agents:WORKTREE/tests python tests/release/make_fixtures.py FOLDER
"""

import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import torch

import eva_agents
import eva_gym
from cutting import cut_after
from eva_agents import cli, registry
from eva_agents.comparison.records import Record
from support import TINY, noise, preset_run, tiny_run

CUT_FLAGS = (
    "train eva --env EvaDigits-v0 --glimpses 2 --channels 4 8 --features 20 --lower 8 --upper 8 "
    "--head 8 --context 8 --epochs 2 --batch-size 2000 --warmup-steps 2 --muon-rate 0.02 "
    "--adam-rate 0.004 --locator-rate 0.002 --discount 0.7 --entropy 0.01 --precision float32"
)
GLIMPSE = {"features": 8, "head": 4, "priority_side": 3}
SB3 = {"channels": (2, 2), "hidden": 4, "canvas": 4}
FAMILIES = {
    "eva": vars(TINY),
    "eva-label-error": vars(TINY) | {"error": "label", "encoder": "paper", "channels": (4,) * 4},
    "ram": GLIMPSE | {"hidden": 4, "units": 8},
    "mram": GLIMPSE | {"hidden": 4, "units": 8, "priority_side": 0},
    "dram": GLIMPSE | {"channels": (4, 4), "context": 4, "lower": 8, "upper": 4},
    "saccader": {"channels": (4, 8), "attention": 4},
    "resnet18": {"share": 1 / 32},
    "vit": {"width": 8, "depth": 1, "heads": 2, "head_width": 4, "hidden": 8},
    **dict.fromkeys(["ppo", "a2c", "sac", "dqn"], SB3),
    "recurrent-ppo": SB3 | {"canvas": 0},
    "reinforce": {"classifier": "runs/ram", "hidden": 4, "priority_side": 3},
}


def write_runs():
    Path("rollouts").mkdir()
    for kind, options in FAMILIES.items():
        sensing = {"glimpses": 1} if kind in ("resnet18", "vit") else {}
        agent = preset_run(kind, f"runs/{kind}", options=options, **sensing).agent
        rollouts = eva_gym.evaluate(agent, "EvaImages-v0", traces=kind == "eva", **noise(seed=1))
        rollouts.save(f"rollouts/{kind}.npz")


def write_cut_runs():
    """Each beside the weights that the unbroken run ends with."""
    with cut_after(15):
        cli.main([*CUT_FLAGS.split(), "--run-dir", "cut/command"])
    cli.main([*CUT_FLAGS.split(), "--run-dir", "whole-command"])
    staged = {"recipe": None, "epochs": 7}  # the default preset's three stages, an update an epoch
    with cut_after(1):
        tiny_run("cut/python", **staged)
    tiny_run("whole-python", **staged)
    for name in ("command", "python"):
        Path(f"whole-{name}/weights.safetensors").rename(f"cut/{name}-unbroken.safetensors")
        shutil.rmtree(f"whole-{name}")


def write_comparison():
    for seed in (0, 1):
        tiny_run(f"seed{seed}", seed=seed)
    for run in ("seed0", "seed1", "runs/ram", "runs/ppo", "runs/reinforce"):
        record = Record.of_run(Path(run))
        name = f"{record.name}-seed{record.config['seed']}.json"
        record.write(Path("comparison/records/EvaImages-v0", name))
    cli.main(["compare", "comparison/records", "--out", "comparison"])
    for made in ("seed0", "seed1", "comparison/plots"):
        shutil.rmtree(made)
    Path("comparison/table.md").unlink()


def backbone_shapes(kind):
    """Agents on a MobileNetV3 are too large to keep, so their tensors' shapes stand for them."""
    agent = registry.class_of(kind)
    spec = eva_agents.Spec.of(gym.make("EvaImages-v0", **noise(), **agent.default_sensing))
    config = replace(eva_agents.preset(kind).config, pretrained=False, frozen=False)
    return " ".join(f"{k}{list(v.shape)}" for k, v in agent(spec, config).state_dict().items())


def write_backbones():
    shapes = {kind: backbone_shapes(kind) for kind in ("mobilenetv3", "eva-mobile")}
    Path("backbones.json").write_text(json.dumps(shapes, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    torch.set_num_threads(1)
    os.chdir(sys.argv[1])
    write_runs()
    write_cut_runs()
    write_comparison()
    write_backbones()
    for unneeded in (*Path().rglob(".lock"), *Path("runs").rglob("events.*")):
        unneeded.unlink()
