"""The one type for scanpaths, whether people's or a model's, and the images that they lie on."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from eva_gym.basics.checks import one_of
from eva_gym.sources.pictures import pillow_kept_quiet, read_picture

Origin = Literal["top", "bottom"]
MOST_OUTSIDE = 0.25  # of the fixations; with more, the frame must be wrong


@dataclass(frozen=True)
class Frame:
    """Coordinates that run from 0 to `width` and `height` over the whole of an image."""

    width: float
    height: float
    origin: Origin = "top"  # the left corner at which they start

    def __post_init__(self) -> None:
        one_of("origin", self.origin, ("top", "bottom"))
        if not 0 < min(self.width, self.height) <= max(self.width, self.height) < np.inf:
            raise ValueError(f"A frame's sides must be above 0, not {self.width}, {self.height}.")

    def to_fixations(self, points: Any) -> np.ndarray:
        """To the environments' coordinates: [-1, 1]², from the top left."""
        return (2 * np.asarray(points, float) / (self.width, self.height) - 1) * self._signs

    def from_fixations(self, fixations: Any) -> np.ndarray:
        return (np.asarray(fixations, float) * self._signs + 1) / 2 * (self.width, self.height)

    @property
    def _signs(self) -> tuple[int, int]:
        return 1, 1 if self.origin == "top" else -1


@dataclass(frozen=True, eq=False)
class Scanpath:
    image: str
    subject: str
    fixations: np.ndarray  # (n, 2) in the environments' coordinates; they may lie outside
    durations: np.ndarray | None = None  # (n,), in the recording's unit
    task: str = ""
    _: KW_ONLY
    group: str = ""  # or condition
    response: str = ""
    time: float | None = None  # that the response took, in the recording's unit
    shown: tuple[float, float] | None = None  # the picture's width and height, if a file gave them
    forced: bool = False  # the first fixation was dictated, as by a fixation cross

    @property
    def chosen(self) -> np.ndarray:
        """The fixations after a forced one. If there are none, the eye chose to stay."""
        return self.fixations[self.forced and len(self.fixations) > 1 :]

    @property
    def chosen_durations(self) -> np.ndarray:
        """NaN where they are not known."""
        count = len(self.chosen)
        return np.full(count, np.nan) if self.durations is None else self.durations[-count:]

    def first(self, length: int) -> "Scanpath":
        """Cut after `length` chosen fixations."""
        end, durations = length + self.forced, self.durations
        durations = None if durations is None else durations[:end]
        return replace(self, fixations=self.fixations[:end], durations=durations)


@dataclass(frozen=True, eq=False)
class Recordings:
    """People's scanpaths, with the images that they saw."""

    scanpaths: list[Scanpath]
    stimuli: dict[str, Path | np.ndarray]  # a file, or uint8 (H, W, 3)
    frames: dict[str, Frame]  # in which each image's coordinates were recorded
    labels: dict[str, str] = field(default_factory=dict)  # class names, if the images have any
    letterboxed: bool = False  # images were shown fitted into the frame, with black beside them
    notes: tuple[str, ...] = ()  # what the reader left out or assumed
    pixels_per_degree: float | None = None  # with it, scores are in degrees of visual angle

    def __post_init__(self) -> None:
        if self.pixels_per_degree is not None and not 0 < self.pixels_per_degree < np.inf:
            raise ValueError(f"Pixels per degree must be above 0, not {self.pixels_per_degree}.")
        check_frame(self.scanpaths, "the recordings")

    def __repr__(self) -> str:
        return f"Recordings({len(self.scanpaths)} scanpaths on {len(self.images)} images)"

    @property
    def images(self) -> list[str]:
        return sorted({path.image for path in self.scanpaths})

    def only(self, images: Collection[str]) -> "Recordings":
        wanted = set(images)
        return replace(self, scanpaths=[path for path in self.scanpaths if path.image in wanted])

    def with_forced_starts(self) -> "Recordings":
        """For trials that began on a fixation cross."""
        return replace(self, scanpaths=[replace(path, forced=True) for path in self.scanpaths])

    def shown_sizes(self, images: Sequence[str]) -> np.ndarray:
        """(N, 2): the width and height of each image's frame, as it lay before people."""
        given = {path.image: path.shown for path in self.scanpaths if path.shown}
        frames = ((image, self.frames[image]) for image in images)
        return np.array([given.get(image, (f.width, f.height)) for image, f in frames], float)

    def pixels(self, images: Sequence[str], size: tuple[int, int]) -> np.ndarray:
        """uint8 (N, H, W, 3): each image's whole frame, stretched to (H, W)."""
        with pillow_kept_quiet():
            return np.stack([self._pixels(image, size) for image in images])

    def _pixels(self, image: str, size: tuple[int, int]) -> np.ndarray:
        stimulus, frame = self.stimuli[image], self.frames[image]
        if isinstance(stimulus, Path):
            wide = (size[0], round(size[0] * frame.width / frame.height))
            shape, fit = (wide, "pad") if self.letterboxed else (size, "stretch")
            stimulus = read_picture(stimulus, shape, fit).pixels
        return np.asarray(Image.fromarray(stimulus).resize(size[::-1], Image.Resampling.BICUBIC))


def share_outside(scanpaths: Sequence[Scanpath]) -> float:
    fixations = np.concatenate([path.fixations for path in scanpaths])
    return float(np.mean((np.abs(fixations) > 1).any(axis=1)))


def check_frame(scanpaths: Sequence[Scanpath], whose: str) -> None:
    if not scanpaths:
        raise ValueError(f"There is no scanpath in {whose}. Check the files and the folder.")
    if (share := share_outside(scanpaths)) > MOST_OUTSIDE:
        raise ValueError(
            f"In {whose}, {share:.0%} of the fixations lie outside their image, so the coordinates "
            "are in another frame. Give its size with --frame WIDTH HEIGHT, or if the pictures lay "
            "in the middle of a larger screen, that of the screen with --screen WIDTH HEIGHT."
        )
