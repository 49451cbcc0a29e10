import math

import numpy as np
import pytest
import scipy.stats
import similaritymeasures
from Bio import Align
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from eva_gym.gaze import Scanpath, auc, dtw, fixation_map, gcs, movement, nss, scanmatch
from eva_gym.gaze.metrics import MOVEMENTS

PATHS = st.lists(st.tuples(st.integers(2, 223), st.integers(0, 223)), min_size=1, max_size=9)


def test_dtw_sums_the_best_alignment():
    assert dtw([(0, 0), (10, 0)], [(0, 0), (0, 0), (10, 0)]) == 0
    assert dtw([(0, 0)], [(3, 4), (6, 8)]) == 15


def test_scanmatch_runs_from_nothing_alike_to_the_same():
    path = [(5, 5), (100, 100), (200, 5)]
    assert (scanmatch(path, path), scanmatch(path[:1], path[2:])) == (1, 0)
    assert scanmatch(path, path[:2]) == pytest.approx(2 / 3)
    assert scanmatch([(5, 5)], [(19, 5)]) == pytest.approx(2.5 / 3.5)  # one bin of 14 pixels


@settings(max_examples=40)
@given(PATHS, PATHS)
def test_both_equal_other_peoples_implementations(first, second):
    assert dtw(first, second) == pytest.approx(similaritymeasures.dtw(first, second)[0])
    bins = [(x // 14, y * 12 // 224) for x, y in first + second]
    letters = "abcdefghijklmnopqr"[: len(bins)]
    gains = np.array([[3.5 - math.dist(a, b) for a in bins] for b in bins])
    matrix = Align.substitution_matrices.Array(letters, 2, gains)
    aligner = Align.PairwiseAligner(mode="global", substitution_matrix=matrix, gap_score=0)
    total = aligner.score(letters[: len(first)], letters[len(first) :])
    assert scanmatch(first, second) == pytest.approx(total / 3.5 / max(len(first), len(second)))


def test_a_batch_equals_its_members():
    first, second = np.random.default_rng(0).uniform(0, 224, (2, 3, 4, 5, 2))
    for metric in (dtw, scanmatch):
        assert metric(first, second[:, :, :3])[2, 1] == metric(first[2, 1], second[2, 1, :3])
    assert {k: v[2, 1] for k, v in movement(first).items()} == pytest.approx(movement(first[2, 1]))


def test_maps_score_what_can_be_worked_out_by_hand():
    top_right, flat = [[0, 1], [0, 0]], np.full((7, 9), 0.1)
    assert (nss(top_right, [(200, 10)]), auc(top_right, [(200, 10)])) == pytest.approx((3**0.5, 1))
    assert nss(top_right, [(10, 200)]) == pytest.approx(-(3**-0.5))
    assert (nss(flat, [(1, 2), (99, 3)]), auc(flat, [(1, 2), (99, 3), (99, 3)])) == (0, 0.5)
    blurred = fixation_map([(30, 102)])
    assert np.unravel_index(blurred.argmax(), blurred.shape) == (25, 7)
    assert blurred[25, 14] == pytest.approx(math.exp(-2))  # 28 pixels are 2σ


def test_nss_and_auc_equal_scipys_and_scikit_learns():
    rng = np.random.default_rng(0)
    saliency, places = rng.random((14, 28)), rng.choice(14 * 28, 20, replace=False)
    points = np.column_stack([places % 28 * 8 + 4, places // 28 * 16 + 8])
    assert nss(saliency, points) == pytest.approx(
        scipy.stats.zscore(saliency, None).flat[places].mean()
    )
    fixated = np.isin(np.arange(saliency.size), places)
    alarms, hits, thresholds = roc_curve(fixated, saliency.ravel(), drop_intermediate=False)
    judds = np.isin(thresholds, saliency.flat[places])
    area = np.trapezoid([0, *hits[judds], 1], [0, *alarms[judds], 1])
    assert auc(saliency, points) == pytest.approx(area)


def test_movement_of_a_square_with_one_pause():
    square = [(82, 72), (142, 72), (142, 152), (142, 152), (82, 152), (82, 72)]
    expected = dict(zip(MOVEMENTS, (280, 56, 50, 4 / 64, 2, 0.2), strict=True))
    assert movement(square) == pytest.approx(expected)


def test_gcs_follows_equations_20_to_25():
    def row(values, moves):
        similarities = dict(zip(("dtw", "scanmatch", "nss", "auc"), values, strict=True))
        return similarities | dict.fromkeys(MOVEMENTS, moves)

    human, corner = row((100, 0.9, 3, 0.9), 2), row((1100, 0.1, -1, 0.4), 0)
    centre, model = row((600, 0.3, 0, 0.6), 0), row((400, 0.5, 1, 0.55), 3)
    expected = (0.2 + 0.25 + 0.25 - 0.1) / 4 + 0.1 * math.exp(-0.5)
    assert gcs(model, human, centre, corner) == pytest.approx(expected)


def test_a_scanpath_is_converted_and_points_in_another_frame_get_a_warning():
    path, top_right = (
        Scanpath("", "", np.array([(-1, 1), (0.5, -0.5)]), forced=True),
        [[0, 1], [0, 0]],
    )
    assert (nss(top_right, path), dtw(path, [(168, 56)])) == pytest.approx((3**0.5, 0))
    for points in (path.fixations, [(400, 300), (100, 20)]):
        with pytest.warns(UserWarning, match="frame of 224×224"):
            nss(top_right, points)


@pytest.mark.parametrize("path", [[], [(1, 2, 3)], [(np.nan, 0)], (1, 2)])
def test_what_is_no_scanpath_is_refused(path):
    with pytest.raises(ValueError, match="finite"):
        dtw(path, [(0, 0)])
