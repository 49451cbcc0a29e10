"""Choose the four numbers that calibrate eva-photo's sampling, on 500 of OSIE's images.

The backbones read each image once, and then only the locator runs. Without glimpses σ cannot vary,
so it stays at its mean. human_likeness.py scores the whole agent on the other 200 images.
"""

from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tyro
from measuring import report
from torch import Tensor

import eva_agents
from eva_agents.core.seeding import seeded
from eva_agents.gaze.supervised import split
from eva_agents.photo.config import PhotoConfig
from eva_agents.photo.locator import AttentionMap
from eva_gym import gaze
from eva_gym.gaze.conditional import UNIFORM_SHARE, centre_biases
from eva_gym.gaze.metrics import places_of, points_of
from eva_gym.gaze.viewer import viewing

GRID = {
    "exploration": (0.3, 0.4, 0.5),
    "focus": (2.0, 4.0, 8.0),
    "exploring_focus": (0.3, 0.4),
    "exploring_nearness": (1.0, 1.5),
}
LEAST_GAIN = 0.25  # bits: a margin that keeps the gain positive on other images
LENGTH, ROLLOUTS, FOLLOWED = 9, 3, 5  # as in human_likeness.py
SIGMA, BATCH = 0.021, 10
REACH = np.array([1, 0.75], np.float32)  # of OSIE's pictures, between their margins


def worth_of(people: gaze.Recordings) -> np.ndarray:
    """Return the shipped agent's map (images, places), on which the four numbers have no effect."""
    photo, maps = eva_agents.load("eva-photo"), []
    with viewing(photo, people) as viewer:
        envs = gym.make_vec("EvaImages-v0", BATCH, images=viewer.stimuli, **photo.sensing)
    with closing(envs):
        for batch in np.arange(len(people.images)).reshape(-1, BATCH):
            seen = {k: torch.tensor(x) for k, x in envs.reset(options={"index": batch})[0].items()}
            maps.append(photo.initial_state(seen)["worth"])
    return torch.cat(maps).numpy()


class Eye:
    """The locator alone, which starts at the centre of each of the maps `worth`."""

    def __init__(self, config: PhotoConfig, worth: Tensor) -> None:
        self._locator, self._sigma = AttentionMap(config).eval(), torch.full([len(worth)], SIGMA)
        self._state = {"worth": worth, "visited": torch.zeros_like(worth)}
        self.move_to(torch.zeros(len(worth), 2))

    def move_to(self, location: Tensor) -> None:
        """Set `fixation` to the distribution over the one after this."""
        self.fixation, visits = self._locator(None, self._sigma, location, self._state)
        self._state |= visits


def scanpaths(config: PhotoConfig, maps: dict[str, Tensor]) -> list[gaze.Scanpath]:
    images = [*maps] * ROLLOUTS
    eye = Eye(config, torch.stack([maps[image] for image in images]))
    steps = [torch.zeros(len(images), 2)]
    with seeded(torch.device("cpu"), 0):
        for _ in range(LENGTH):
            steps.append(eye.fixation.sample().clamp(-1, 1))
            eye.move_to(steps[-1])
    pairs = zip(images, torch.stack(steps, dim=1).numpy() / REACH, strict=True)
    return [gaze.Scanpath(image, "", path, forced=True) for image, path in pairs]


def likelihood(config: PhotoConfig, maps: dict[str, Tensor], paths: list[gaze.Scanpath]) -> float:
    """Return the bits by which the locator foresees people's fixations better than chance."""
    held = np.clip([path.chosen.take(range(LENGTH), axis=0, mode="clip") for path in paths], -1, 1)
    eye, densities = Eye(config, torch.stack([maps[path.image] for path in paths])), []
    for location in torch.tensor(held * REACH).float().unbind(1):
        densities.append(eye.fixation.log_prob(location).exp())
        eye.move_to(location)
    ratios = torch.stack(densities, dim=1).numpy() * 4 * REACH.prod()
    return _bits([each[: len(path.chosen)] for each, path in zip(ratios, paths, strict=True)])


def _bits(ratios: list[np.ndarray]) -> float:
    """Each scanpath has the ratios of a density to the uniform one, at its fixations."""
    floored = ((1 - UNIFORM_SHARE) * each + UNIFORM_SHARE for each in ratios)
    return float(np.mean([np.log2(each).mean() for each in floored]))


@torch.no_grad()
def main(osie: Path, cache: Path) -> None:
    """Keep every setting's scores. The first has the best GCS of those that gain enough.

    Args:
        osie: OSIE's folder.
        cache: a .npy file for the agent's maps, which is written if it does not exist.
    """
    torch.set_flush_denormal(True)
    people = split(gaze.read_osie(osie))[0]
    if not cache.exists():
        np.save(cache, worth_of(people))
    maps = dict(zip(people.images, torch.tensor(np.load(cache)), strict=True))
    paths = [path.first(LENGTH) for path in people.scanpaths if int(path.subject) <= FOLLOWED]
    pairs = zip(centre_biases(paths), map(points_of, paths), strict=True)
    baseline = _bits([bias.flat[places_of(at, bias.shape)] / bias.mean() for bias, at in pairs])

    rows: list[dict[str, Any]] = [{name: getattr(PhotoConfig, name) for name in GRID}]
    rows += [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    models = {}
    for number, row in enumerate(rows):
        config = replace(PhotoConfig(), **row)
        row |= {"gain": likelihood(config, maps, paths) - baseline, "gcs": None}
        if row["gain"] >= LEAST_GAIN or not config.exploration:
            models[str(number)] = scanpaths(config, maps)
    scores = gaze.score(people, models, LENGTH)
    for name in models:
        rows[int(name)]["gcs"] = scores.interval(name, "gcs")[0]
    rows.sort(key=lambda row: (row["gain"] >= LEAST_GAIN, row["gcs"] or 0), reverse=True)
    report("osie/calibration-grid", rows)


if __name__ == "__main__":
    tyro.cli(main)
