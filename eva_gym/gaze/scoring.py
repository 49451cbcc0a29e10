"""Score models against people, beside references that keep centre bias from passing for skill."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.gaze.geometry import Geometry
from eva_gym.gaze.metrics import gcs
from eva_gym.gaze.pairing import MEASURES, Trial, measure
from eva_gym.gaze.recordings import Recordings, Scanpath, share_outside
from eva_gym.gaze.saliency import Maps, on_cells

HUMAN, CENTRE, CORNER, RANDOM, SHUFFLED = REFERENCES = (
    "human",
    "centre",
    "corner",
    "random",
    "another image's human",
)
MAX_LENGTH = 100
MOST_OTHERS = 30  # with whom one person is compared, so that the cost grows only with the people
DRAWS = 3  # of the random references, on each image
RESAMPLES = 1000
Viewings = dict[tuple[str, str], list[Scanpath]]  # by image and task


@dataclass(frozen=True)
class Scores:
    """`samples[row][measure]` is the mean over images, and then its bootstrap resamples."""

    samples: dict[str, dict[str, np.ndarray]]
    images: int
    length: int
    notes: tuple[str, ...]
    frame: str = "in a frame of 224×224 pixels"

    def interval(self, row: str, name: str, minus: str | None = None) -> tuple[float, float, float]:
        """The mean and its 95% interval, or those of the difference from another row."""
        values = self.samples[row][name] - (0 if minus is None else self.samples[minus][name])
        known = values[1:][~np.isnan(values[1:])]
        low, high = np.quantile(known, [0.025, 0.975]).tolist() if len(known) else (np.nan, np.nan)
        return float(values[0]), low, high


@dataclass(frozen=True)
class Study:
    """Each row's trials, before they are measured."""

    trials: dict[str, list[Trial]]
    images: list[str]
    length: int
    geometry: Geometry
    notes: list[str]

    @classmethod
    def of(
        cls,
        people: Recordings,
        models: Mapping[str, Sequence[Scanpath]],
        length: int,
        rng: np.random.Generator,
        maps: Mapping[str, Maps] | None,
    ) -> "Study":
        length = whole_number("length", length, most=MAX_LENGTH)
        if clash := set(models) & set(REFERENCES):
            raise ValueError(f"{', '.join(clash)} is the name of a reference. Rename that model.")
        viewings, alone, notes = _comparable(_by_viewing(people.scanpaths))
        images = {image: n for n, image in enumerate(sorted({image for image, _ in viewings}))}
        if len(images) < 2:
            raise ValueError("Scores and their intervals need gaze on two or more images.")
        trials = {HUMAN: _among_people(viewings, images, alone)}
        for name, paths in (_references(viewings, length, rng) | dict(models)).items():
            trials[name] = _against_people(name, _by_viewing(paths), viewings, images)
        for name, each in (maps or {}).items():
            trials[f"{name}, as a map"] = [
                trial._replace(saliency=on_cells(each[trial.path.image]))
                for trial in trials[CENTRE]
            ]
        if outside := share_outside(people.scanpaths):
            notes += [
                f"{outside:.2%} of people's fixations lay outside, and were moved to the edge."
            ]
        return cls(trials, list(images), length, Geometry.of(people, list(images)), notes)

    def scores(self, samples: dict[str, dict[str, np.ndarray]], notes: Sequence[str]) -> Scores:
        return Scores(samples, len(self.images), self.length, tuple(notes), str(self.geometry))


def score(
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    length: int = 12,
    seed: int = 0,
    maps: Mapping[str, Maps] | None = None,
) -> Scores:
    """Compare the first `length` fixations of each model's scanpaths with people's.

    Each of `maps` has a saliency map for each image, and gets the row "NAME, as a map".
    """
    rng = np.random.default_rng(seed)
    study = Study.of(people, models, length, rng, maps)
    tables = {
        row: measure(each, study.length, study.geometry) for row, each in study.trials.items()
    }
    count, means = len(study.images), {row: [table.mean(axis=0)] for row, table in tables.items()}
    for _ in range(RESAMPLES):  # the same images for every row, so that differences are paired
        weights = np.bincount(rng.integers(count, size=count), minlength=count)
        for row, table in tables.items():
            means[row].append(weights @ table / count)
    return study.scores(samples_of(means), [*people.notes, *study.notes])


def samples_of(means: Mapping[str, Any]) -> dict[str, dict[str, np.ndarray]]:
    """Each row's (samples, MEASURES) by name, with their GCS."""
    samples = {n: dict(zip(MEASURES, np.transpose(m), strict=True)) for n, m in means.items()}
    with np.errstate(divide="ignore", invalid="ignore"):  # people may be no better than the corner
        for each in samples.values():
            each["gcs"] = gcs(each, samples[HUMAN], samples[CENTRE], samples[CORNER])
    return samples


def _by_viewing(paths: Sequence[Scanpath]) -> Viewings:
    viewings = defaultdict(list)
    for path in paths:
        viewings[path.image, path.task].append(path)
    return dict(viewings)


def _comparable(viewings: Viewings) -> tuple[Viewings, bool, list[str]]:
    """Those that count, whether most had only one viewer, and what the user should know."""
    shared = {key: each for key, each in viewings.items() if len({p.subject for p in each}) > 1}
    if len(shared) * 2 < len(viewings):
        note = "Most images had one viewer, so the human row is each recording against itself."
        return viewings, True, [note]
    lonely = len(viewings) - len(shared)
    return shared, False, [f"Left out, with only one viewer: {lonely} images."] if lonely else []


def _among_people(viewings: Viewings, images: dict[str, int], alone: bool) -> list[Trial]:
    trials = []
    for (image, _), paths in viewings.items():
        for place, path in enumerate(paths):
            following = (paths[(place + n) % len(paths)] for n in range(len(paths)))
            others = islice((p for p in following if p.subject != path.subject), MOST_OTHERS)
            trials.append(Trial(images[image], path, [path] if alone else list(others)))
    return trials


def _against_people(
    name: str, own: Viewings, viewings: Viewings, images: dict[str, int]
) -> list[Trial]:
    """A scanpath with no task meets the people of every task."""
    found = {key: own.get(key) or own.get((key[0], "")) for key in viewings}
    if missing := sorted({image for (image, _), paths in found.items() if not paths}):
        raise ValueError(
            f"{name} has no scanpath for {len(missing)} images, such as {', '.join(missing[:3])}. "
            "Every row is scored on the same images, so add them."
        )
    return [Trial(images[k[0]], path, viewings[k]) for k in found for path in found[k] or ()]


def _references(viewings: Viewings, length: int, rng: Any) -> dict[str, Sequence[Scanpath]]:
    images = sorted({image for image, _ in viewings})
    of_image: dict[str, list[Scanpath]] = defaultdict(list)
    for (image, _), paths in viewings.items():
        of_image[image] += paths
    strangers = []
    for number, image in [*enumerate(images)] * DRAWS:
        paths = of_image[images[(number + rng.integers(1, len(images))) % len(images)]]
        strangers.append(replace(paths[rng.integers(len(paths))], image=image, task=""))
    return {
        CENTRE: [Scanpath(image, "", np.zeros((1, 2))) for image in images],
        CORNER: [Scanpath(image, "", np.array([[1.0, -1.0]])) for image in images],  # top right
        RANDOM: [Scanpath(image, "", rng.uniform(-1, 1, (length, 2))) for image in images * DRAWS],
        SHUFFLED: strangers,
    }
