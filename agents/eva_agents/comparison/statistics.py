"""Statistics over seeds: Student's intervals, paired t-tests, and their correction."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from eva_gym.basics.tables import Estimate

LEVEL = 0.05  # of every interval and test, both two-sided
POWER = 0.8


def interval(values: Sequence[float] | np.ndarray) -> Estimate:
    """Return the mean over seeds and its 95% interval, which is NaN for one seed."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, math.nan, math.nan
    margin = float(scipy.stats.t.isf(LEVEL / 2, len(values) - 1) * _standard_error(values))
    return mean, mean - margin, mean + margin


def accuracy_interval(percents: Sequence[float] | np.ndarray) -> Estimate:
    """Return `interval` for accuracies, clipped to the range from 0 to 100."""
    return clipped(interval(percents), 0, 100)


def clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    mean, low, high = np.clip(estimate, least, most).tolist()
    return mean, low, high


def paired(own: Mapping[int, float], other: Mapping[int, float]) -> np.ndarray:
    """Return the differences for the shared seeds. A seed also fixes the order of the images."""
    return np.array([own[seed] - other[seed] for seed in sorted(own.keys() & other.keys())])


@dataclass(frozen=True)
class Difference:
    """A paired difference. The last three fields are None if the pairs allow no test."""

    estimate: Estimate
    pairs: int
    p: float | None = None
    corrected_p: float | None = None
    detectable: float | None = None  # the smallest effect that the test finds with 80% power

    @property
    def significant(self) -> bool:
        return self.corrected_p is not None and self.corrected_p < LEVEL


def differences(
    samples: Sequence[np.ndarray], nulls: Sequence[float] | None = None
) -> list[Difference]:
    """Run paired t-tests, and correct them as a family by Benjamini and Hochberg's method.

    Each sample holds one comparison's differences. It is tested against its null, by default 0.
    """
    p = {
        number: float(scipy.stats.ttest_1samp(sample, nulls[number] if nulls else 0).pvalue)
        for number, sample in enumerate(samples)
        if len(sample) > 1 and np.ptp(sample) > 1e-9
    }
    corrected = scipy.stats.false_discovery_control(list(p.values())).tolist() if p else []
    found = [Difference(interval(sample), len(sample)) for sample in samples]
    for number, corrected_p in zip(p, corrected, strict=True):
        level = LEVEL * max(1, sum(each < LEVEL for each in corrected)) / len(p)  # that it applied
        sample = samples[number]
        smallest = detectable(len(sample), level) * _standard_error(sample)
        found[number] = Difference(interval(sample), len(sample), p[number], corrected_p, smallest)
    return found


def detectable(pairs: int, level: float) -> float:
    """Return the effect, in standard errors, that a t-test at this level finds with `POWER`."""
    critical = scipy.stats.t.isf(level / 2, pairs - 1)
    return scipy.optimize.brentq(
        lambda effect: scipy.stats.nct.sf(critical, pairs - 1, effect) - POWER, 0, 2 * critical + 2
    )


def _standard_error(values: Sequence[float] | np.ndarray) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values)))
