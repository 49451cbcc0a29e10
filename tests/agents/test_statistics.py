import math

import numpy as np
import pytest
from scipy import stats

from eva_agents.comparison.statistics import accuracy_interval, detectable, differences, interval


def test_three_seeds_get_students_interval_and_one_gets_none():
    assert interval([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), 1e-3)
    assert interval([1])[0] == 1 and math.isnan(interval([1])[1])


def test_an_accuracys_interval_is_cut_off_at_0_and_100():
    assert accuracy_interval([80, 95]) == (87.5, 0, 100)
    assert accuracy_interval([98, 99, 100]) == pytest.approx((99, 96.516, 100), abs=1e-3)
    assert math.isnan(accuracy_interval([80])[2])


def test_a_result_that_stands_alone_falls_among_many_tests():
    lucky, nothing = np.array([1, 1.5, 2]), np.array([-1, 0.1, 1])
    (alone,), (among, *_) = differences([lucky]), differences([lucky, *[nothing] * 4])
    assert alone.significant and not among.significant
    assert among.corrected_p == pytest.approx(5 * alone.p)
    assert among.detectable > 2 * alone.detectable


def test_a_null_other_than_zero_is_what_is_tested():
    assert differences([np.array([1, 1.5, 2])], [1.5])[0].p == pytest.approx(1)


@pytest.mark.parametrize("sample", [[1], [2, 2, 2]])
def test_without_a_spread_there_is_no_test(sample):
    (found,) = differences([np.array(sample)])
    assert (found.p, found.significant) == (None, False)


@pytest.mark.parametrize(("pairs", "level"), [(2, 0.001), (3, 0.05), (5, 0.01)])
def test_the_detectable_effect_is_found_four_times_in_five(pairs, level):
    effect = detectable(pairs, level) / math.sqrt(pairs)
    samples = np.random.default_rng(0).normal(effect, 1, (20_000, pairs))
    found = stats.ttest_1samp(samples, 0, axis=1).pvalue < level
    assert found.mean() == pytest.approx(0.8, abs=0.01)
