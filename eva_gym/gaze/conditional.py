"""Score how well a policy predicts a person's next fixation, given their earlier ones.

The measures are those of Kümmerer and Bethge (2021). The policy needs `forecast(state, side)`,
which gives the probability (N, side, side) of its next fixation in each cell of the image.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from eva_gym.basics.arrays import derangement
from eva_gym.basics.tables import Estimate, as_csv, interval_text, markdown
from eva_gym.evaluation.forecasting import Forecasting
from eva_gym.gaze.metrics import FRAME, MAP_CELLS, density_of, places_of
from eva_gym.gaze.pairing import means_by, resampled, rows_by, weighted_means
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.scoring import SWAPPED, moving_paths
from eva_gym.gaze.viewer import Viewer, viewing

HEADINGS = {"information_gain": "Information gain, bits", "nss": "NSS", "auc": "AUC"}
BASELINE = "centre bias"
UNIFORM_SHARE = 0.01  # Mixed into every map, so that no fixation has zero probability.
AT_ONCE = 256  # scanpaths
METHOD = (
    "Each agent follows each person's fixations from the centre, and its distribution over the "
    "next one is scored. The gain is over people's density on the other images."
)


@dataclass(frozen=True)
class ConditionalScores:
    paths: list[Scanpath]
    values: dict[str, np.ndarray]  # for each row, (paths, HEADINGS): means over a path's fixations
    seed: int

    def intervals(self, row: str) -> dict[str, Estimate]:
        """Return the mean over images of each measure, with its 95% interval."""
        images = np.unique([path.image for path in self.paths], return_inverse=True)[1]
        table, rng = means_by(images, self.values[row]), np.random.default_rng(self.seed)
        mean, *samples = weighted_means(resampled(len(table), rng), table)
        columns = np.transpose([mean, *np.quantile(samples, [0.025, 0.975], axis=0)])
        return dict(zip(HEADINGS, map(tuple, columns.tolist()), strict=True))

    def to_markdown(self) -> str:
        rows = [
            {"Next fixation": row}
            | {HEADINGS[name]: interval_text(each) for name, each in self.intervals(row).items()}
            for row in self.values
        ]
        return f"{markdown(rows)}\n\n{METHOD}"

    def to_csv(self) -> str:
        """Return CSV text with a line for each row of the table and each human scanpath."""
        return as_csv(
            [
                {"model": row, "image": path.image, "subject": path.subject, "task": path.task}
                | dict(zip(HEADINGS, each, strict=True))
                for row, values in self.values.items()
                for path, each in zip(self.paths, values.tolist(), strict=True)
            ]
        )


def score_conditional(
    people: Recordings, policies: Mapping[str, Any], length: int = 12, seed: int = 0
) -> ConditionalScores:
    """Score each policy's prediction of a person's next fixation, given the earlier ones.

    Each person's first `length` chosen fixations are scored, or fewer if the policy runs out of
    glimpses. The row "NAME, swapped" is a control, in which the policy follows the same person but
    sees another image.

    The result has information gain in bits, NSS and AUC. Call its `to_markdown` or `to_csv`.
    """
    paths = sorted(
        (path.first(length) for path in moving_paths(people)), key=lambda path: path.image
    )
    number = {image: n for n, image in enumerate(people.images)}
    images = np.array([number[path.image] for path in paths])
    if len(set(images.tolist())) < 2:
        raise ValueError("Scores and their intervals need gaze on two or more images.")
    baselines = centre_biases(paths)
    constant = ([bias] * len(path.chosen) for path, bias in zip(paths, baselines, strict=True))
    values = {BASELINE: list(map(_scored, paths, map(np.array, constant), baselines))}
    donors = derangement(len(number), np.random.default_rng(seed))
    for name, policy in policies.items():
        with viewing(policy, people) as viewer:
            for row, shown in ((name, images), (name + SWAPPED, donors[images])):
                values[row] = []
                for part in (slice(n, n + AT_ONCE) for n in range(0, len(paths), AT_ONCE)):
                    maps = _forecasts(viewer, paths[part], shown[part], seed)
                    values[row] += map(_scored, paths[part], maps, baselines[part])
    return ConditionalScores(paths, {row: np.array(each) for row, each in values.items()}, seed)


def centre_biases(paths: list[Scanpath]) -> list[np.ndarray]:
    """Return for each scanpath the density of the fixations on all the other images."""
    own = {
        image: density_of(np.vstack([paths[row].chosen for row in rows]))
        for image, rows in rows_by(path.image for path in paths).items()
    }
    total = np.sum(list(own.values()), axis=0)
    biases = {image: (total - density).clip(0) for image, density in own.items()}
    return [biases[path.image] for path in paths]


def _scored(path: Scanpath, maps: np.ndarray, baseline: np.ndarray) -> list[float]:
    """Return the mean of each measure over the first fixations, with one map per fixation."""
    places = places_of(FRAME.from_fixations(path.chosen[: len(maps)]), baseline.shape)
    maps = _normalised(maps)
    hits = maps[np.arange(len(places)), places]
    spreads = maps.std(axis=1)
    return [
        np.log2(hits / _normalised(baseline[None])[0, places]).mean(),
        np.mean((hits - maps.mean(axis=1)) / np.where(spreads > 1e-12, spreads, np.inf)),
        (np.mean(maps < hits[:, None]) + np.mean(maps <= hits[:, None])) / 2,
    ]


def _normalised(maps: np.ndarray) -> np.ndarray:
    flat = maps.reshape(len(maps), -1).astype(float) + 1e-30
    shares = flat / flat.sum(axis=1, keepdims=True)
    return (1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE / flat.shape[1]


def _forecasts(viewer: Viewer, paths: list[Scanpath], shown: np.ndarray, seed: int) -> list[Any]:
    """Return each path's predicted maps (fixations, cells, cells), in the recordings' frame."""
    plan = viewer.empty_plan(centred=True, count=len(paths))
    for row, path in zip(plan, paths, strict=True):
        led = path.fixations.clip(-1, 1)[: len(row) - (not path.forced)]
        row[int(not path.forced) :][: len(led)] = led
    how: dict[str, Any] = {"seed": seed, "traces": True, "ignore_stop": True}
    maps = viewer.look(plan, shown, Forecasting(viewer.policy, MAP_CELLS), **how).traces["next"]
    return [
        np.array([_inside(each, reach) for each in own[: len(path.chosen)]])
        for own, path, reach in zip(maps, paths, viewer.stimuli.reach[shown], strict=True)
    ]


def _inside(values: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Crop the margins off a map, and resize the rest to the map's shape."""
    box = tuple((np.concatenate([1 - reach, 1 + reach]) / 2 * MAP_CELLS).tolist())
    return np.asarray(Image.fromarray(values).resize(values.shape, Image.Resampling.BILINEAR, box))
