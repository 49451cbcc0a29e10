"""Measures that show whether a policy has learned, where its accuracy alone would mislead."""

from typing import Any

import numpy as np

from eva_gym.evaluation.rollouts import Rollouts

NEARLY_ALL, MOST = 0.95, 0.75  # shares of the fixations that a policy chose
# A place's radius is the smaller of these shares of the fovea's side and the image's shorter side.
FOVEA_SHARE, IMAGE_SHARE = 1 / 3, 1 / 10


def class_measures(rollouts: Rollouts) -> dict[str, Any]:
    """Measure the answers class by class. An episode with no answer counts as wrong.

    - `recall`: for each class's name, the share of its images that were answered rightly, or None
      if it has no images
    - `images_by_class`: how many images each class has
    - `balanced_accuracy`: the mean recall of the classes that have images
    - `majority`: the accuracy of always giving the commonest class of these images
    - `unanswered`: the share of episodes that ended with no answer
    - `only_answer`: see `only_answer`
    - `auroc`, with two classes only: see `auroc`
    """
    labels, classes = rollouts.labels, rollouts.classes
    counts = np.bincount(labels, minlength=len(classes)).tolist()
    right = np.bincount(labels[rollouts.right], minlength=len(classes)).tolist()
    recalls = [hits / count if count else None for hits, count in zip(right, counts, strict=True)]
    measures = {
        "balanced_accuracy": float(np.mean([each for each in recalls if each is not None])),
        "recall": dict(zip(classes, recalls, strict=True)),
        "images_by_class": dict(zip(classes, counts, strict=True)),
        "majority": max(counts) / len(labels),
        "unanswered": float(np.mean(rollouts.predictions < 0)),
        "only_answer": only_answer(rollouts),
    }
    if len(classes) == 2:
        measures["auroc"] = auroc(rollouts)
    return measures


def auroc(rollouts: Rollouts) -> float | None:
    """Return the area under the receiver operating characteristic (ROC) curve of two classes.

    Images are ranked by the difference of their two final scores, which need not be probabilities.
    An episode with no answer favours neither class. The result is None if a class has no images,
    or if the policy names a class outright and so gives nothing to rank by.
    """
    scores = np.where(rollouts.answered[:, -1, None], rollouts.scores[:, -1], 0).astype(float)
    margins = scores[:, 1] - scores[:, 0]
    negatives, positives = np.sort(margins[rollouts.labels == 0]), margins[rollouts.labels == 1]
    if not len(negatives) or not len(positives) or np.isin(scores, (-1, 0, 1)).all():
        return None
    # The area is the share of pairs in which the positive ranks higher. A tie counts half.
    below = np.searchsorted(negatives, positives, side="left")
    below_or_tied = np.searchsorted(negatives, positives, side="right")
    return float(np.mean(below + below_or_tied) / (2 * len(negatives)))


def only_answer(rollouts: Rollouts) -> str | None:
    """Return the class that every answer names, or None if the answers differ.

    It is also None where one answer is no fault: on a single image, or if all images have that
    class.
    """
    given = np.unique(rollouts.predictions[rollouts.predictions >= 0])
    if len(given) != 1 or len(rollouts.labels) < 2 or (rollouts.labels == given[0]).all():
        return None
    return rollouts.classes[given[0]]


def stares(rollouts: Rollouts, fovea: int) -> bool:
    """Return whether the policy looks at the same place in every image, or never moves.

    The first fixation does not count, since the environment chooses it. A policy that finds a
    different place in each image and stays there does not stare. Classes are weighted equally, so a
    policy that looks away only to see a rare defect does not stare either.
    """
    start, chosen = rollouts.fixations[:, :1], rollouts.fixations[:, 1:]
    was_made = ~np.isnan(chosen[..., 0])  # (N, T - 1): False after an episode has stopped
    if was_made.any(axis=1).sum() < 2:
        return False
    sizes = rollouts.image_sizes[:, None, ::-1]  # (N, 1, 2): width and height
    radius = np.minimum(FOVEA_SHARE * fovea, IMAGE_SHARE * sizes.min(axis=2))
    class_sizes = np.bincount(rollouts.labels)[rollouts.labels]
    weights = was_made / class_sizes[:, None]

    def share_at(places: np.ndarray) -> float:
        pixels_away = np.linalg.norm((chosen - places) * sizes / 2, axis=2)
        return float(np.average(pixels_away <= radius, weights=weights))

    usual_place = np.median(chosen[was_made], axis=0)
    usual_path = np.ma.median(np.ma.masked_invalid(chosen), axis=0).filled(np.nan)
    # The eye may take a few glimpses to reach its place, if it takes the same way in every image.
    has_one_place = share_at(usual_place) >= MOST and share_at(usual_path) >= NEARLY_ALL
    return has_one_place or share_at(start) >= NEARLY_ALL
