"""Score models against human gaze, beside baselines that reveal centre bias."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from eva_gym.basics.arrays import derangement
from eva_gym.basics.checks import whole_number
from eva_gym.gaze.geometry import Geometry
from eva_gym.gaze.metrics import FRAME, gcs
from eva_gym.gaze.pairing import MEASURES, Meetings, Trial, means_by, resampled, weighted_means
from eva_gym.gaze.recordings import MOST_OUTSIDE, Recordings, Scanpath, share_outside
from eva_gym.gaze.saliency import Maps, on_cells
from eva_gym.gaze.sequences import BANDWIDTH, clusters
from eva_gym.sources.faults import counted, some_of

HUMAN, CENTRE, CORNER, RANDOM, SHUFFLED = REFERENCES = (
    "human",
    "centre",
    "corner",
    "random",
    "another image's human",
)
SWAPPED = ", swapped"  # the suffix of the row with a model's scanpaths on other images
AT_CENTRE, NEAR_CENTRE = 0.01, 0.08  # in the environments' coordinates
MAX_LENGTH = 100
MOST_OTHERS = 30  # Each person is compared with at most this many others, to keep the cost linear.
DRAWS = 3  # of the random references, on each image
Viewings = dict[tuple[str, str], list[Scanpath]]  # by image and task


@dataclass(frozen=True)
class Scores:
    """The result of `score`: how similar each model's scanpaths are to people's."""

    samples: dict[str, dict[str, np.ndarray]]
    """The scores, as `samples[row][measure]`.
    Each array holds the mean over images, followed by its bootstrap resamples.
    """
    images: int
    """The number of images that were scored."""
    length: int
    """The number of fixations that were compared in each scanpath."""
    notes: tuple[str, ...]
    """Remarks for the reader, such as which data was left out."""
    frame: str = "in a frame of 224×224 pixels"
    """The frame in which distances were measured, in words."""
    by_image: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict, repr=False)
    """The score of each image, as `by_image[row][image][measure]`."""

    def interval(self, row: str, name: str, minus: str | None = None) -> tuple[float, float, float]:
        """Return a measure's mean and 95% interval, or those of its difference from row `minus`."""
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
    centres: list[np.ndarray]  # of the clusters of people's fixations on each image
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
            raise ValueError(
                f"{', '.join(clash)} is already the name of a baseline in the table. Rename that "
                "model."
            )
        moving = moving_paths(people)
        viewings, alone, notes = _comparable(_by_viewing(moving))
        if still := len(people.scanpaths) - len(moving):
            notes.append(f"Left out, with no fixation but the forced one: {still} scanpaths.")
        if moving and np.median([np.hypot(*path.chosen[0]) for path in moving]) < NEAR_CENTRE:
            notes.append("Most people start at the centre. If they had to, give --forced-start.")
        if moving and share_outside([path.chosen[:1] for path in moving]) > MOST_OUTSIDE:
            notes.append("Many people start off the image. If they had to, give --forced-start.")
        images = {image: n for n, image in enumerate(sorted({image for image, _ in viewings}))}
        if len(images) < 2:
            raise ValueError("Scores and their intervals need gaze on two or more images.")
        trials = {HUMAN: _among_people(viewings, images, alone)}
        for name, paths in _references(viewings, length, rng).items():
            trials[name] = _against_people(name, _by_viewing(paths), viewings, images)
        rows = {
            name: _against_people(name, _by_viewing(_as_scored(paths, length)), viewings, images)
            for name, paths in models.items()
        }
        for name, each in (maps or {}).items():
            rows[f"{name}, as a map"] = [
                trial._replace(saliency=on_cells(each[trial.path.image]))
                for trial in trials[CENTRE]
            ]
        donors = derangement(len(images), rng)
        for name, own in rows.items():
            trials |= {name: own, name + SWAPPED: _swapped(own, trials[CENTRE], donors)}
        if outside := share_outside([path.fixations for path in people.scanpaths]):
            notes += [
                f"{outside:.2%} of people's fixations lay outside, and were moved to the edge."
            ]
        geometry = Geometry.of(people, list(images))
        centres = _centres(viewings, images, length, geometry)
        return cls(trials, list(images), length, geometry, centres, notes)

    def meetings(self, row: str) -> Meetings:
        return Meetings(self.trials[row], self.length, self.geometry, self.centres)

    def scores(self, samples: dict[str, dict[str, np.ndarray]], notes: Sequence[str]) -> Scores:
        return Scores(samples, len(self.images), self.length, tuple(notes), str(self.geometry))


