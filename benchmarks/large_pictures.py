"""Train on a set of large pictures with one command, and keep what the docs say of the result."""

import csv
import os
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro
from commands import ROOT, trained
from measuring import save

import eva_agents
import eva_gym
from eva_agents.runs.environment import environment_of
from eva_agents.runs.loading import read_result

Set = Literal["signs", "kolektor", "idrid", "nwpu", "imagenette"]
Variant = Literal["labels", "boxes", "downscaled", "whole"]
FOLDS = {"kolektor": 3, "idrid": 3, "nwpu": 3}  # The other sets have a test split of their own.
NEAR = 16  # pixels at the working size, between the deciding glimpse's centre and a box
KEPT = ("sensing", "inference_flops", "training_seconds")  # of each fold's result


def flags_of(name: Set, variant: Variant, sets: Path) -> list[str]:
    agent = {
        "labels": ["eva"],
        "boxes": ["eva", "--boxes", str(sets / f"{name}-boxes.csv")],
        "downscaled": ["downscaled"],
        "whole": ["downscaled", "--overview", "800", "1360"],  # for Signs
    }[variant]
    folds = ["--folds", str(FOLDS[name])] if name in FOLDS else []
    return [*agent, "--root", str(sets / name), *folds]


def boxes_in(table: Path) -> dict[str, list[list[float]]]:
    found = defaultdict(list)
    for row in csv.DictReader(table.read_text("utf-8").splitlines() if table.exists() else []):
        found[row["image"]].append([float(row[k]) for k in ("left", "top", "right", "bottom")])
    return found


def test_pictures(
    run: Path, boxes: dict[str, list[list[float]]]
) -> dict[str, tuple[int, bool, Any]]:
    """For each file: its label, whether it was right, and whether the deciding glimpse was near."""
    agent = eva_agents.load(run)
    envs, found = environment_of(run, agent, "test"), {}
    seen, source = eva_gym.evaluate(agent, envs, traces=True), envs.task.source
    places = source.to_original(seen.indices, seen.fixations)[
        np.arange(len(seen.labels)), seen.deciding
    ]
    for index, label, right, place in zip(
        seen.indices, seen.labels, seen.right, places, strict=True
    ):
        own = np.reshape(boxes[source.files[index]], (-1, 2, 2))
        gaps = np.linalg.norm(place - place.clip(own[:, 0], own[:, 1]), axis=1)
        zoom = seen.image_sizes[0, 1] / (source.boxes[index, 2] - source.boxes[index, 0])
        is_near = bool(zoom * gaps.min() <= NEAR) if len(own) else None
        found[source.files[index]] = int(label), bool(right), is_near
    return found


def main(name: Set, variant: Variant, /, sets: Path, runs: Path, seed: int = 0) -> None:
    """Train one variant on one set, and keep its result in benchmarks/results/large.

    Args:
        name: the set.
        variant: the agent from labels alone or with boxes, its rival, or that on the whole picture.
        sets: the folder that picture_sets.py wrote, which for Imagenette has a link to its folder.
        runs: where to put the run folders.
    """
    folder = runs / f"{name}-{variant}-seed{seed}"
    command = ["-m", "eva_agents", "train", *flags_of(name, variant, sets)]
    record = trained(ROOT, command, seed, len(os.sched_getaffinity(0)), folder)
    parts, boxes = sorted(folder.glob("fold-*")) or [folder], boxes_in(sets / f"{name}-boxes.csv")
    record["runs"] = [{key: read_result(run).get(key) for key in KEPT} for run in parts]
    for each, run in zip(record["runs"], parts, strict=True):
        spec = eva_agents.load(run).spec
        each |= {"sensing": spec.sensing, "image_size": spec.image_size}
    pictures = {file: each for run in parts for file, each in test_pictures(run, boxes).items()}
    labels, right, near = zip(*(pictures[file] for file in sorted(pictures)), strict=True)
    # A digit for each picture, in the order of their names, lets two records be paired.
    record |= {"labels": "".join(map(str, labels)), "right": "".join(str(int(x)) for x in right)}
    record["near"] = "".join("-" if each is None else str(int(each)) for each in near)
    save(f"large/{folder.name}", record)


if __name__ == "__main__":
    tyro.cli(main)
