"""The paper's Table 1 at a quarter of its widths: one run, with all that docs/paper.md needs.

Runs share nothing but the data. A run's file in results/table1/measures names its processor and
counts its cores, and holds further measures: σ and the gate, accuracy under other fixations, and
each gaze metric. Processors that have bfloat16 trained in mixed precision.

`rate` tries one learning rate for Muon, with a seed that no row has. Each family of agents uses the
best of its trials in results/table1/rates.

RAM and MRAM keep their first layer at its published 128 units. With 32, MRAM at one scale has 59.6%
on the validation split in place of 64.6%:

    eva-gym train mram --preset narrow --scales 1 --epochs 16 --seed 100 --hidden 32
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from commands import ROOT, trained
from human_likeness import LENGTH, ROLLOUTS
from measuring import RESULTS, save

import eva_agents
import eva_gym
from eva_agents.analysis import perturbations
from eva_agents.analysis.states import scalar_traces
from eva_agents.comparison.records import Record
from eva_agents.core.agent import Agent
from eva_agents.core.seeding import seeded
from eva_agents.eva.presets import ABLATIONS
from eva_agents.gaze.supervised import split
from eva_agents.runs.environment import environment_of
from eva_gym import gaze
from eva_gym.basics.checks import one_of

FAMILY, WHOLE = ("ram", "dram", "mram"), ("resnet18", "mobilenetv3", "vit")
ROWS = {
    **{kind: kind for kind in ("eva", *ABLATIONS, *FAMILY, "saccader", *WHOLE, "eva-mobile")},
    **{f"eva-{error}": f"eva --error {error}" for error in ("label-change", "label-batch")},
    **{f"eva-{control}": f"eva --fixations {control}" for control in ("grid", "random")},
    **{f"{kind}-one-scale": f"{kind} --scales 1" for kind in FAMILY},
    "eva-doubled": "eva --epochs 96",
    "ram-doubled": "ram --epochs 192",
    "eva-large": "eva --channels 24 48 96 96",
}
LABEL_READINGS = ("eva-label-error", "eva-label-change", "eva-label-batch")
TRIAL_SEED = 100
METRICS = ("gcs", "dtw", "scanmatch", "nss", "auc")


def train(flags: str, seed: int, folder: Path) -> dict[str, Any]:
    command = ["-m", "eva_agents", "train", *flags.split(), "--preset", "narrow", "--resume"]
    return trained(ROOT, command, seed, len(os.sched_getaffinity(0)), folder)


def rate(kind: str, muon_lr: float, /, runs: Path) -> None:
    """Try a learning rate on the validation split, with a third of the epochs."""
    epochs = round(eva_agents.preset(kind, "narrow").recipe.epochs / 3)
    flags, name = f"{kind} --muon-lr {muon_lr} --epochs {epochs} --no-test", f"{kind}-{muon_lr}"
    found = train(flags, TRIAL_SEED, runs / name)
    kept = {key: found[key] for key in ("seed", "val_accuracy")}
    save(f"table1/rates/{name}", {"agent": kind, "muon_lr": muon_lr, "epochs": epochs, **kept})


def row(name: str, /, runs: Path, osie: Path, seed: int = 0) -> None:
    """Train a row for one seed, and keep its record, its measures and its scanpaths.

    Args:
        name: a key of ROWS.
        runs: where to put the run folder.
        osie: OSIE's folder.
    """
    one_of("row", name, ROWS)
    folder, out = runs / f"{name}-seed{seed}", RESULTS / "table1"
    found = train(ROWS[name], seed, folder)
    measures = {key: found[key] for key in ("seed", "cores", "test_accuracy")}
    if name not in WHOLE:
        agent = eva_agents.load(folder)
        envs = environment_of(folder, agent, "test")
        own = eva_gym.evaluate(agent, envs, deterministic=agent.deterministic, traces=True)
        measures["signals"] = signals(own)
        measures["perturbations"] = perturbations(agent, envs, own)
        measures["greedy_accuracy"] = eva_gym.evaluate(agent, envs).accuracy
        measures |= gaze_scores(agent, osie, out / "scanpaths" / f"{folder.name}.npz")
        if name in LABEL_READINGS:
            with seeded(agent.device, 0):
                measures["accuracy_with_labels"] = with_labels(agent, envs, own)
    Record.of_run(folder, ROWS[name]).write(out / "records" / f"{folder.name}.json")
    save(f"table1/measures/{folder.name}", measures)


def signals(own: eva_gym.Rollouts) -> dict[str, list[float]]:
    """The 10th, 50th and 90th percentiles of σ and of the gate, over images and glimpses."""
    return {
        name: np.percentile(own.traces[name], [10, 50, 90]).tolist() for name in scalar_traces(own)
    }


def gaze_scores(agent: Agent, osie: Path, scanpaths: Path) -> dict[str, dict[str, float]]:
    """On OSIE's held-out images, and with each image given another's scanpaths."""
    _, people = split(gaze.read_osie(osie))
    paths = gaze.scanpaths_of(agent, people, rollouts=ROLLOUTS)
    scanpaths.parent.mkdir(parents=True, exist_ok=True)
    fixations = np.array([path.fixations for path in paths], dtype=np.float16)
    np.savez_compressed(scanpaths, images=[path.image for path in paths], fixations=fixations)
    scores = gaze.score(people, {"own": paths}, LENGTH)
    return {
        key: {metric: scores.interval(name, metric)[0] for metric in METRICS}
        for key, name in {"gaze": "own", "gaze_swapped": "own, swapped"}.items()
    }


@torch.no_grad()
def with_labels(agent: Agent, envs: Any, own: eva_gym.Rollouts) -> float:
    """The size of the leak, and no accuracy to claim: as in training, the error reads the label."""
    agent.train()
    right = []
    for batch in torch.arange(len(own.labels)).split(envs.num_envs):
        filled = np.resize(batch.numpy(), envs.num_envs)
        labels = torch.as_tensor(own.labels[filled])
        arrays, state = envs.reset(options={"index": own.indices[filled]})[0], None
        for _ in range(agent.spec.glimpses):
            seen = {key: torch.tensor(x) for key, x in arrays.items()} | {"label": labels}
            step = agent.step(seen, state or agent.initial_state(seen))
            actions = agent.as_actions(step.choose(greedy=False), step.logits, seen["location"])
            arrays, state = envs.step(actions.numpy())[0], step.state
        right.append((step.logits.argmax(dim=1) == labels)[: len(batch)])
    return torch.cat(right).float().mean().item()


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"row": row, "rate": rate})
