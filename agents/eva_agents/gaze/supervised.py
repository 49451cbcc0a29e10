"""Train the gaze-supervised baselines on some images, and run them on the others."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from eva_agents.core.seeding import seeded
from eva_agents.gaze.models import GRID, Density, PathTransformer
from eva_agents.parts.backbone import Backbone
from eva_agents.parts.options import BackboneOptions
from eva_gym.gaze import Recordings, Scanpath

MODELS = {"density (gaze-supervised)": Density, "transformer (gaze-supervised)": PathTransformer}
TRAINING_SHARE = 5 / 7  # 500 of OSIE's 700 images
BACKBONE, SIDE = "resnet18", 224
EPOCHS, BATCH, PEOPLE, RATE = 12, 10, 15, 2e-3  # PEOPLE at most on each image


def split(people: Recordings) -> tuple[Recordings, Recordings]:
    """Split the images into a training and a scoring set, the same every time."""
    images = np.random.RandomState(0).permutation(people.images).tolist()
    count = round(TRAINING_SHARE * len(images))
    if len(images) - count < 2:
        raise ValueError("The gaze-supervised models need gaze on seven or more images.")
    return people.only(images[:count]), people.only(images[count:])


def supervised_scanpaths(
    training: Recordings, held_out: Recordings, length: int, rollouts: int, seed: int, device: Any
) -> dict[str, list[Scanpath]]:
    """Return each model's scanpaths on the images of `held_out`, whose gaze it never sees."""
    backbone = Backbone(BACKBONE, 3, BackboneOptions(pretrained=True, frozen=True)).to(device)
    known, unknown = (_features(backbone, each, device) for each in (training, held_out))
    length += 1  # with the start at the centre
    paths, found = _padded(training, length).to(device), {}
    for name, kind in MODELS.items():
        with seeded(device, seed):
            model: Any = kind(known.shape[1]).to(device)
            _fit(model, known, paths, name)
            with torch.no_grad():
                drawn = [model.sample(x.float(), rollouts, length) for x in unknown.split(BATCH)]
        found[name] = [
            Scanpath(image, str(number), path, forced=True)
            for image, own in zip(held_out.images, torch.cat(drawn).cpu().numpy(), strict=True)
            for number, path in enumerate(own, 1)
        ]
    return found


def _features(backbone: Backbone, people: Recordings, device: Any) -> Tensor:
    """Return half-precision features (images, channels, GRID, GRID) from the last three stages."""
    images, batches = people.images, []
    for first in tqdm(range(0, len(images), BATCH), "Reading images", leave=False, delay=1):
        pixels = torch.tensor(people.pixels(images[first : first + BATCH], (SIDE, SIDE)))
        stages = backbone.last_maps(pixels.to(device).permute(0, 3, 1, 2) / 255, 3)
        stages = [functional.interpolate(maps, GRID, mode="bilinear") for maps in stages]
        batches.append(torch.cat([functional.group_norm(maps, 1) for maps in stages], 1).half())
    return torch.cat(batches)


def _padded(people: Recordings, length: int) -> Tensor:
    of_image = defaultdict(list)
    for path in people.scanpaths:
        start = path.fixations[:1] if path.forced else np.zeros((1, 2))
        of_image[path.image].append(np.vstack([start, path.chosen])[:length].clip(-1, 1))
    most = min(PEOPLE, max(map(len, of_image.values())))
    paths = np.full((len(of_image), most, length, 2), np.nan, np.float32)
    for row, image in enumerate(people.images):
        for person, fixations in enumerate(of_image[image][:most]):
            paths[row, person, : len(fixations)] = fixations
    return torch.from_numpy(paths)


def _fit(model: Any, features: Tensor, paths: Tensor, name: str) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0.1)
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(paths)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for rows in tqdm(batches, f"Training the {name}", leave=False, delay=1):
        optimizer.zero_grad()
        model.loss(features[rows].float(), paths[rows]).backward()
        optimizer.step()
        schedule.step()
    model.eval()
