"""A vision transformer (Dosovitskiy et al., 2021) on 8 × 8 patches of the image.

timm's ViT cannot be used: it needs a token width that the number of heads divides, and the EVA
paper has a width of 512 with 6 heads.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.parts.cnn import standardized
from eva_agents.rivals.configs import WholeImageConfig

PATCHES = 8  # across and down


class Vit(nn.Module):
    def __init__(self, channels: int, side: int, config: WholeImageConfig) -> None:
        super().__init__()
        self.width, patch = config.width, math.ceil(side / PATCHES)
        self.missing = PATCHES * patch - side
        self.embedding = nn.Conv2d(channels, self.width, patch, stride=patch)
        self.places = nn.Parameter(0.2 * torch.randn(1, 1 + PATCHES**2, self.width))
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.depth)))
        self.norm = nn.LayerNorm(self.width)

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = functional.pad(standardized(pixels), (0, self.missing, 0, self.missing))
        tokens = self.embedding(pixels).flatten(2).mT
        tokens = functional.pad(tokens, (0, 0, 1, 0)) + self.places  # the first is the class token
        return self.norm(self.blocks(tokens)[:, 0])


class Block(nn.Module):
    def __init__(self, config: WholeImageConfig) -> None:
        super().__init__()
        width, inner = config.width, config.heads * config.head_width
        self.heads = config.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * inner, bias=False))
        self.merge = nn.Sequential(nn.Linear(inner, width), nn.Dropout(config.dropout))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, config.hidden),
            nn.GELU(),
            nn.Linear(config.hidden, width),
            nn.Dropout(config.dropout),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.project(tokens).unflatten(2, (3, self.heads, -1))
        # On a CPU, attention's backward pass can take ten times as long in bfloat16.
        with torch.autocast("cpu", enabled=False):
            query, key, value = projected.float().permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)