def score(
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    length: int = 12,
    seed: int = 0,
    maps: Mapping[str, Maps] | None = None,
) -> Scores:
    """Compare the first `length` chosen fixations of each model's scanpaths with people's.

    Each of `maps` has a saliency map for each image, and gets the row "NAME, as a map". Every
    model also gets the row "NAME, swapped", in which each image has another image's scanpaths.
    """
    rng = np.random.default_rng(seed)
    study, tables = Study.of(people, models, length, rng, maps), {}
    for row, trials in study.trials.items():
        meetings = study.meetings(row)
        of_trial = means_by(meetings.trial, meetings.measure(apart=False))
        tables[row] = means_by([trial.image for trial in trials], of_trial)
    weights = resampled(len(study.images), rng)  # one set for all rows, to pair their differences
    samples = samples_of({row: weighted_means(weights, table) for row, table in tables.items()})
    scores = study.scores(samples, [*people.notes, *study.notes])
    return replace(scores, by_image=by_name(study.images, tables))


def moving_paths(people: Recordings) -> list[Scanpath]:
    """Return the scanpaths that have at least one freely chosen fixation."""
    paths = _with_starts_marked(people.scanpaths)
    return [path for path in paths if len(path.fixations) > path.forced]


def by_name(names: Sequence[str], tables: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    """Convert each row's table (names, MEASURES) to nested dicts `[row][name][measure]`."""
    return {
        row: {
            name: dict(zip(MEASURES, values, strict=True))
            for name, values in zip(names, table.tolist(), strict=True)
        }
        for row, table in tables.items()
    }


def samples_of(means: Mapping[str, Any]) -> dict[str, dict[str, np.ndarray]]:
    """Convert each row's table (samples, MEASURES) to a dict by measure, and add GCS."""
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
    """Return the viewings to score, whether most had only one viewer, and notes for the user."""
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
    """Pair a model's scanpaths with people's. One without a task is paired with every task."""
    found = {key: own.get(key) or own.get((key[0], "")) for key in viewings}
    if missing := sorted({image for (image, _), paths in found.items() if not paths}):
        raise ValueError(
            f"{name} has no scanpath for {counted(len(missing), 'image')} ({some_of(missing)}). "
            "Every row is scored on the same images, so add them."
        )
    return [Trial(images[k[0]], path, viewings[k]) for k in found for path in found[k] or ()]


def _with_starts_marked(paths: Sequence[Scanpath]) -> Sequence[Scanpath]:
    """Mark the first fixations as forced if every scanpath starts exactly at the centre."""
    put_there = all(np.abs(path.fixations[0]).max() < AT_CENTRE for path in paths)
    return [replace(path, forced=True) for path in paths] if put_there else paths


def _as_scored(paths: Sequence[Scanpath], length: int) -> list[Scanpath]:
    return [path.first(length) for path in _with_starts_marked(paths)]


def _swapped(trials: list[Trial], viewings: list[Trial], donors: np.ndarray) -> list[Trial]:
    """Pair the people on each image with the model's scanpaths from another image, its donor."""
    of_image: dict[int, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.people is (of_image[trial.image] or [trial])[0].people:  # of one task
            of_image[trial.image].append(trial)
    return [
        viewing._replace(path=replace(other.path), saliency=other.saliency)
        for viewing in viewings
        for other in of_image[donors[viewing.image]]
    ]


def _centres(
    viewings: Viewings, images: dict[str, int], length: int, geometry: Geometry
) -> list[np.ndarray]:
    fixations: dict[str, list[np.ndarray]] = defaultdict(list)
    for (image, _), paths in viewings.items():
        fixations[image] += [path.chosen[:length] for path in paths[: MOST_OTHERS + 1]]
    points = (FRAME.from_fixations(np.vstack(fixations[image]).clip(-1, 1)) for image in images)
    pairs = zip(points, geometry.scales, strict=True)
    return [clusters(each * scale, BANDWIDTH * geometry.blur) for each, scale in pairs]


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
        CENTRE: [Scanpath(image, "", np.zeros((length, 2))) for image in images],
        CORNER: [Scanpath(image, "", np.tile([1.0, -1], (length, 1))) for image in images],
        RANDOM: [Scanpath(image, "", rng.uniform(-1, 1, (length, 2))) for image in images * DRAWS],
        SHUFFLED: strangers,
    }
