"""Signs that a user's rows are not what they were taken for."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eva_gym.gaze.recordings import Scanpath

# Saccades are rarely shorter than this, where the picture is 2 wide. Most samples are that near.
SHORT_STEP, MOSTLY, LONG_PATH = 0.06, 0.7, 20
ENOUGH = 50  # fixations, to judge where they lie as a whole
OFF_CENTRE, MANY_IMAGES = 0.15, 10  # over many pictures, people's gaze centres on the middle


def check_are_pixels(points: np.ndarray, path: Path) -> None:
    if np.median(np.abs(points).max(axis=1)) < 2:
        raise ValueError(f"The coordinates in {path} look like shares. If so, give --frame 1 1.")


def check_are_fixations(scanpaths: Sequence[Scanpath], path: Path) -> None:
    steps = np.concatenate([np.diff(each.fixations, axis=0) for each in scanpaths])
    if len(steps) < LONG_PATH * len(scanpaths):
        return
    if (share := np.mean(np.hypot(*steps.T) < SHORT_STEP)) > MOSTLY:
        raise ValueError(
            f"In {path}, {share:.0%} of the rows lie almost where the one before does, as raw "
            "samples do. Give --rows samples to have them joined into fixations, or --rows "
            "fixations if that is what they are (in Python, rows=)."
        )


def warn_if_displaced(scanpaths: Sequence[Scanpath], path: Path) -> None:
    """As they are when the picture was shown on a larger screen, or smaller than it is."""
    fixations = np.concatenate([each.fixations for each in scanpaths])
    if len(fixations) < ENOUGH:
        return
    beyond, before = (fixations > 1).mean(axis=0), (fixations < -1).mean(axis=0)
    many = len({each.image for each in scanpaths}) >= MANY_IMAGES
    if (
        np.abs(beyond - before).max() > 0.05
        or (many and np.abs(np.median(fixations, axis=0)).max() > 2 * OFF_CENTRE)
        or (many and np.abs(np.median(fixations, axis=0)).min() > OFF_CENTRE)
        or (np.percentile(fixations, 98, axis=0) < 0).all()
    ):
        warnings.warn(
            f"The fixations in {path} lie to one side of their pictures. If they are in the "
            "screen's coordinates, give its size with --screen W H, and if the pictures were "
            "shown at another size than their own, give that with --frame W H.",
            stacklevel=2,
        )
