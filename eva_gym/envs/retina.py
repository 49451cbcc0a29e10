"""The retina: nested square windows around a fixation, each averaged down to the fovea's size."""

from dataclasses import dataclass
from typing import Any

from eva_gym.basics.arrays import Array, like, namespace
from eva_gym.basics.checks import amount, whole_number
from eva_gym.envs.scene import Scene

MAX_SCALES, MAX_SCOTOMA, MAX_BLUR = 8, 10_000, 100
MIXED_REACH = 0.9  # the reach when the images differ in size


@dataclass(frozen=True)
class Retina:
    """Cuts glimpses from a batch of images, given as NumPy arrays or as torch tensors.

    Fixations are (x, y) in [-1, 1]², with (-1, -1) the image's top left corner. Each scale doubles
    the side of the one before.

    >>> import numpy as np
    >>> images = np.full((1, 32, 32, 3), 255, np.uint8)
    >>> glimpse = Retina(fovea=8, scales=2)(images, [[-1.0, -1.0]])
    >>> glimpse["fovea"].shape, float(glimpse["periphery"].mean())
    ((1, 3, 8, 8), 0.25)
    """

    fovea: int = 8
    """The side of the fovea, the central window at full resolution, in pixels."""
    scales: int = 2
    """The number of nested windows, including the fovea."""
    scotoma: float = 0
    """The radius of a blind spot around the fixation, in pixels."""
    blur: float = 0
    """The standard deviation of the periphery's Gaussian blur, in pixels."""
    bilinear: bool = False
    """Whether the fovea is interpolated between pixels, as in ap-gym. It needs `scales=1`."""

    def __post_init__(self) -> None:
        whole_number("fovea", self.fovea)
        whole_number("scales", self.scales, most=MAX_SCALES)
        amount("scotoma", self.scotoma, MAX_SCOTOMA)
        if amount("blur", self.blur, MAX_BLUR) and self.scales == 1:
            raise ValueError("blur acts on the periphery, and scales=1 has none. Use more scales.")
        if self.bilinear and self.scales > 1:
            raise ValueError("ap-gym's bilinear glimpses have no periphery. Use scales=1.")

    @property
    def sides(self) -> list[int]:
        """The side of each window in pixels, the fovea's first."""
        return [self.fovea * 2**scale for scale in range(self.scales)]

    def __str__(self) -> str:
        return " + ".join(f"{side}×{side}" for side in self.sides)

    def __call__(self, images: Array, fixations: Any) -> dict[str, Array]:
        """Return the glimpses of uint8 images (N, H, W, C) at fixations (N, 2)."""
        xp = namespace(images)
        if images.ndim != 4 or images.dtype != xp.uint8:
            raise ValueError(
                f"The retina takes uint8 images (N, H, W, C), not {images.dtype} "
                f"{tuple(images.shape)}."
            )
        fixations = like(fixations, images, xp.float32)
        if fixations.shape != (len(images), 2) or not xp.isfinite(fixations).all():
            raise ValueError(f"Give one finite (x, y) for each image: shape ({len(images)}, 2).")
        return Scene(self, images).glimpse(fixations.clip(-1, 1))

    def check_fits(self, size: tuple[int, int]) -> None:
        """Raise a `ValueError` if the retina is too large for images of `size` (H, W)."""
        height, width = size
        if self.fovea > min(size):
            raise ValueError(
                f"A fovea of {self.fovea} pixels is larger than the {height}×{width} images. "
                f"Use fovea={min(size)} or less, and images shaped (N, H, W, C)."
            )
        if max(self.scotoma, self.blur) > 2 * max(size):
            raise ValueError(
                f"scotoma and blur are in pixels, and {max(self.scotoma, self.blur):g} is over "
                f"twice the side of the {height}×{width} images. Use less."
            )
        if self.sides[-1] > 8 * max(size):
            raise ValueError(
                f"With scales={self.scales} the widest window has {self.sides[-1]} pixels, over 8 "
                f"times the side of the {height}×{width} images. Use fewer scales."
            )

    def reach(self, size: tuple[int, int] | None) -> tuple[float, float]:
        """Return the largest |x| and |y| that keep the fovea inside an image of `size` (H, W)."""
        if size is None:
            return MIXED_REACH, MIXED_REACH
        return 1 - self.fovea / size[1], 1 - self.fovea / size[0]
