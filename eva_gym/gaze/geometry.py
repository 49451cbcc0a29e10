"""The unit of distances: pixels of the paper's square frame, or degrees of visual angle."""

from typing import NamedTuple

import numpy as np

from eva_gym.gaze.metrics import BINS, BLUR, COLLAPSE, SIDE
from eva_gym.gaze.recordings import Recordings

BLUR_DEGREES, COLLAPSE_DEGREES = 1.0, 0.5
NARROWEST, WIDEST = 0.5, 360  # the plausible extent of a stimulus, in degrees


class Geometry(NamedTuple):
    """The scale at which each image's distances are measured."""

    scales: np.ndarray  # (images, 2): units per pixel of the square frame, in x and y
    blur: float
    collapse: float
    in_degrees: bool

    @classmethod
    def of(cls, people: Recordings, images: list[str]) -> "Geometry":
        if people.pixels_per_degree is None:
            return cls(np.ones((len(images), 2)), BLUR, COLLAPSE, in_degrees=False)
        spans = people.shown_sizes(images) / people.pixels_per_degree
        for row in np.flatnonzero(((spans < NARROWEST) | (spans > WIDEST)).any(axis=1))[:1]:
            raise ValueError(
                f"{images[row]} would span {spans[row, 0]:.3g}° × {spans[row, 1]:.3g}°. Check "
                "--pixels-per-degree, and that the frame is in the screen's pixels."
            )
        return cls(spans / SIDE, BLUR_DEGREES, COLLAPSE_DEGREES, in_degrees=True)

    @property
    def bin_shapes(self) -> np.ndarray:
        """The shape (images, 2) of ScanMatch's bins, in bin widths. The paper's are square."""
        sides = self.scales / BINS
        return sides / sides[:, :1] if self.in_degrees else self.scales

    def __str__(self) -> str:
        if not self.in_degrees:
            return f"in a frame of {SIDE}×{SIDE} pixels"
        width, height = np.median(self.scales, axis=0) * SIDE
        return f"in degrees of visual angle (the median image spans {width:.1f}° × {height:.1f}°)"
