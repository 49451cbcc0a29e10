import multimatch_gaze
import numpy as np
import pytest
from Bio import Align
from sklearn.cluster import MeanShift

from eva_gym.gaze import Frame, Scanpath, clusters, multimatch, sequence_score


@pytest.mark.parametrize("lengths", [(3, 3), (4, 9), (12, 5), (8, 8)])
def test_multimatch_equals_the_published_implementation_alone_and_in_a_batch(lengths):
    rng, frame = np.random.default_rng(lengths), Frame(800, 600)
    first, second = (rng.uniform(1, (800, 600, 500), (6, n, 3)) for n in lengths)
    points = [each[..., :2] * (224 / 800, 224 / 600) for each in (first, second)]
    scale = (800 / 224, 600 / 224)
    batch = multimatch(*points, durations=(first[..., 2], second[..., 2]), scale=scale)
    for row, pair in enumerate(zip(first, second, strict=True)):
        records = (np.rec.fromarrays(each.T, names="start_x,start_y,duration") for each in pair)
        expected = multimatch_gaze.docomparison(*records, screensize=[800, 600])
        paths = (Scanpath("", "", frame.to_fixations(each[:, :2]), each[:, 2]) for each in pair)
        assert list(multimatch(*paths, scale=scale).values()) == pytest.approx(expected)
        assert [each[row] for each in batch.values()] == pytest.approx(expected)


def test_multimatch_needs_a_saccade_and_its_last_part_durations():
    assert np.isnan(list(multimatch([(9, 9)], [(9, 9), (50, 9)]).values())).all()
    *four, duration = multimatch([(50, 9), (9, 9)], [(9, 9), (50, 9)]).values()
    assert four == pytest.approx([1 - 41 / 224 / 2**0.5, 0, 1, 1 - 41 / 224 / 2**0.5])
    assert np.isnan(duration)


def test_the_sequence_score_is_scikit_learns_clusters_under_biopythons_alignment():
    rng = np.random.default_rng(0)
    points = rng.uniform(30, 190, (5, 2))[rng.integers(5, size=60)] + rng.normal(0, 10, (60, 2))
    theirs = MeanShift(bandwidth=28).fit(points)
    np.testing.assert_allclose(clusters(points), theirs.cluster_centers_, atol=0.1)
    letters = "".join("abcdefghij"[label] for label in theirs.labels_)
    aligner = Align.PairwiseAligner(mode="global", match_score=1, mismatch_score=0, gap_score=0)
    found = sequence_score(points[:9], points[9:15], clusters(points))
    assert 0 < found == pytest.approx(aligner.score(letters[:9], letters[9:15]) / 9)
