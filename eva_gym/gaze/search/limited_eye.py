"""The limited eye: a model of gaze that uses a searcher's target map only as well as people do.

It draws each fixation from a grid over the picture, by a softmax of a weighted sum of terms. The
weights are fitted to people's saccades by maximum likelihood, and then sharpened. Lengths are
fractions of the picture's longer side.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from eva_gym.basics.arrays import evenly
from eva_gym.basics.checks import whole_number
from eva_gym.gaze.saliency import spectral_residual
from eva_gym.gaze.search.experiment import Experiment, Searches
from eva_gym.gaze.search.scoring import area_under, found_curves
from eva_gym.sources.pictures import pillow_kept_quiet, read_picture

GRID = (24, 32)  # rows and columns
# Each cell's centre, as (x, y) from 0 to 1.
CELLS = ((np.indices(GRID)[::-1].reshape(2, -1).T + 0.5) / GRID[::-1]).astype(np.float32)
STAYING, NEAR = 0.03, 0.15  # the lengths of a saccade that hardly moves, and of a short one
AROUND = 2.5  # in cells: the σ by which a map is spread over its surroundings
PICTURE_SIDE = 1024  # at which a picture's detail is measured
MOST_SACCADES, MOST_SEARCHES = 4000, 1500  # on which the weights and the gain are fitted
GAINS = (0.4, 0.7, 1, 1.4, 2)  # that are tried for the target's terms, relative to the saccade's
AT_ONCE, NEWTON_STEPS, RIDGE = 250, 10, 0.1
Maps = Mapping[str, np.ndarray]  # by name, each (trials, cells)


class Sharpening(NamedTuple):
    """Factors on the fitted weights, to reduce the human-like noise that no score rewards."""

    saccade: float
    picture: float  # of the terms that depend on neither the target nor the eye's place


SHARPENING = Sharpening(2, 4)  # chosen on the first half of Interiors


@dataclass(frozen=True)
class LimitedEye:
    """A limited eye. Without `maps`, it has only a centre bias and habits of movement."""

    experiment: Experiment
    maps: Maps
    weights: Mapping[str, float] = field(default_factory=dict)

    def terms(self, trials: np.ndarray, places: np.ndarray, step: int) -> dict[str, np.ndarray]:
        """Return each term (N, cells) for saccade number `step`, from `places` (N, 2) in pixels."""
        sizes = self.experiment.sizes[trials]
        shapes = (sizes / sizes.max(axis=1, keepdims=True))[..., None].astype(np.float32)
        here = (places / sizes)[..., None].astype(np.float32)
        across, down = ((CELLS.T - here) * shapes).swapaxes(0, 1)
        length = np.sqrt(across**2 + down**2)
        off_centre = np.broadcast_to(np.square(2 * CELLS.T - 1)[:, None], (2, *length.shape))
        terms = {
            "saccade, log length": np.log(length + STAYING),
            "saccade, vertical part": np.abs(down),
            "saccade, staying": np.exp(-length / STAYING),
            "off centre, across": off_centre[0],
            "off centre, down": off_centre[1],
            "off centre, early": off_centre.sum(axis=0) / step,
        }
        terms |= {name: each[trials] for name, each in self.maps.items()}
        if (match := terms.get("match")) is not None:
            terms["match, near"] = match * np.exp(-length / NEAR)
            terms["match, early"] = match / step
            terms["match, in detail"] = match * terms.pop("detail")
        return terms

    def fitted_to(self, people: Searches) -> "LimitedEye":
        """Maximise the likelihood of these people's saccades, by Newton's method."""
        rows, steps = np.nonzero(~np.isnan(people.points[:, 1:, 0]))
        if not len(rows):
            raise ValueError(
                "The limited eye needs people's saccades in each half of the pictures."
            )
        rows, steps = (each[evenly(len(each), MOST_SACCADES)] for each in (rows, steps))
        tables, chosen = [], []
        for step in np.unique(steps):
            own = people[rows[steps == step]]
            terms = self.terms(own.trials, own.points[:, step], int(step) + 1)
            tables.append(np.stack(list(terms.values()), axis=2))
            places = own.points[:, step + 1] / self.experiment.sizes[own.trials] * GRID[::-1]
            chosen.append(places.clip(0, np.subtract(GRID[::-1], 1)).astype(int) @ (1, GRID[1]))
        weights = _likeliest(np.concatenate(tables), np.concatenate(chosen))
        return replace(self, weights=dict(zip(terms, weights.tolist(), strict=True)))

    def sharpened(self, people: Searches, factors: Sharpening) -> "LimitedEye":
        """Multiply the weights by `factors`, and scale the target's to match people's AUC."""

        def with_gain(gain: float) -> "LimitedEye":
            of_kind = {"match": gain, "saccade": factors.saccade}
            weights = {
                name: weight * of_kind.get(name.partition(",")[0], factors.picture)
                for name, weight in self.weights.items()
            }
            return replace(self, weights=weights)

        def auc(searches: Searches) -> float:
            curve = found_curves(searches, np.ones((1, len(self.experiment.trials))))[0]
            return float(area_under(curve[~np.isnan(curve)]))

        if "match" not in self.weights:
            return with_gain(1)
        few, gains = people[evenly(len(people), MOST_SEARCHES)], factors.saccade * np.array(GAINS)
        tries = (with_gain(gain).search(few, np.random.default_rng(0)) for gain in gains)
        aucs = np.maximum.accumulate([auc(self.experiment.repeating(few, x)) for x in tries])
        return with_gain(float(np.interp(auc(people), aucs, gains)))

    def search(self, people: Searches, rng: np.random.Generator) -> np.ndarray:
        """Return fixations (N, 1 + length, 2) from the start of each of these people's searches."""
        points = np.full_like(people.points, np.nan)
        points[:, 0], sizes = people.points[:, 0], self.experiment.sizes[people.trials]
        for step in range(1, points.shape[1]):
            so_far = self.experiment.repeating(people, points)
            going = np.flatnonzero(~so_far.found & (people.limits >= step))
            for rows in np.array_split(going, 1 + len(going) // AT_ONCE):
                terms = self.terms(people.trials[rows], points[rows, step - 1], step)
                logits = sum(self.weights[name] * terms[name] for name in terms)
                below = scipy.special.softmax(logits, axis=1).cumsum(axis=1)[:, :-1]
                cells = np.sum(below < rng.random((len(rows), 1)), axis=1)
                within = (rng.random((len(rows), 2)) - 0.5) / GRID[::-1]
                points[rows, step] = (CELLS[cells] + within) * sizes[rows]
        return points


def halves(experiment: Experiment) -> np.ndarray:
    """Assign each trial to half 0 or 1, alternating between pictures in order of name."""
    names = np.array([trial.image for trial in experiment.trials])
    return np.searchsorted(np.unique(names[experiment.people.trials]), names) % 2


def cross_fitted(
    experiment: Experiment,
    maps: Maps,
    shown: Mapping[str, Maps],
    repeats: int = 3,
    seed: int = 0,
    sharpening: Sharpening = SHARPENING,
) -> tuple[dict[str, Searches], list[LimitedEye]]:
    """Fit an eye that reads `maps` on each half of the pictures, and let it search the other half.

    Return its searches with each of the `shown` maps, and the two eyes. It repeats each of
    people's searches `repeats` times.
    """
    people, rng, eyes = experiment.people, np.random.default_rng([seed, 2]), []
    repeated = people[np.arange(len(people)).repeat(whole_number("repeats", repeats))]
    points, half = {name: np.empty_like(repeated.points) for name in shown}, halves(experiment)
    for number in (0, 1):
        known, rows = people[half[people.trials] == number], half[repeated.trials] != number
        eyes.append(LimitedEye(experiment, maps).fitted_to(known).sharpened(known, sharpening))
        for name, own in shown.items():
            points[name][rows] = replace(eyes[-1], maps=own).search(repeated[rows], rng)
    return {name: experiment.repeating(repeated, each) for name, each in points.items()}, eyes


def picture_maps(experiment: Experiment) -> Maps:
    """Return the maps that do not depend on the target: edges, clutter and saliency."""
    details, saliencies = [], []
    for trial in experiment.trials:
        width, height = np.ceil(np.multiply(trial.size, PICTURE_SIDE / max(trial.size))).astype(int)
        with pillow_kept_quiet():
            pixels = read_picture(experiment.root / trial.image, (height, width), "stretch").pixels
        grey = np.asarray(Image.fromarray(pixels).convert("F")) / 255
        details.append(np.log(on_grid(np.hypot(*np.gradient(grey))) + 0.01))
        saliencies.append(np.log(on_grid(spectral_residual(pixels)) + 1e-9))
    detail = _standardised(details)
    return {"detail": detail, "clutter": _spread(detail), "saliency": _standardised(saliencies)}


def target_maps(experiment: Experiment, logits: list[np.ndarray]) -> Maps:
    """Return the maps of a searcher, given its logits of the target's place in each picture.

    `match` is its probability that the eye would be on the target there.
    """
    matches = []
    for trial, each in zip(experiment.trials, logits, strict=True):
        reach = (trial.reach[2:] - trial.reach[:2]) / trial.size * each.shape[::-1]
        window = 2 * (reach[::-1] // 2).astype(int) + 1
        within = (
            scipy.ndimage.uniform_filter(scipy.special.softmax(each), window, mode="constant")
            * window.prod()
        )
        matches.append(on_grid(within))
    around = _spread(np.array(matches))
    return {"match": np.array(matches), "match, around": around / around.max(axis=1, keepdims=True)}


def on_grid(values: np.ndarray) -> np.ndarray:
    """Average a map of the whole picture onto the grid, as an array (cells,)."""
    picture = Image.fromarray(values.astype(np.float32))
    return np.asarray(picture.resize(GRID[::-1], Image.Resampling.BOX)).ravel()


def _spread(maps: np.ndarray) -> np.ndarray:
    return scipy.ndimage.gaussian_filter(maps.reshape(-1, *GRID), (0, AROUND, AROUND)).reshape(
        maps.shape
    )


def _standardised(maps: list[np.ndarray]) -> np.ndarray:
    centred = np.array(maps) - np.mean(maps, axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-6)


def _likeliest(terms: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the weights of `terms` (N, cells, K) that make the `chosen` cells (N,) likeliest."""

    def cost(weights: np.ndarray) -> float:
        logs = scipy.special.log_softmax(terms @ np.float32(weights), axis=1)[
            np.arange(len(chosen)), chosen
        ]
        return float(RIDGE * weights @ weights / 2 - logs.sum())

    weights, flat = np.zeros(terms.shape[2]), terms.reshape(-1, terms.shape[2])
    observed = terms[np.arange(len(chosen)), chosen].sum(axis=0)
    for _ in range(NEWTON_STEPS):
        shares = scipy.special.softmax(terms @ np.float32(weights), axis=1)
        means = (shares[:, None] @ terms)[:, 0]
        curvature = (flat * shares.reshape(-1, 1)).T @ flat - means.T @ means
        slope = observed - means.sum(axis=0) - RIDGE * weights
        step = np.linalg.solve(curvature + RIDGE * np.eye(len(weights)), slope)
        weights = min((weights + step / shorter for shorter in (1, 4, 16)), key=cost)
    return weights
