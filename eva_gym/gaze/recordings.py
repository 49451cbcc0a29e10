"""The data types for human and model scanpaths, and for the images that they lie on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from PIL import Image

from eva_gym.basics.checks import one_of
from eva_gym.sources.faults import counted
from eva_gym.sources.names import FileNames
from eva_gym.sources.pictures import pillow_kept_quiet, read_picture, upright_size
from eva_gym.sources.preparation import Preparation

Origin = Literal["top", "bottom", "centre"]
ORIGINS = get_args(Origin)
MOST_OUTSIDE = 0.25  # If a larger fraction of fixations lies outside, the frame must be wrong.
# ENOUGH fixations are needed to judge where gaze lies. With fewer, a fixation counts as outside
# only beyond ±JUST_OUTSIDE.
ENOUGH, JUST_OUTSIDE = 20, 1.1


@dataclass(frozen=True)
class Frame:
    """A coordinate system in which the whole image measures `width` by `height`."""

    width: float
    """The image's width in these coordinates."""
    height: float
    """The image's height in these coordinates."""
    origin: Origin = "top"
    """Where (0, 0) is: the top left, the bottom left or the centre. For the last two, y runs up."""

    def __post_init__(self) -> None:
        one_of("origin", self.origin, ORIGINS)
        if not 0 < min(self.width, self.height) <= max(self.width, self.height) < np.inf:
            raise ValueError(f"A frame's sides must be above 0, not {self.width}, {self.height}.")

    def to_fixations(self, points: Any) -> np.ndarray:
        """Convert points (..., 2) to the environments' coordinates, with (-1, -1) at top left."""
        halves = 2 * np.asarray(points, float) / (self.width, self.height)
        return (halves - self._middle) * self._signs

    def from_fixations(self, fixations: Any) -> np.ndarray:
        """Convert fixations (..., 2) from the environments' coordinates to this frame."""
        halves = np.asarray(fixations, float) * self._signs + self._middle
        return halves / 2 * (self.width, self.height)

    @property
    def _middle(self) -> int:
        return 0 if self.origin == "centre" else 1

    @property
    def _signs(self) -> tuple[int, int]:
        return 1, 1 if self.origin == "top" else -1


@dataclass(frozen=True, eq=False)
class Scanpath:
    """The fixations that one person or model made on one image, in order."""

    image: str
    """The image's name, which is a key of `Recordings.stimuli`."""
    subject: str
    """The name of the person, or of the model's rollout."""
    fixations: np.ndarray
    """The (x, y) points (n, 2). The image runs from -1 to 1, and points may lie outside it."""
    durations: np.ndarray | None = None
    """Each fixation's duration (n,) in the recording's unit, if it is known."""
    task: str = ""
    """What the person was asked to do, such as the category to search for."""
    _: KW_ONLY
    group: str = ""
    """The participant's group, or the experimental condition."""
    response: str = ""
    """The person's answer, if there was one."""
    time: float | None = None
    """The response time, in the recording's unit."""
    shown: tuple[float, float] | None = None
    """The picture's width and height on the screen, in pixels."""
    forced: bool = False
    """Whether the experiment set the first fixation, for example with a fixation cross."""

    @property
    def chosen(self) -> np.ndarray:
        """The fixations without a forced first one, unless that is the only fixation."""
        return self.fixations[self.forced and len(self.fixations) > 1 :]

    @property
    def chosen_durations(self) -> np.ndarray:
        """The durations of the `chosen` fixations, with NaN where they are unknown."""
        count = len(self.chosen)
        return np.full(count, np.nan) if self.durations is None else self.durations[-count:]

    def first(self, length: int) -> "Scanpath":
        """Return a copy that ends after `length` chosen fixations."""
        end, durations = length + self.forced, self.durations
        durations = None if durations is None else durations[:end]
        return replace(self, fixations=self.fixations[:end], durations=durations)


