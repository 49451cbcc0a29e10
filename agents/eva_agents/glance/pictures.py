"""A split's pictures as training reads them: whole, as overviews, or in crops from anywhere."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eva_gym.envs.core import core_of
from eva_gym.envs.retina import Retina
from eva_gym.envs.windows import WindowScene
from eva_gym.sources.source import ArraySource
from eva_gym.sources.views import Size, View, Whole, whole
from eva_gym.sources.windowed import WindowSource


@dataclass(frozen=True)
class Pictures:
    """A split's pictures. Places are (x, y) in pixels, and images are (N, C, H, W) from 0 to 1."""

    source: Any
    indices: np.ndarray  # of these pictures in the source
    labels: Tensor
    size: Size
    channels: int
    device: torch.device

    @classmethod
    def of(cls, envs: Any, device: torch.device, indices: np.ndarray | None = None) -> "Pictures":
        core = core_of(envs)
        assert core.image_size
        labels, every = torch.tensor(core.labels), np.arange(len(core.source))
        found = cls(core.source, every, labels, core.image_size, core.channels, device)
        return found if indices is None else found.only(torch.tensor(indices))

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def extent(self) -> Tensor:
        """The width and the height."""
        return torch.tensor(self.size[::-1], dtype=torch.float32)

    def only(self, rows: Tensor) -> "Pictures":
        return replace(self, indices=self.indices[rows.numpy()], labels=self.labels[rows])

    def boxes(self, row: int) -> Tensor:
        """Return a picture's boxes (K, 5): left, top, right and bottom in pixels, and the class."""
        objects = getattr(self.source, "objects", None)
        boxes = torch.zeros(0, 5) if objects is None else torch.tensor(objects[self.indices[row]])
        return torch.cat([(boxes[:, :4] + 1) / 2 * self.extent.tile(2), boxes[:, 4:]], dim=1)

    def whole(self, row: int) -> Tensor:
        pixels = torch.tensor(whole(self._view(row)), device=self.device)
        return pixels[None].permute(0, 3, 1, 2) / 255

    def overviews(self, rows: Tensor, overview: Any) -> Tensor:
        """Return the overviews at the size `overview`: a height and a width, or one side."""
        is_stretched = isinstance(overview, int)
        shape = (overview, overview) if is_stretched else overview
        return self._scene(rows, 1).overview(shape, is_stretched)

    def crops(self, rows: Tensor, places: Tensor, side: int) -> Tensor:
        """Return what a fovea of this side sees at the places (N, 2), which may be anywhere."""
        fixations = (2 * places / self.extent - 1).to(self.device)
        return self._scene(rows, side).glimpse(fixations)["fovea"]

    def _scene(self, rows: Tensor, fovea: int) -> WindowScene:
        views = [self._view(row) for row in rows.tolist()]
        return WindowScene(Retina(fovea, 1), views, self.channels, self.device)

    def _view(self, row: int) -> View:
        if isinstance(self.source, WindowSource):
            return self.source.view(int(self.indices[row]))
        if isinstance(self.source, ArraySource):  # Indexing the source would copy the picture.
            return Whole(self.source.images[self.indices[row]])
        return Whole(np.asarray(self.source[self.indices[row : row + 1]])[0])


def as_overviews(pictures: Pictures, overview: Any) -> Pictures:
    """Return pictures in memory that are the overviews of these."""
    first = pictures.overviews(torch.arange(1), overview)
    images = np.empty((len(pictures), *first.shape[2:], pictures.channels), np.uint8)
    for rows in torch.arange(len(pictures)).split(16):
        pixels = 255 * pictures.overviews(rows, overview)
        images[rows.numpy()] = pixels.round().byte().movedim(1, 3).cpu().numpy()
    source = ArraySource(images, pictures.labels.numpy())
    return replace(pictures, source=source, indices=np.arange(len(images)), size=images.shape[1:3])
