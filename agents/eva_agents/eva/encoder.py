"""Section 3.2: the glimpse representation (equation 3)."""

import torch
from torch import Tensor, nn

from eva_agents.agent import Spec, Tensors
from eva_agents.eva.config import EvaConfig
from eva_agents.parts.cnn import CompactCnn, PaperCnn, standardized
from eva_agents.parts.locator import mlp


class GlimpseEncoder(nn.Module):
    """Returns φ, the features (N, `self.width`), and ψ, the context (N, `config.context`)."""

    def __init__(self, spec: Spec, config: EvaConfig) -> None:
        super().__init__()
        pixels = spec.channels * spec.fovea**2
        self.width = config.features
        self.reads_periphery = config.cnn and config.encoder == "compact"
        self.features: nn.Module
        if not config.cnn:
            self.features = nn.Sequential(nn.Flatten(), nn.Linear(pixels, self.width), nn.ReLU())
        elif config.encoder == "paper":
            self.features = PaperCnn(spec.channels, config.channels)
            self.width = self.features.width
        else:
            self.features = EveryScaleCnn(spec, config)
        self.modulation = mlp(2, 16, self.width) if config.modulate else None

        what = config.context // 2 if spec.scales > 1 else 0
        self.periphery = nn.Linear(pixels * (spec.scales - 1), what) if what else None
        self.location = nn.Linear(2, config.context - what)

    def forward(self, observation: Tensors) -> tuple[Tensor, Tensor]:
        patches, location = standardized(observation["fovea"]), observation["location"]
        context = self.location(location)
        if self.periphery is not None:
            periphery = standardized(observation["periphery"])
            context = torch.cat([self.periphery(periphery.flatten(1)), context], dim=1)
            if self.reads_periphery:
                patches = torch.cat([patches, periphery], dim=1)
        features = self.features(patches)
        if self.modulation is not None:
            features = features * (1 + self.modulation(location))
        return features, context.relu()


class EveryScaleCnn(nn.Module):
    """The compact φ: a CNN for each scale, since their pixels do not line up, and a joint layer."""

    def __init__(self, spec: Spec, config: EvaConfig) -> None:
        super().__init__()
        halved = tuple(count // 2 for count in config.channels)
        widths = [halved, *[config.channels] * (spec.scales - 1)]
        if spec.scales == 1:
            widths = [config.channels]
        cnns = [CompactCnn(spec.channels, spec.fovea, each, config.map_side) for each in widths]
        self.cnns = nn.ModuleList(cnns)
        self.join = nn.Sequential(
            nn.Linear(sum(cnn.width for cnn in cnns), config.features),
            nn.LayerNorm(config.features, elementwise_affine=False),
            nn.GELU(),
        )

    def forward(self, patches: Tensor) -> Tensor:
        scales = zip(self.cnns, patches.chunk(len(self.cnns), dim=1), strict=True)
        return self.join(torch.cat([cnn(patch) for cnn, patch in scales], dim=1))
