"""Train a small transformer that collapses, and measure each remedy on the validation split.

Run it with: python benchmarks/remedies.py --runs DIR
"""

import io
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from measuring import PICTURES, report
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import Tensor, nn
from torch.distributions import Normal

import eva_agents
import eva_gym
from eva_agents import Agent, Recipe, Spec, Stage, Step
from eva_agents.api.train import Trained
from eva_gym.basics import figures
from eva_gym.basics.arrays import derangement

TASK = "EvaDigits-v0"
WIDTH = 64
SEEDS = (0, 1, 2)
CURVES = ("accuracy/train", "loss/cross_entropy", "agent/off_centre")
RECIPE = Recipe(epochs=2, batch_size=128)
RANDOM_FIRST = (Stage(epochs=1, fixations="random"), Stage())
REMEDIES: dict[str, dict[str, Any]] = {
    "None": {},
    "A random first epoch": {"stages": RANDOM_FIRST},
    "policy_weight=0.01": {"policy_weight": 0.01},
    "Both of these": {"stages": RANDOM_FIRST, "policy_weight": 0.01},
    "epochs=4": {"epochs": 4},
    "epochs=4, the first one random": {"epochs": 4, "stages": RANDOM_FIRST},
    "locator_lr=0.0001": {"locator_lr": 0.0001},
    "muon_lr=0.005": {"muon_lr": 0.005},
    'optimizer="adam"': {"optimizer": "adam"},
    'fixations="random"': {"fixations": "random"},
}


class TransformerAgent(Agent):
    """Each glimpse is a token. Two transformer layers read all the tokens so far."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        pixels = spec.channels * spec.scales * spec.fovea**2
        self.what = nn.Sequential(nn.Linear(pixels, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.where = nn.Linear(2, WIDTH)
        layers = [
            nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True)
            for _ in range(2)
        ]
        self.core = nn.Sequential(*layers)
        self.classifier = nn.Linear(WIDTH, len(spec.classes))
        self.locator = nn.Linear(WIDTH, 2)
        self.baseline = nn.Linear(WIDTH, 1)

    def initial_state(self, observation: dict[str, Tensor]) -> dict[str, Tensor]:
        location = observation["location"]
        return {"tokens": location.new_zeros(len(location), 0, WIDTH), "aim": location}

    def encode(self, observation: dict[str, Tensor]) -> Tensor:
        pixels = torch.cat([observation["fovea"], observation["periphery"]], dim=1).flatten(1)
        return self.what(pixels) + self.where(observation["location"])

    def update(self, features: Tensor, state: dict[str, Tensor]) -> Step:
        tokens = torch.cat([state["tokens"], features[:, None]], dim=1)
        summary = self.core(tokens)[:, -1]
        aim = self.locator(summary).tanh()
        return Step(
            logits=self.classifier(summary),
            fixation=Normal(aim, 0.15),
            baseline=self.baseline(summary.detach())[:, 0],
            state={"tokens": tokens, "aim": aim},
        )

    def trace(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        """Log how far out the eye aims: 0 is the centre of the image, and 1 is a corner."""
        return {"off_centre": state["aim"].abs().mean(dim=1)}


def trained(remedy: str, seed: int, runs: Path) -> Trained:
    """Train one run. A run that is already in `runs` is only read."""
    changes = REMEDIES[remedy]
    return eva_agents.train(
        TransformerAgent,
        TASK,
        recipe=replace(RECIPE, **changes),
        seed=seed,
        run_dir=runs / "-".join([*changes, f"seed{seed}"]),
        resume=True,
        test=False,
    )


def swapped_accuracy(agent: Agent) -> float:
    """Return the validation accuracy when each image gets another image's scanpath."""
    paths = eva_gym.evaluate(agent, TASK, split="val").fixations
    others = derangement(len(paths), np.random.default_rng(0))
    return eva_gym.evaluate(agent, TASK, split="val", fixations=paths[others]).accuracy


def row_of(remedy: str, runs: list[Trained]) -> dict[str, Any]:
    accuracies = [100 * run.result["val_accuracy"] for run in runs]
    return {
        "Remedy": remedy,
        "Accuracy, %": statistics.mean(accuracies),
        "Each seed": ", ".join(f"{each:.0f}" for each in accuracies),
        "Swapped, %": statistics.mean(100 * swapped_accuracy(run.agent) for run in runs),
    }


def draw(collapsed: Path, healthy: Path) -> None:
    """Plot two runs' curves and scanpaths from their TensorBoard logs."""
    runs = ("collapsed", collapsed, figures.ORANGE, 1), ("healthy", healthy, figures.BLUE, 4)
    with figures.figure(8, 4.6) as sheet:
        top, bottom = sheet.subfigures(2, 1, squeeze=False).flat
        curves, pictures = top.subplots(1, len(CURVES)), bottom.subplots(1, len(runs))
        for (name, run_dir, colour, epoch), picture in zip(runs, pictures, strict=True):
            log = EventAccumulator(str(run_dir), {"images": 0}).Reload()
            for tag, axes in zip(CURVES, curves, strict=True):
                points = np.array([(x.step / 1000, x.value) for x in log.Scalars(tag)])
                axes.plot(*points.T, color=colour, label=name)
                axes.set(title=tag, xlabel="Thousands of episodes")
            content = log.Images("scanpaths/val")[epoch - 1].encoded_image_string
            picture.imshow(Image.open(io.BytesIO(content)))
            picture.set_title(f"scanpaths/val: {name}, after epoch {epoch}", color=colour)
            picture.set_axis_off()
        curves[-1].legend()
    (PICTURES / "collapse.png").write_bytes(figures.rendered(sheet))


def main(runs: Path) -> None:
    """Train what is missing in the folder `runs`, and write the table and the figure."""
    done = {remedy: [trained(remedy, seed, runs) for seed in SEEDS] for remedy in REMEDIES}
    report("remedies", [row_of(name, each) for name, each in done.items()])
    draw(done["epochs=4"][0].run_dir, done["epochs=4, the first one random"][0].run_dir)


if __name__ == "__main__":
    tyro.cli(main)
