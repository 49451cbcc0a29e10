"""From an observation to features: section 3.2 of the EVA paper (equation 3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts import kernels
from eva_agents.parts.backbone import Backbone
from eva_agents.parts.cnn import CompactCnn, PaperCnn, StridedCnn, standardized
from eva_agents.parts.defaults import WITHOUT_AIDS
from eva_agents.parts.interfaces import Encoder
from eva_agents.parts.modulation import Modulation
from eva_agents.parts.options import BACKBONES, EncoderOptions, GlimpseOptions
from eva_agents.parts.pooling import MaxPoolTo, pooled
from eva_agents.parts.search import SearchEncoder


def make_encoder(spec: Spec, config: EncoderOptions) -> Encoder:
    if not spec.has_target:
        return GlimpseEncoder(spec, config)
    read = {"features", "context", "head", "priority_side"}
    usual = vars(EncoderOptions(**WITHOUT_AIDS))
    if changed := [x for x in usual if x not in read and getattr(config, x) != usual[x]]:
        raise ValueError(
            f"Search has an encoder of its own, which would ignore {' and '.join(changed)}. "
            "Leave that out."
        )
    return SearchEncoder(spec, config.features, config.context)


class Patches(nn.Module):
    """A layer that stacks a glimpse's scales as a standardised tensor (N, C·scales, side, side)."""

    def __init__(self, spec: Spec, config: GlimpseOptions) -> None:
        super().__init__()
        self.side = min(config.patch_side or spec.fovea, spec.fovea)
        self.pixels = spec.channels * self.side**2  # of each scale

    def forward(self, observation: Tensors) -> Tensor:
        patches = every_scale(observation)
        if patches.shape[-1] != self.side:
            patches = pooled(patches, self.side, functional.adaptive_avg_pool2d)
        return standardized(patches)


def every_scale(observation: Tensors) -> Tensor:
    return torch.cat([observation[key] for key in ("fovea", "periphery") if key in observation], 1)


class GlimpseEncoder(Encoder):
    """An encoder with a CNN for the features, and linear layers for the periphery and location."""

    def __init__(self, spec: Spec, config: EncoderOptions) -> None:
        super().__init__()
        self.patches = Patches(spec, config)
        self.channels, pixels = spec.channels, self.patches.pixels
        self.kind, self.width = config.encoder if config.cnn else "linear", config.features
        self.features: nn.Module
        if self.kind == "compact":
            self.features = EveryScaleCnn(spec, config, self.patches.side)
        elif self.kind == "paper":
            self.features = PaperCnn(spec.channels, config.channels, config.whiten)
            self.width = self.features.width
        elif self.kind == "strided":
            cnn = StridedCnn(spec.channels, config.channels, config.strides)
            joint = _joint_layer(cnn.width * config.map_side**2, self.width)
            pooling = MaxPoolTo(config.map_side)
            self.features = nn.Sequential(cnn, pooling, nn.Flatten(), joint)
        elif self.kind == "linear":
            self.features = nn.Sequential(nn.Flatten(), nn.Linear(pixels, self.width), nn.ReLU())
        else:
            self.features = BackboneCnn(spec, config)
        self.modulation = (
            Modulation(self.width, config.modulation_units) if config.modulate else None
        )

        self.context_width = config.context
        what = config.context // 2 if spec.scales > 1 else 0
        self.periphery = nn.Linear(pixels * (spec.scales - 1), what) if what else None
        self.location = nn.Linear(2, config.context - what)

    def forward(self, observation: Tensors) -> tuple[Tensor, Tensor]:
        patches, location = self.patches(observation), observation["location"]
        fovea, periphery = patches[:, : self.channels], patches[:, self.channels :]
        context = self.location(location)
        if self.periphery is not None:
            context = torch.cat([self.periphery(periphery.flatten(1)), context], dim=1)
        if self.kind == "strided":
            features = self.features(observation.get("zoomed", observation["fovea"]))
        elif self.kind in BACKBONES:
            features = self.features(every_scale(observation))
        else:
            features = self.features(patches if self.kind == "compact" else fovea)
        if self.modulation is not None:
            features = self.modulation.scale(features, location)
        return features, context.relu()


class EveryScaleCnn(nn.Module):
    """The compact φ: a CNN for each scale, since their pixels do not line up, and a joint layer."""

    def __init__(self, spec: Spec, config: EncoderOptions, side: int) -> None:
        super().__init__()
        halved = tuple(count // 2 for count in config.channels)
        widths = [halved, *[config.channels] * (spec.scales - 1)]
        if spec.scales == 1:
            widths = [config.channels]
        cnns = [CompactCnn(spec.channels, side, each, config.map_side) for each in widths]
        self.cnns = nn.ModuleList(cnns)
        self.join = _joint_layer(sum(cnn.width for cnn in cnns), config.features)

    def forward(self, patches: Tensor) -> Tensor:
        scales = zip(self.cnns, patches.chunk(len(self.cnns), dim=1), strict=True)
        return self.join(torch.cat([cnn(patch) for cnn, patch in scales], dim=1))


class BackboneCnn(nn.Module):
    """The mobile φ: one backbone, on the fovea and on as many wider scales as the config says."""

    def __init__(self, spec: Spec, config: EncoderOptions) -> None:
        super().__init__()
        self.channels, self.scales = spec.channels, min(config.backbone_scales, spec.scales)
        self.side = max(config.backbone_side, spec.fovea)
        self.backbone = Backbone(config.encoder, spec.channels, config)
        self.join = _joint_layer(self.scales * self.backbone.width, config.features)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = pixels.unflatten(1, (-1, self.channels))[:, : self.scales].flatten(0, 1)
        if patches.shape[-1] != self.side:
            patches = functional.interpolate(patches, self.side, mode="bilinear")
        return self.join(self.backbone(patches).reshape(pixels.shape[0], -1))


def _joint_layer(inputs: int, outputs: int) -> nn.Sequential:
    normalized = nn.LayerNorm(outputs, elementwise_affine=False)
    return nn.Sequential(kernels.Linear(inputs, outputs), normalized, kernels.GELU())
