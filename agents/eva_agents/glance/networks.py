"""The three networks of eva-glance, each made of a part of one pretrained backbone.

All take pixels (N, C, H, W) from 0 to 1.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.building import weights_will_be_loaded
from eva_agents.parts.backbone import fetching
from eva_agents.parts.convolutions import speed_up_convolutions

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
# After two of its stages the backbone has 64 channels at a stride of 8, after three 96 at 16, and
# after all five 960.
EARLY_WIDTH, TRUNK_WIDTH, GIST_WIDTH = 64, 96, 960
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
DARK = 8 / 255  # added to pixels before taking their logarithm
BEST_PLACES = 3
SCALES = (0.375, 0.5, 1)  # the shares of a glimpse's side that the reader reads
SCOUT_CELL = 4  # the side of a place of the scout's map, in the overview's pixels


def backbone_stages(pretrained: bool) -> list[nn.Module]:
    """Return new copies of the backbone's stem and of its five stages."""
    import timm  # which takes seconds

    fetch = pretrained and not weights_will_be_loaded.get()
    source = {"hf_hub_id": f"timm/{BACKBONE}@{REVISION}"}
    with fetching(f"timm/{BACKBONE}", " With --preset compact, EVA needs no pretrained weights."):
        net: Any = timm.create_model(BACKBONE, pretrained=fetch, pretrained_cfg_overlay=source)
    return [nn.Sequential(net.conv_stem, net.bn1), *net.blocks]


def best_places(scores: Tensor) -> Tensor:
    """Pool scores (N, places, classes) by each class's best few places."""
    return scores.topk(min(BEST_PLACES, scores.shape[1]), dim=1).values.mean(dim=1)


def _as_rgb(pixels: Tensor) -> Tensor:
    return pixels.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


class FirstAnswer(nn.Module):
    """Two linear classifiers on the frozen backbone: one local, one for the whole image."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, classes: int, pretrained: bool) -> None:
        super().__init__()
        stages = backbone_stages(pretrained)
        self.trunk, self.top = nn.Sequential(*stages[:4]), nn.Sequential(*stages[4:])
        self.places, self.gist = nn.Linear(TRUNK_WIDTH, classes), nn.Linear(GIST_WIDTH, classes)
        for name, values in (("mean", MEAN), ("deviation", DEVIATION)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        speed_up_convolutions(self)
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "FirstAnswer":
        return super().train(False)

    def maps(self, pixels: Tensor) -> Tensor:
        """Return the feature maps (N, TRUNK_WIDTH, H / 16, W / 16)."""
        return self.trunk(_as_rgb((pixels - self.mean) / self.deviation))

    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return local features (N, places, TRUNK_WIDTH) and global ones (N, 1, GIST_WIDTH)."""
        maps = self.maps(pixels)
        return maps.flatten(2).mT.float(), self.top(maps).float().mean(dim=(2, 3))[:, None]

    def classify(self, places: Tensor, gist: Tensor) -> Tensor:
        """Return the logits (N, 2, classes) of the best places and of the whole image."""
        return torch.stack([best_places(self.places(places)), self.gist(gist)[:, 0]], dim=1)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classify(*self.features(pixels))


class Scout(nn.Module):
    """A network that scores how much each place of the overview is worth a look (N, H/4, W/4)."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        width, finer = EARLY_WIDTH, 8 // SCOUT_CELL
        self.trunk = nn.Sequential(*backbone_stages(pretrained)[:3])
        self.head = nn.Sequential(
            nn.Conv2d(width, width, 5, padding=2, groups=width),
            nn.Conv2d(width, width, 1),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            last := nn.Conv2d(width, finer**2, 1),
            nn.PixelShuffle(finer),
        )
        nn.init.constant_(last.bias, -5)  # type: ignore[arg-type]  # Few places hold anything.
        speed_up_convolutions(self)

    def forward(self, pixels: Tensor) -> Tensor:
        # The logarithm gives a dim object the edges of a bright one.
        logarithms = ((pixels + DARK).log() + 1.14) / 0.7
        return self.head(self.trunk(_as_rgb(logarithms)))[:, 0].float()


class Reader(nn.Module):
    """A network that gives a glimpse a logit for each class, and a last one for being empty."""

    def __init__(self, classes: int, side: int, pretrained: bool) -> None:
        super().__init__()
        self.side, self.trunk = side, nn.Sequential(*backbone_stages(pretrained)[:4])
        self.head = nn.Linear(TRUNK_WIDTH, classes + 1)
        nn.init.zeros_(self.head.weight)
        speed_up_convolutions(self)

    def forward(self, glimpses: Tensor) -> Tensor:
        """Average the logits of nested crops of each glimpse, since objects differ in size."""
        fovea = glimpses.shape[-1]
        rims = [int(fovea * (1 - share) / 2) for share in SCALES]
        crops = [
            self._prepared(glimpses[..., rim : fovea - rim, rim : fovea - rim]) for rim in rims
        ]
        return self._logits(torch.cat(crops)).unflatten(0, (len(crops), -1)).mean(dim=0)

    def _prepared(self, pixels: Tensor) -> Tensor:
        """Return a crop with its light and contrast evened out, at the size that is read."""
        logarithms = (pixels + DARK).log()
        centred = logarithms - logarithms.mean(dim=(2, 3), keepdim=True)
        scaled = centred / (centred.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 0.1)
        return functional.interpolate(scaled, self.side, mode="bilinear")

    def one_crop(self, pixels: Tensor) -> Tensor:
        """Return the logits of crops that are read whole, as they are in training."""
        return self._logits(self._prepared(pixels))

    def _logits(self, prepared: Tensor) -> Tensor:
        return self.head(self.trunk(_as_rgb(prepared)).mean(dim=(2, 3))).float()
