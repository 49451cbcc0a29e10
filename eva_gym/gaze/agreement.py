"""Compare an agent's errors and reaction times with people's, image by image."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy

from eva_gym.basics.tables import Estimate, escaped, interval_text, markdown
from eva_gym.gaze.looking import responses_of
from eva_gym.gaze.recordings import Recordings

RESAMPLES, SPLITS = 500, 20
HEADINGS = {
    "error_consistency": "Error consistency, κ",
    "time_correlation": "Rank correlation of times",
}
PEOPLE = "people, with each other"
Estimates = dict[str, Estimate]  # with 95% intervals


def agreement(
    people: Recordings, agents: Mapping[str, Any], threshold: float = 0.9, seed: int = 0, **how: Any
) -> tuple[dict[str, Estimates], list[str]]:
    """Return a row of estimates for people and for each agent, and notes on what is missing.

    `how` holds `rollouts`, `deterministic` and `centred`, as in `scanpaths_of`.
    """
    images, rng, notes = people.images, np.random.default_rng(seed), []
    truth = np.array([people.labels.get(image, "").casefold() for image in images])
    label_of = dict(zip(images, truth, strict=True))
    said = {path.response.casefold() for path in people.scanpaths} - {""}
    known = {name.casefold() for agent in agents.values() for name in agent.spec.classes}
    judged = bool(said) and all(truth) and said <= known | set(truth)
    if said and not judged:
        notes.append(
            "Error consistency needs each image in a folder named after its class, and responses "
            "that are classes' names."
        )
    right = _table(
        people, lambda p: p.response.casefold() == label_of[p.image] if p.response else None
    )
    times = _table(people, lambda path: path.time)
    timed = not np.isnan(times).all()
    if not (judged or timed):
        return {}, notes

    def estimate(measure: Callable[..., float], *tables: np.ndarray) -> Estimate:
        with warnings.catch_warnings():  # a constant or an empty column gives NaN, shown as a dash
            warnings.simplefilter("ignore")
            draws = rng.integers(len(images), size=(RESAMPLES, len(images)))
            samples = [measure(*(table[..., rows] for table in tables)) for rows in draws]
            low, high = np.nanquantile(samples, [0.025, 0.975]).tolist()
            return measure(*tables), low, high

    rows: dict[str, Estimates] = {PEOPLE: {}}
    if judged:
        rows[PEOPLE]["error_consistency"] = estimate(error_consistency, right)
    if timed:
        rows[PEOPLE]["time_correlation"] = estimate(_split_half, _halves(times, rng))
    for name, agent in agents.items():
        answers, glimpses = responses_of(agent, people, threshold, seed=seed, **how)
        rows[name] = {}
        if judged and set(truth) <= {each.casefold() for each in agent.spec.classes}:
            own = np.array([[each.casefold() for each in row] for row in answers]) == truth
            rows[name]["error_consistency"] = estimate(error_consistency, right, own)
        elif judged:
            notes.append(f"{name} does not know these images' classes.")
        if timed:
            pair = np.stack([_mean(times), glimpses.mean(axis=0)])
            rows[name]["time_correlation"] = estimate(_spearman, pair)
    method = (
        f"An agent's time is its glimpses to a confidence of {threshold:g}; a timeout is slowest, "
        "and is guessed. People's correlation is their split-half reliability. "
        "Intervals are over images."
    )
    return rows, [method, *notes]


def error_consistency(right: np.ndarray, others: np.ndarray | None = None) -> float:
    """Return Cohen's κ of correctness (Geirhos et al., 2020), averaged over pairs of observers.

    The tables are (observers, images), with NaN for an image that was not seen. Without `others`,
    the observers are compared with each other.
    """
    first, second = (
        np.asarray(each, float) for each in (right, right if others is None else others)
    )
    (seen, hit), (their_seen, their_hit) = (
        (np.isfinite(x) * 1.0, np.nan_to_num(x)) for x in (first, second)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        both, own, their = (
            a @ b.T / (seen @ their_seen.T)
            for a, b in ((hit, their_hit), (hit, their_seen), (seen, their_hit))
        )
        kappas = 2 * (both - own * their) / (own + their - 2 * own * their)
    if others is None:
        np.fill_diagonal(kappas, np.nan)
    return float(np.nanmean(kappas))


def in_words(people: Recordings, agents: Mapping[str, Any], threshold: float, **how: Any) -> str:
    """Return the agreement as Markdown, or "" if the recordings have no responses or times."""
    rows, notes = agreement(people, agents, threshold, **how)
    words = " ".join(map(escaped, notes))
    return f"{markdown(as_table(rows))}\n\n{words}" if rows else words


def as_table(rows: Mapping[str, Estimates]) -> list[dict[str, Any]]:
    return [
        {"Observer": name} | {title: interval_text(row.get(k)) for k, title in HEADINGS.items()}
        for name, row in rows.items()
    ]


def _table(people: Recordings, value_of: Callable[[Any], float | None]) -> np.ndarray:
    """Return a table (subjects, images) of the value of each first trial, or NaN."""
    rows = {name: n for n, name in enumerate(dict.fromkeys(p.subject for p in people.scanpaths))}
    columns = {image: n for n, image in enumerate(people.images)}
    table = np.full((len(rows), len(columns)), np.nan)
    for path in reversed(people.scanpaths):
        if (value := value_of(path)) is not None:
            table[rows[path.subject], columns[path.image]] = value
    return table


def _mean(times: np.ndarray) -> np.ndarray:
    """Average each image's within-person ranks, so that no slow person or trial dominates."""
    made = np.isfinite(times)
    ranks = (scipy.stats.rankdata(times, axis=1, nan_policy="omit") - 0.5) / made.sum(
        1, keepdims=True
    )
    with np.errstate(invalid="ignore"):
        return np.nansum(ranks, axis=0) / made.sum(axis=0)


def _halves(times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the mean ranks (SPLITS, 2, images) of random halves of the people."""
    if len(times) < 2:
        return np.full((1, 2, times.shape[1]), np.nan)
    splits = (np.array_split(rng.permutation(times), 2) for _ in range(SPLITS))
    return np.array([list(map(_mean, halves)) for halves in splits])


def _split_half(halves: np.ndarray) -> float:
    """Return the split-half reliability, with the Spearman-Brown correction."""
    half = float(np.nanmean(list(map(_spearman, halves))))
    return 2 * half / (1 + abs(half))


def _spearman(pair: np.ndarray) -> float:
    ranks = scipy.stats.rankdata(pair[:, np.isfinite(pair).all(axis=0)], axis=1)
    return float(np.corrcoef(ranks)[0, 1])
