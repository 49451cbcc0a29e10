"""The one type for scanpaths, whether people's or a model's, and the images that they lie on."""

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
MOST_OUTSIDE = 0.25  # of the fixations; with more, the frame must be wrong
ENOUGH, JUST_OUTSIDE = 20, 1.1  # fixations to judge where gaze lies, and a picture's half widths


@dataclass(frozen=True)
class Frame:
    """Coordinates in which the whole of an image is `width` by `height`."""

    width: float
    height: float
    origin: Origin = "top"  # a left corner; from the bottom or the centre, y runs upwards

    def __post_init__(self) -> None:
        one_of("origin", self.origin, ORIGINS)
        if not 0 < min(self.width, self.height) <= max(self.width, self.height) < np.inf:
            raise ValueError(f"A frame's sides must be above 0, not {self.width}, {self.height}.")

    def to_fixations(self, points: Any) -> np.ndarray:
        """To the environments' coordinates: [-1, 1]², from the top left."""
        halves = 2 * np.asarray(points, float) / (self.width, self.height)
        return (halves - self._middle) * self._signs

    def from_fixations(self, fixations: Any) -> np.ndarray:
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
    image: str
    subject: str
    fixations: np.ndarray  # (n, 2) in the environments' coordinates; they may lie outside
    durations: np.ndarray | None = None  # (n,), in the recording's unit
    task: str = ""
    _: KW_ONLY
    group: str = ""  # or condition
    response: str = ""
    time: float | None = None  # that the response took, in the recording's unit
    shown: tuple[float, float] | None = None  # the picture's width and height on the screen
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
    stimuli: dict[str, Path | np.ndarray]  # a file, or uint8 (H, W, 3); nobody may have seen some
    frames: dict[str, Frame]  # each image's own pixels, or a published data set's display
    labels: dict[str, str] = field(default_factory=dict)  # class names, if the images have any
    letterboxed: bool = False  # images were shown fitted into the frame, with black beside them
    notes: tuple[str, ...] = ()  # what the reader left out or assumed
    pixels_per_degree: float | None = None  # with it, scores are in degrees of visual angle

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
        return sorted({path.image for path in self.scanpaths})

    def only(self, images: Collection[str]) -> "Recordings":
        wanted = set(images)
        return replace(self, scanpaths=[path for path in self.scanpaths if path.image in wanted])

    def with_forced_starts(self) -> "Recordings":
        """For trials that began on a fixation cross."""
        return replace(self, scanpaths=[replace(path, forced=True) for path in self.scanpaths])

    def frame_of(self, image: str) -> Frame:
        """An image that has no frame of its own is measured in its file's pixels."""
        stimulus = self.stimuli[image]
        if image not in self.frames and isinstance(stimulus, Path):
            return Frame(*upright_size(stimulus))
        return self.frames[image]

    def shown_sizes(self, images: Sequence[str]) -> np.ndarray:
        """(N, 2): the width and height of each image's frame, as it lay before people."""
        given = {path.image: path.shown for path in self.scanpaths if path.shown}
        frames = ((image, self.frames[image]) for image in images)
        return np.array([given.get(image, (f.width, f.height)) for image, f in frames], float)

    def pixels(
        self, images: Sequence[str], size: tuple[int, int], preparation: Preparation | None = None
    ) -> np.ndarray:
        """uint8 (N, H, W, 3): each image's whole frame, stretched to (H, W).

        With an agent's `preparation`, 16-bit files and stacks are read as `predict` reads them.
        """
        with pillow_kept_quiet():
            return np.stack([self._pixels(image, size, preparation) for image in images])

    def _pixels(self, image: str, size: tuple[int, int], how: Preparation | None) -> np.ndarray:
        stimulus, frame = self.stimuli[image], self.frames[image]
        if isinstance(stimulus, Path):
            wide = (size[0], round(size[0] * frame.width / frame.height))
            shape, fit = (wide, "pad") if self.letterboxed else (size, "stretch")
            if how is None:
                stimulus = read_picture(stimulus, shape, fit).pixels
            else:
                stimulus = how.changed(fit).read(stimulus, shape).pixels
        return np.asarray(Image.fromarray(stimulus).resize(size[::-1], Image.Resampling.BICUBIC))


def names_of(stimuli: Mapping[str, Path | np.ndarray]) -> FileNames:
    """With their root, so that a name in a folder beside it means none of them."""
    image, file = next(iter(stimuli.items()))
    if isinstance(file, Path) and file.as_posix().endswith(image):
        return FileNames(stimuli, file.parents[image.count("/")])
    return FileNames(stimuli)


def after_the_first(fixations: np.ndarray) -> np.ndarray:
    """The first lies where the eye was before the picture came, which may be beside it."""
    return fixations[len(fixations) > 1 :]


def too_many_outside(scanpaths: Sequence[Scanpath]) -> str | None:
    """Among a few fixations, one or two just over the edge are no sign of anything."""
    points = np.concatenate([after_the_first(path.fixations) for path in scanpaths])
    share = share_outside([points / (JUST_OUTSIDE if len(points) < ENOUGH else 1)])
    return f"{share:.0%} of the fixations lie outside their image" if share > MOST_OUTSIDE else None


def share_outside(fixations: Sequence[np.ndarray]) -> float:
    return float(np.mean((np.abs(np.concatenate(fixations)) > 1).any(axis=1)))
