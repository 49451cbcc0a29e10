"""Two frozen, pretrained networks: DINOv2 says where to look, and a ResNet says what is there."""

import re
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from eva_agents.core.episodes import Tensors
from eva_agents.parts.backbone import fetching
from eva_agents.parts.options import BACKBONES

DINO, DINO_ARCHITECTURE = "facebook/dinov2-small", "vit_small_patch14_dinov2"
PATCH, HEADS = 14, 6
# Patterns that rename the published weights to timm's names.
RENAMED = {
    r"embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"embeddings\.position_embeddings": "pos_embed",
    r"embeddings\.": "",
    r"encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"attention\.attention": "attn",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    "layernorm": "norm",
}


class Backbones(nn.Module):
    """The two networks. They always load their published weights, so runs do not store them."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.dino, self.resnet = published(side)
        self.requires_grad_(False).eval()
        self.register_load_state_dict_post_hook(_forgive_absence)

    def train(self, mode: bool = True) -> "Backbones":
        return super().train(False)

    def state_dict(self, *_: Any, destination: Any = None, **__: Any) -> Any:
        return {} if destination is None else destination

    def attention(self, pixels: Tensor) -> Tensor:
        """Return the last layer's class-token attention logits, (N, HEADS, cells, cells)."""
        (*blocks, last), cells = self.dino.blocks, pixels.shape[-1] // PATCH
        tokens = self.dino._pos_embed(self.dino.patch_embed(_standardized(pixels)))
        for block in blocks:
            tokens = block(tokens)
        queries, keys, _ = last.attn.qkv(last.norm1(tokens)).unflatten(2, (3, HEADS, -1)).unbind(2)
        logits = (queries[:, :1] * keys[:, 1:]).sum(dim=3) * last.attn.scale
        return logits.float().mT.unflatten(2, (cells, cells))

    def class_maps(self, pixels: Tensor) -> Tensor:
        """Return class maps (N, h, w, 1000), whose spatial mean is the ResNet's logits."""
        maps = self.resnet.forward_features(_standardized(pixels))
        return self.resnet.fc(maps.permute(0, 2, 3, 1)).float()

    def logits(self, pixels: Tensor) -> Tensor:
        return self.resnet(_standardized(pixels)).float()


def published(side: int) -> tuple[Any, Any]:
    with fetching(DINO):
        overlay = {"state_dict": _renamed(load_file(hf_hub_download(DINO, "model.safetensors")))}
    how: dict[str, Any] = {"pretrained": True, "pretrained_cfg_overlay": overlay, "img_size": side}
    with fetching(f"timm/{BACKBONES['resnet18']}"):
        resnet = timm.create_model(BACKBONES["resnet18"], pretrained=True)
    return timm.create_model(DINO_ARCHITECTURE, **how), resnet


def _renamed(stored: Tensors) -> Tensors:
    weights = {}
    for name, weight in stored.items():
        for old, new in RENAMED.items():
            name = re.sub(old, new, name)
        weights[name] = weight
    for name in [name for name in weights if ".query." in name]:
        parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = torch.cat(parts)
    return weights


def _standardized(pixels: Tensor) -> Tensor:
    mean, spread = pixels.new_tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])[..., None, None]
    return ((pixels - mean) / spread).contiguous(memory_format=torch.channels_last)


def _forgive_absence(_: nn.Module, keys: Any) -> None:
    keys.missing_keys[:] = [key for key in keys.missing_keys if "backbones." not in key]