@dataclass(frozen=True, eq=False)
class Recordings:
    """People's scanpaths, with the images that they saw."""

    scanpaths: list[Scanpath]
    """All the scanpaths, of every person on every image."""
    stimuli: dict[str, Path | np.ndarray]
    """Each image by name, as a file or a uint8 array (H, W, 3). Some may have no scanpath."""
    frames: dict[str, Frame]
    """Each image's frame: its own pixels, or the display of a published data set."""
    labels: dict[str, str] = field(default_factory=dict)
    """Each image's class name, if the images have classes."""
    letterboxed: bool = False
    """Whether the images were scaled to fit the frame and padded with black."""
    notes: tuple[str, ...] = ()
    """Notes on what the reader left out or assumed."""
    pixels_per_degree: float | None = None
    """Screen pixels per degree of visual angle. If it is set, distances are scored in degrees."""

    def __post_init__(self) -> None:
        if self.pixels_per_degree is not None and not 0 < self.pixels_per_degree < np.inf:
            raise ValueError(f"Pixels per degree must be above 0, not {self.pixels_per_degree}.")
        if not self.scanpaths:
            raise ValueError("There is no scanpath in the recordings. Check the files.")
        if sign := too_many_outside(self.scanpaths):
            raise ValueError(
                f"In the recordings, {sign}, so the coordinates are in another frame. "
                "Frame.to_fixations converts them to ±1."
            )

    def __repr__(self) -> str:
        return (
            f"Recordings({counted(len(self.scanpaths), 'scanpath')} on {counted(len(self.images))})"
        )

    @property
    def images(self) -> list[str]:
        """The sorted names of the images that have at least one scanpath."""
        return sorted({path.image for path in self.scanpaths})

    def only(self, images: Collection[str]) -> "Recordings":
        """Return a copy with only the scanpaths on the named images."""
        wanted = set(images)
        return replace(self, scanpaths=[path for path in self.scanpaths if path.image in wanted])

    def with_forced_starts(self) -> "Recordings":
        """Return a copy in which every first fixation is forced, as by a fixation cross."""
        return replace(self, scanpaths=[replace(path, forced=True) for path in self.scanpaths])

    def frame_of(self, image: str) -> Frame:
        """Return an image's frame. It defaults to the pixels of the image's file."""
        stimulus = self.stimuli[image]
        if image not in self.frames and isinstance(stimulus, Path):
            return Frame(*upright_size(stimulus))
        return self.frames[image]

    def shown_sizes(self, images: Sequence[str]) -> np.ndarray:
        """Return the width and height (N, 2) at which each image's frame was shown."""
        given = {path.image: path.shown for path in self.scanpaths if path.shown}
        frames = ((image, self.frame_of(image)) for image in images)
        return np.array([given.get(image, (f.width, f.height)) for image, f in frames], float)

    def pixels(
        self, images: Sequence[str], size: tuple[int, int], preparation: Preparation | None = None
    ) -> np.ndarray:
        """Return each image's whole frame, stretched to `size` (H, W), as uint8 (N, H, W, 3).

        With an agent's `preparation`, 16-bit files and stacks are read as `predict` reads them.
        """
        with pillow_kept_quiet():
            return np.stack([self._pixels(image, size, preparation) for image in images])

    def _pixels(self, image: str, size: tuple[int, int], how: Preparation | None) -> np.ndarray:
        stimulus, frame = self.stimuli[image], self.frame_of(image)
        if isinstance(stimulus, Path):
            wide = (size[0], round(size[0] * frame.width / frame.height))
            shape, fit = (wide, "pad") if self.letterboxed else (size, "stretch")
            if how is None:
                stimulus = read_picture(stimulus, shape, fit).pixels
            else:
                stimulus = how.changed(fit).read(stimulus, shape).pixels
        return np.asarray(Image.fromarray(stimulus).resize(size[::-1], Image.Resampling.BICUBIC))


def names_of(stimuli: Mapping[str, Path | np.ndarray]) -> FileNames:
    """Index the stimuli's names with their root, so that paths in other folders do not match."""
    image, file = next(iter(stimuli.items()))
    if isinstance(file, Path) and file.as_posix().endswith(image):
        return FileNames(stimuli, file.parents[image.count("/")])
    return FileNames(stimuli)


def after_the_first(fixations: np.ndarray) -> np.ndarray:
    """Drop the first fixation, which precedes the picture and may lie outside it."""
    return fixations[len(fixations) > 1 :]


def too_many_outside(scanpaths: Sequence[Scanpath]) -> str | None:
    """Return a message if too many fixations lie outside their image, or else None."""
    points = np.concatenate([after_the_first(path.fixations) for path in scanpaths])
    share = share_outside([points / (JUST_OUTSIDE if len(points) < ENOUGH else 1)])
    return f"{share:.0%} of the fixations lie outside their image" if share > MOST_OUTSIDE else None


def share_outside(fixations: Sequence[np.ndarray]) -> float:
    return float(np.mean((np.abs(np.concatenate(fixations)) > 1).any(axis=1)))
