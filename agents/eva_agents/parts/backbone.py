"""ImageNet architectures from timm, with or without their pretrained weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from eva_agents.core.building import weights_will_be_loaded
from eva_agents.parts.convolutions import speed_up_convolutions
from eva_agents.parts.options import BACKBONES, BackboneOptions

RESNET_CHANNELS = (64, 128, 256, 512)


class Backbone(nn.Module):
    """Turns pixels (N, C, H, W) in [0, 1] into features (N, `width`), or into `maps`."""

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        name: str,
        channels: int,
        options: BackboneOptions,
        *,
        share: float = 1,
        fine: bool = False,
        **keywords: Any,
    ) -> None:
        """Build a backbone. `share` narrows a ResNet, and `fine` halves the stride.

        Other keywords go to timm.
        """
        super().__init__()
        self.pretrained, self.frozen = options.pretrained, options.frozen
        if share != 1:
            keywords["channels"] = tuple(max(1, round(share * n)) for n in RESNET_CHANNELS)
        fetch = self.pretrained and not weights_will_be_loaded.get()
        self.net = _create(BACKBONES[name], fetch, in_chans=channels, num_classes=0, **keywords)
        speed_up_convolutions(self.net)
        if fine and name == "resnet18":
            self.net.maxpool = nn.Identity()
        elif fine:
            self.net.conv_stem.stride = (1, 1)
        self.width, self.map_width = self.net.head_hidden_size, self.net.num_features
        for buffer, key in (("mean", "mean"), ("spread", "std")):
            values = torch.tensor(self.net.pretrained_cfg[key])
            values = values if channels == 3 else values.mean()
            self.register_buffer(buffer, values.view(-1, 1, 1), persistent=False)
        self.requires_grad_(not self.frozen).train()

    def train(self, mode: bool = True) -> "Backbone":
        return super().train(mode and not self.frozen)

    def maps(self, pixels: Tensor) -> Tensor:
        """Return the feature maps (N, map_width, h, w)."""
        return self.net.forward_features(self._prepared(pixels))

    def last_maps(self, pixels: Tensor, count: int) -> list[Tensor]:
        """Return the maps of the last `count` stages, each at half the previous resolution."""
        return self.net.forward_intermediates(
            self._prepared(pixels), indices=count, intermediates_only=True
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.net.forward_head(self.maps(pixels))

    def _prepared(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.spread).contiguous(memory_format=torch.channels_last)


def _create(name: str, fetch: bool, **keywords: Any) -> Any:
    import timm  # which takes seconds

    scratch = " An agent can also train from scratch: eva-gym train ... --no-pretrained --no-frozen"
    with fetching(f"timm/{name}", scratch):
        return timm.create_model(name, pretrained=fetch, **keywords)


@contextmanager
def fetching(repository: str, way_out: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConnectionError(
            f"Could not get the weights of {repository} from the Hugging Face Hub ({error}).\n"
            "Connect once, or copy its folder into $HF_HOME/hub from a machine that has it."
            + way_out
        ) from error
