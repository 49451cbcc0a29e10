"""EVA's loop around pretrained backbones. Its memory is a belief over ImageNet's classes.

It has no LSTMs, because they would need training images of every class. None of its own weights is
specific to a class, so it can be trained with labels of only a few classes.
"""

from collections import Counter
from typing import Any, ClassVar

import torch
from timm.data import ImageNetInfo
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.eva.gate import instant_gate
from eva_agents.eva.variance import control_variance, first_variance, self_error
from eva_agents.photo.backbones import PATCH, Backbones
from eva_agents.photo.config import PhotoConfig
from eva_agents.photo.locator import AttentionMap

OVERVIEW_WEIGHT = 8.0  # Before training, the overview counts as much as this many glimpses.


def imagenet_classes() -> dict[str, str]:
    """Map WordNet ids to names, in the order of the logits. Duplicate names get their id added."""
    info = ImageNetInfo()
    names = {id_: info.label_name_to_description(id_).split(",")[0] for id_ in info.label_names()}
    counts = Counter(names.values())
    return {id_: name if counts[name] == 1 else f"{name} ({id_})" for id_, name in names.items()}


class EvaPhoto(Agent):
    config_type = PhotoConfig
    config: PhotoConfig
    default_sensing: ClassVar[dict[str, Any]] = {
        **{"image_size": 448, "fit": "pad", "classes": imagenet_classes()},
        **{"overview": 224, "fovea": 112, "scales": 1, "glimpses": 10, "start": "center"},
    }

    def __init__(self, spec: Spec, config: PhotoConfig | None = None) -> None:
        config = config or PhotoConfig()
        super().__init__(spec, config)
        if list(spec.classes) != list(self.default_sensing["classes"].values()):
            raise ValueError("eva-photo answers with ImageNet's classes. Use EvaImageFolder-v0.")
        if spec.needed_overview % PATCH:
            raise ValueError(f"DINOv2 needs an overview whose side is a multiple of {PATCH}.")
        self.preparation = self.preparation.changed(fit="pad")
        self.backbones, self.locator = Backbones(spec.needed_overview), AttentionMap(config)
        self.log_overview_weight = nn.Parameter(torch.tensor(OVERVIEW_WEIGHT).log())
        self.log_gain = nn.Parameter(torch.zeros(()))
        # The gate's inputs are the belief's confidence, the glimpse's confidence, and their
        # agreement. Before training, it closes when the belief is confident (top-down) and the
        # glimpse is not (bottom-up).
        self.gate_weights = nn.Parameter(torch.tensor([[1.0, 0, 0], [0, -1, 0]]))
        self.gate_biases = nn.Parameter(torch.tensor([0.0, 1]))

    def initial_state(self, observation: Tensors) -> Tensors:
        overview, zero = observation["overview"], torch.zeros_like(observation["time"][:, 0])
        attention = self.backbones.attention(overview)
        class_maps = self.backbones.class_maps(overview)
        logits, weight = class_maps.mean(dim=(1, 2)), zero + self.log_overview_weight.exp()
        likeliest = class_maps.take_along_dim(logits.argmax(dim=1).view(-1, 1, 1, 1), dim=3)
        if self.spec.contrast < 1:  # Low contrast turns the black margins grey, so undo that.
            overview = overview - overview.amin(dim=(1, 2, 3), keepdim=True)
        maps = {"overview": overview, "attention": attention, "class_map": likeliest[..., 0]}
        return {
            **self.locator.initial_state(maps),
            **{"evidence": weight[:, None] * logits, "weight": weight, "gate": zero},
            **first_variance(zero, self.config),
            "probabilities": logits.softmax(dim=1),
        }

    def step(self, observation: Tensors, state: Tensors) -> Step:
        seen, sigma = self.backbones.logits(observation["fovea"]), state["next_sigma"]
        gate = self._gate(seen.softmax(dim=1), state) if self.config.gate else state["gate"]
        evidence = state["evidence"] + (1 - gate)[:, None] * seen
        weight = state["weight"] + 1 - gate
        logits = self.log_gain.exp() * evidence / weight[:, None]
        probabilities = logits.detach().softmax(dim=1)
        new = {"evidence": evidence, "weight": weight, "probabilities": probabilities}
        new |= {"gate": gate, "sigma": sigma}
        if self.config.variance_control:
            error = self_error(probabilities, state["probabilities"])
            new |= control_variance(error, state, self.config)
        fixation, visits = self.locator(probabilities, sigma, observation["location"], state)
        return Step(logits, fixation, torch.zeros_like(sigma), state | new | visits)

    def trace(self, state: Tensors) -> Tensors:
        return {name: state[name] for name in ("sigma", "gate")}

    def _gate(self, seen: Tensor, state: Tensors) -> Tensor:
        """Return the gate β_t (N,), which is the fraction of the glimpse that is kept out."""
        believed = state["probabilities"]
        cues = believed.amax(dim=1), seen.amax(dim=1), (believed * seen).sqrt().sum(dim=1)
        drives = (torch.stack(cues, dim=1)[:, None] * self.gate_weights).sum(dim=2)
        top_down, bottom_up = (drives + self.gate_biases).relu().unbind(1)
        return instant_gate(top_down, bottom_up, state["next_sigma"])
