"""The options that describe a user's gaze files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eva_gym.basics.checks import one_of
from eva_gym.gaze.recordings import ORIGINS, Frame, Origin

Rows = Literal["fixations", "samples"] | None
UNITLESS = 2  # A frame up to this width is in fractions of the picture, not in pixels.


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `read_own`, which documents each of them."""

    frame: tuple[float, float] | None = None
    origin: Origin = "top"
    screen: tuple[float, float] | None = None
    fitted: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    rows: Rows = None
    rate: float | None = None
    dispersion: float | None = None
    least_duration: float | None = None
    check_placement: bool = True
    leave_out: Collection[str] = ()

    def __post_init__(self) -> None:
        one_of("rows", self.rows, (None, "fixations", "samples"))
        one_of("origin", self.origin, ORIGINS)
        for size in filter(None, (self.frame, self.screen)):
            Frame(*size)
        for name in ("rate", "dispersion", "least_duration"):
            flag, value = f"--{name.replace('_', '-')}", getattr(self, name)
            if value is not None and self.rows != "samples":
                raise ValueError(f"{flag} is for raw samples. Add --rows samples, or leave it out.")
            if value is not None and not 0 < value < np.inf:
                raise ValueError(f"{flag} must be above 0, not {value}.")
        if self.fitted and (self.frame or not self.screen):
            raise ValueError(
                "--fitted computes each picture's size from --screen. Pass --screen, and leave "
                "out --frame."
            )
        if self.screen and self.in_shares:
            raise ValueError(
                "--frame 1 1 and --screen cannot be combined. If coordinates are fractions of the "
                "picture, pass only --frame 1 1. If they are fractions of the screen, pass only "
                "--screen."
            )

    @property
    def in_shares(self) -> bool:
        return self.frame is not None and self.frame[0] <= UNITLESS
