"""The measures by class, and the signs that a policy has not learned."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from eva_gym import Rollouts
from eva_gym.evaluation.learning import auroc, class_measures, only_answer, stares
from support import two_class_rollouts


def answering(answers, labels, classes="abc"):
    """Of a policy that names classes outright, with -1 for no answer."""
    answers, count = np.array(answers)[:, None], len(labels)
    scores = (answers[..., None] == np.arange(len(classes))).astype(np.float32)
    fixations = np.zeros((count, 1, 2))
    found = Rollouts(np.arange(count), np.array(labels), fixations, scores, (8, 8), tuple(classes))
    return replace(found, answered=answers >= 0)


def looking(fixations, size=(64, 64)):
    found = two_class_rollouts(np.full(fixations.shape[:2], 0.5), np.arange(len(fixations)) % 2)
    return replace(found, fixations=fixations, image_size=size)


def wandering(images=50, glimpses=4):
    return np.random.default_rng(0).uniform(-1, 1, (images, glimpses, 2))


def test_recall_and_balanced_accuracy_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels, answers = rng.choice(3, 200, p=[0.7, 0.2, 0.1]), rng.integers(3, size=200)
    found = class_measures(answering(answers, labels))
    assert list(found["recall"].values()) == recall_score(labels, answers, average=None).tolist()
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(labels, answers))
    assert found["majority"] == np.mean(labels == 0)


def test_an_absent_class_is_left_out_and_no_answer_is_wrong():
    found = class_measures(answering([0, 0, 1, -1, 2], [0, 0, 0, 0, 2]))
    assert json.loads(json.dumps(found, allow_nan=False)) == {
        "balanced_accuracy": 0.75,
        "recall": {"a": 0.5, "b": None, "c": 1},
        "images_by_class": {"a": 4, "b": 0, "c": 1},
        "majority": 0.8,
        "unanswered": 0.2,
        "only_answer": None,
    }


@pytest.mark.parametrize("decimals", [1, 6], ids=["ties", "no ties"])
def test_auroc_is_scikit_learns_for_probabilities_and_for_raw_scores(decimals):
    rng = np.random.default_rng(0)
    labels = (rng.random(300) < 0.2).astype(int)
    second = (0.7 * rng.random(300) + 0.3 * labels).round(decimals)
    rollouts, wanted = (
        two_class_rollouts(1 - second[:, None], labels),
        roc_auc_score(labels, second),
    )
    assert class_measures(rollouts)["auroc"] == pytest.approx(wanted)
    assert auroc(replace(rollouts, scores=4 * rollouts.scores - 2)) == pytest.approx(wanted)


def test_auroc_ranks_an_unanswered_episode_between_the_classes():
    rollouts = two_class_rollouts([[0.9], [0.4], [0.99], [0.1]], [0, 0, 1, 1])
    assert auroc(rollouts) == 0.5
    assert auroc(replace(rollouts, answered=np.array([[True], [True], [False], [True]]))) == 0.75


def test_auroc_needs_both_classes_and_graded_scores():
    assert auroc(two_class_rollouts([[0.9], [0.4]], [0, 0])) is None
    assert auroc(answering([0, 1, -1], [0, 1, 1], "ab")) is None
    assert auroc(two_class_rollouts([[0.9], [0.9]], [0, 1])) == 0.5


@pytest.mark.parametrize(
    ("answers", "labels", "wanted"),
    [
        ([1, 1, 1], [0, 1, 1], "b"),
        ([1, -1, 1], [0, 1, 1], "b"),
        ([1, 1, 1], [0, 0, 0], "b"),
        ([1, 1, 1], [1, 1, 1], None),
        ([1, 1, 0], [0, 1, 1], None),
        ([-1, -1], [0, 1], None),
        ([1], [0], None),
    ],
)
def test_one_answer_is_named_only_where_it_is_a_fault(answers, labels, wanted):
    assert only_answer(answering(answers, labels)) == wanted


def test_one_place_in_every_image_is_staring_wherever_the_eye_started():
    fixations = wandering()
    assert not stares(looking(fixations), fovea=8)
    fixations[:, 1:] = (0.5, -0.3) + 0.02 * fixations[:, 1:]
    fixations[0, 1] = -1  # a rare glance elsewhere
    fixations[25:, 2:] = np.nan  # episodes that stopped
    assert stares(looking(fixations), fovea=8)


def test_a_glimpse_on_the_way_to_the_place_is_staring_unless_it_depends_on_the_image():
    fixations = wandering(glimpses=8)
    fixations[:, 2:] = 0.6
    assert not stares(looking(fixations), fovea=8)
    fixations[:, 1] = 0.3
    fixations[:, -1] = np.nan  # a glimpse that no episode took
    assert stares(looking(fixations), fovea=8)


def test_looking_away_only_in_a_rare_class_is_not_staring():
    fixations, labels = wandering(images=100), (np.arange(100) < 2).astype(int)
    fixations[labels == 0, 1:] = 0
    assert stares(looking(fixations), fovea=8)
    assert not stares(replace(looking(fixations), labels=labels), fovea=8)


def test_never_leaving_the_start_is_staring():
    assert stares(looking(wandering(glimpses=1).repeat(4, axis=1)), fovea=8)


def test_dwelling_on_each_images_own_place_or_following_one_path_is_not_staring():
    dwelling = wandering()
    dwelling[:, 2:] = dwelling[:, 1:2]
    assert not stares(looking(dwelling), fovea=8)
    assert not stares(looking(wandering(images=1).repeat(50, axis=0)), fovea=8)


def test_a_place_is_measured_in_each_images_pixels():
    sideways = wandering() * (0.05, 0)
    assert stares(looking(sideways, (640, 64)), fovea=8)
    assert not stares(looking(sideways, (64, 640)), fovea=8)
    assert not stares(looking(wandering() * 0.25), fovea=60)
    mixed = replace(looking(sideways, None), image_sizes=np.tile([[64, 64], [64, 640]], (25, 1)))
    assert not stares(mixed, fovea=8)


def test_staring_needs_chosen_fixations_on_several_images():
    stopped = np.zeros((5, 3, 2))
    stopped[:, 1:] = np.nan
    for fixations in (stopped, np.zeros((5, 1, 2)), np.zeros((1, 3, 2))):
        assert not stares(looking(fixations), fovea=8)
