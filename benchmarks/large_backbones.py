"""Compare frozen backbones as the first answer, in the folds of large_pictures.py."""

import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import timm
import torch
import tyro
from large_pictures import FOLDS
from large_tables import SETS
from measuring import save
from records import runs
from torch.nn.functional import cross_entropy, linear

from eva_agents.glance.config import DownscaledRecipe
from eva_agents.glance.meter import Meter
from eva_agents.glance.networks import BACKBONE, DEVIATION, MEAN, best_places
from eva_agents.glance.sizes import STRIDE, shrunk_to
from eva_agents.glance.trainer import PLACES
from eva_agents.training.reporter import Progress, Reporter
from eva_gym.evaluation.statistics import balanced_share

BACKBONES = (BACKBONE, "mobilenetv3_large_100.ra_in1k", "convnext_atto.d2_in1k", "resnet18.a1_in1k")
PIXELS = 65_536


class Features:
    """Of each place of a picture, at a stride of 16. Each picture is read once, and timed."""

    def __init__(self, name: str) -> None:
        whole: Any = timm.create_model(name, features_only=True)
        stages = whole.feature_info.reduction()
        how: Any = {"features_only": True, "out_indices": [stages.index(STRIDE)]}
        network: Any = timm.create_model(name, pretrained=True, **how)
        self.network = network.eval().to(memory_format=torch.channels_last)
        self.known, self.seconds = dict[tuple[Path, str], torch.Tensor](), list[float]()

    @torch.no_grad()
    def __call__(self, root: Path, source: Any) -> torch.Tensor:
        for index, file in enumerate(source.files):
            if (root, file) not in self.known:
                pixels = (source[np.array([index])][0] / 255 - MEAN) / DEVIATION
                started = time.process_time()
                (maps,) = self.network(torch.tensor(pixels[None]).float().permute(0, 3, 1, 2))
                self.seconds.append(time.process_time() - started)
                self.known[root, file] = maps[0].flatten(1).T.half()
        return torch.stack([self.known[root, file] for file in source.files])


def cross_validated(features: Features, root: Path) -> float:
    """Return the balanced accuracy of a linear classifier of the best places, over all folds."""
    size = shrunk_to(runs(f"{root.name}-labels")[0]["runs"][0]["image_size"], PIXELS)
    meter, folds = Meter(Reporter(), Progress(), torch.device("cpu"), "float32"), FOLDS[root.name]
    right, labels = [], []
    for fold in range(1, folds + 1):
        how: Any = {"root": root, "image_size": size, "fold": f"{fold}/{folds}", "scales": 1}
        train, test = (
            gym.make("EvaImageFolder-v0", split=split, **how).get_wrapper_attr("task").source
            for split in ("train+val", "test")
        )
        fitting = len(train.classes), cross_entropy, DownscaledRecipe(), meter
        layer = PLACES(features(root, train), torch.tensor(train.labels), *fitting)
        answers = best_places(linear(features(root, test).float(), *layer)).argmax(dim=1)
        right.append(answers.numpy() == test.labels)
        labels.append(test.labels)
    return balanced_share(np.concatenate(right), np.concatenate(labels))


def main(sets: Path) -> None:
    """Keep the table in benchmarks/results/large/backbones.json.

    Args:
        sets: the folder that picture_sets.py wrote.
    """
    torch.set_num_threads(1)
    rows = []
    for name in BACKBONES:
        torch.manual_seed(0)
        features, row = Features(name), dict[str, Any](Backbone=name.partition(".")[0])
        row |= {f"{SETS[x]}, %": 100 * cross_validated(features, sets / x) for x in FOLDS}
        rows.append(row | {"Processor milliseconds a picture": 1000 * np.median(features.seconds)})
    save("large/backbones", {"rows": rows})
    print(*rows, sep="\n")


if __name__ == "__main__":
    tyro.cli(main)
