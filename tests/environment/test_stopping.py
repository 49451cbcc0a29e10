import pytest

from eva_gym import choose_threshold, stop_early
from support import two_class_rollouts

EPISODES = two_class_rollouts(
    [[0.95, 0.9, 0.9], [0.705, 0.1, 0.1], [0.6, 0.6, 0.4], [0.5, 0.8, 1]], [0, 1, 1, 0]
)


def test_each_image_stops_at_its_first_confident_glimpse():
    stopped = stop_early(EPISODES, 0.7)
    assert (stopped.glimpses.tolist(), stopped.accuracy) == ([1, 1, 3, 2], 0.75)


def test_the_threshold_is_the_lowest_within_the_tolerance():
    assert choose_threshold(EPISODES, 0) == pytest.approx(0.71)
    assert choose_threshold(EPISODES, 0.25) == pytest.approx(0.61)
    with pytest.raises(ValueError, match="fraction"):
        choose_threshold(EPISODES, 2)


def test_top_counts_labels_among_the_highest_scores():
    episodes = two_class_rollouts([[0.9], [0.8], [0.5]], [0, 1, 1])
    assert [episodes.top(1), episodes.top(2)] == [episodes.accuracy, 1] == [1 / 3, 1]
