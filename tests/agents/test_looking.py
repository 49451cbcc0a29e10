"""Agents find a small object that the overview shows, and whose class only the fovea can read."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.tensorboard import SummaryWriter

import eva_agents
import eva_gym
from eva_agents.cli import main
from eva_agents.core.recipe import Stage
from eva_agents.runs.environment import environment_of
from support import CUE_SENSING, ROOT, planted_cue, tiny_run

SENSING = {"overview": (32, 32), "fovea": 32, "scales": 1, "glimpses": 2, "start": "center"}
SCENES = {"root": "own", "image_size": "native", "data_dir": "data", "progress": False}


@pytest.fixture
def scenes():
    """Of two sizes. Stripes one pixel wide run across or down a patch."""
    rng, rows = np.random.default_rng(0), ["image,x,y,width,height"]
    stripes = np.tile(np.uint8([255, 60]), (16, 8))
    for number in range(200):
        name, height = f"{('across', 'down')[number % 2]}/{number}.png", (128, 96)[number % 4 // 2]
        image = rng.integers(20, 30, (height, 128), np.uint8)
        y, x = 4 * rng.integers(0, (height // 4 - 4, 28))
        image[y : y + 16, x : x + 16] = stripes if number % 2 else stripes.T
        Path("own", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(Path("own", name), compress_level=0)
        rows.append(f"{name},{x},{y},16,16")
    Path("boxes.csv").write_text("\n".join(rows))


@pytest.mark.parametrize("preset", ["boxes", "labels"])
def test_eva_passes_the_test_of_looking(scenes, preset, capsys):
    config, recipe = eva_agents.preset("eva", preset)
    recipe = replace(recipe, epochs=8, batch_size=16, warmup_steps=5, augment=False)
    how = {"config": config, "recipe": recipe, "boxes": "boxes.csv", **SCENES, **SENSING}
    agent = eva_agents.train("eva", "EvaImageFolder-v0", run_dir="run", **how).agent
    test, val = (environment_of("run", agent, split) for split in ("test", "val"))
    found = eva_gym.controls(agent, test, validation=val)
    assert found["own"]["accuracy"] >= 0.9 and found["own"]["with_object"]["hit_rate"] >= 0.7
    assert min(found[blind]["lead"] for blind in ("swapped", "center")) >= 0.2
    main(["look", "run", "own/down/1.png"])
    assert "1.png: down" in capsys.readouterr().out


def test_the_detector_needs_the_resolution_that_glimpses_spare(scenes):
    config, recipe = eva_agents.preset("detector")
    config = replace(config, channels=(8, 16), strides=(4, 2), crops=2, crop_side=48)
    stages = Stage(phase="crops"), Stage(epochs=1)
    recipe = replace(recipe, epochs=4, batch_size=16, warmup_steps=5, stages=stages, augment=False)
    how = {"config": config, "recipe": recipe, "boxes": "boxes.csv", **SCENES}
    sharp, coarse = (
        eva_agents.train("detector", "EvaImageFolder-v0", overview=(side, side), **how).result
        for side in (128, 32)
    )
    assert sharp["test_accuracy"] >= 0.9 and coarse["test_accuracy"] <= 0.75


def test_a_map_of_boxes_is_refused_without_any(scenes):
    with pytest.raises(ValueError, match="boxes"):
        eva_agents.train("eva", "EvaImageFolder-v0", preset="boxes", **SCENES, **SENSING)


@pytest.mark.parametrize(("cost", "glimpses"), [(0.1, 2), (0.95, 1)])
def test_eva_stops_once_another_glimpse_is_not_worth_its_cost(cost, glimpses):
    """The first glimpse shows nothing, and the second the class."""
    images = np.zeros((64, 12, 12, 3), np.uint8)
    images[..., 0] = 80 * (np.arange(64) % 4)[:, None, None]
    images[:, 4:8, 4:8] = 0
    data = {"images": images, "labels": np.arange(64) % 4}
    recipe = eva_agents.Recipe(epochs=120, batch_size=64, lr=0.02, fixations="grid", augment=False)
    sensing = CUE_SENSING | {"glimpses": 5, "stop": True, "glimpse_cost": cost}
    result = tiny_run(
        **data, **sensing, recipe=replace(recipe, validate_every=120), validation=data
    )
    assert result.result["mean_glimpses"] == glimpses
    assert result.result["val_accuracy"] == (1 if glimpses == 2 else 0.25)


def test_with_relative_moves_eva_steps_towards_its_target():
    data = planted_cue(16, 0)
    sensing = CUE_SENSING | {"glimpses": 4, "moves": "relative", "max_step": 0.1}
    agent = tiny_run(**data, **sensing, validation=None, epochs=1).agent
    agent.fixations = "grid"
    steps = np.abs(np.diff(eva_gym.evaluate(agent, "EvaImages-v0", **data).fixations, axis=1))
    assert steps.max() == pytest.approx(0.1)


def test_the_single_file_ppo_learns(capsys):
    ppo = runpy.run_path(str(ROOT / "train/ppo.py"))
    args = ppo["Args"]("EvaDigitsEasy-v0", total_timesteps=40_000, num_envs=128)
    with SummaryWriter("log") as writer, torch.random.fork_rng():
        agent = ppo["train"](args, writer)
    assert eva_gym.evaluate(agent, args.env_id, split="val").accuracy > 0.2  # twice chance
