"""How a picture file becomes an agent's pixels, in training and in every later command."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from eva_gym.basics.checks import one_of, whole_number
from eva_gym.sources.pictures import FITS, Picture, UnreadablePicture, depth_for, read_picture

Pages = Literal["first"] | None


class UnknownDepth(UnreadablePicture):
    """A 16-bit file does not say how many of its bits are used."""


@dataclass(frozen=True)
class Preparation:
    """How picture files become pixels of a given size. A run stores it."""

    fit: str = "pad"
    bit_depth: int | None = None  # the bits that 16-bit files fill
    depth_is_inferred: bool = False  # from the training folder, so a brighter file is refused
    pages: Pages = None  # "first" reads the first page of a stack, which is otherwise refused

    def __post_init__(self) -> None:
        one_of("fit", self.fit, FITS)
        one_of("pages", self.pages, (None, "first"))
        if self.bit_depth is not None:
            object.__setattr__(
                self, "bit_depth", whole_number("bit_depth", self.bit_depth, most=16)
            )

    def changed(
        self, fit: str | None = None, bit_depth: int | None = None, pages: Pages = None
    ) -> "Preparation":
        """Return a copy with the options that the user has given."""
        changed = replace(self, fit=self.fit if fit is None else fit, pages=pages or self.pages)
        if bit_depth is None:
            return changed
        return replace(changed, bit_depth=bit_depth, depth_is_inferred=False)

    def read(
        self, source: Path | Image.Image | np.ndarray, size: tuple[int, int] | None
    ) -> Picture:
        """Read a file, an image or a uint8 array as RGB pixels of `size` (H, W), or of its own."""
        if isinstance(source, np.ndarray):
            height, width = source.shape[:2]
            if source.shape == (*(size or (height, width)), 3) and source.size:  # It is ready.
                return Picture(source, (0, 0, width, height), (width, height), None, 1, None)
            source = Image.fromarray(source)
        picture = read_picture(source, size, self.fit, self.bit_depth)
        self.check(source, picture.peak, picture.pages)
        return picture

    def check(self, name: object, peak: int | None, pages: int) -> None:
        """Refuse a picture of which a part would be lost, or whose brightness would be a guess."""
        if pages > 1 and self.pages is None:
            raise UnreadablePicture(
                name,
                f"it has {pages} pages or frames; save each as a file of its own, or give "
                "--pages first to read only the first",
            )
        if peak is None:
            return
        if self.bit_depth is None and depth_for(peak) < 16:
            raise UnknownDepth(
                name,
                f"it is a 16-bit file whose brightest value is {peak:,}, and the agent was not "
                "trained on such files; give --bit-depth, the number of bits that the camera fills",
            )
        if self.depth_is_inferred and self.bit_depth and peak >= 2**self.bit_depth:
            raise UnreadablePicture(
                name,
                f"it fills {depth_for(peak)} bits, and the training pictures filled "
                f"{self.bit_depth}; give --bit-depth {depth_for(peak)} to scale it down, or "
                f"--bit-depth {self.bit_depth} to clip it",
            )
