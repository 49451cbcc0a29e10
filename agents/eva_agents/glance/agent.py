"""eva-glance, and `downscaled`, its rival that answers from the overview alone."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.glance.config import DownscaledConfig, GlanceConfig
from eva_agents.glance.locator import NEVER, PeakLocator
from eva_agents.glance.networks import FirstAnswer, Reader
from eva_agents.glance.shrink import Shrink
from eva_agents.glance.sizes import shrunk_to
from eva_agents.parts.locator import staying

SIGMA = 0.015  # the spread of a sampled fixation, where the picture is 2 wide


class Mix(torch.nn.Module):
    """A weighted sum of logits (N, terms, classes), with a bias for each class."""

    weights: Tensor
    bias: Tensor

    def __init__(self, terms: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.eye(terms)[0].clone())
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, terms: Tensor) -> Tensor:
        return self.weights @ terms + self.bias


class Downscaled(Agent):
    """An agent that answers from the overview alone."""

    config_type: ClassVar[type] = DownscaledConfig
    default_sensing: ClassVar[dict[str, Any]] = {"scales": 1, "glimpses": 1}
    reads: ClassVar[tuple[str, ...]] = ("overview",)
    takes_any_size = True

    def __init__(self, spec: Spec, config: DownscaledConfig | None = None) -> None:
        config = config or self.config_type()
        super().__init__(spec, config)
        _ = spec.needed_overview_shape  # This raises an error if there is no overview.
        if spec.image_size is None or spec.channels not in (1, 3) or not spec.classes:
            raise ValueError("This agent classifies grey or RGB pictures of one size.")
        self.first_answer = FirstAnswer(len(spec.classes), config.pretrained)
        self.glance = Mix(2, len(spec.classes))

    def small(self, overview: Tensor) -> Tensor:
        """Return the overview as the first answer reads it."""
        return overview

    def initial_state(self, observation: Tensors) -> Tensors:
        answers = self.first_answer(self.small(observation["overview"]))
        return {"answers": answers, "glance": self.glance(answers)}

    def step(self, observation: Tensors, state: Tensors) -> Step:
        return staying(state["glance"], observation["location"], state)

    def trace(self, state: Tensors) -> Tensors:
        return {"glance": state["glance"]}


class EvaGlance(Downscaled):
    """An agent whose overview gives a first answer and a map, and whose glimpses add evidence.

    A glimpse's evidence for a class is the reader's logit for that class minus its logit for an
    empty glimpse. The answer is a weighted sum of the first answer and each class's strongest
    evidence so far.
    """

    config_type = GlanceConfig
    config: GlanceConfig
    default_sensing: ClassVar[dict[str, Any]] = {"scales": 1, "start": "center"}
    reads = ("overview", "boxes")
    traces_evidence = True
    nothing: Tensor  # the reader's output for an empty glimpse: the background class, or the last

    def __init__(self, spec: Spec, config: GlanceConfig | None = None) -> None:
        super().__init__(spec, config)
        config, classes = self.config, len(spec.classes)
        self.locator = PeakLocator(spec, config.pretrained)
        self.reader = Reader(classes, config.reader_side, config.pretrained)
        self.mix = Mix(3, classes)
        self.register_buffer("nothing", torch.tensor([classes]))
        shape = spec.needed_overview_shape
        self.shrink = Shrink(shape, shrunk_to(shape, config.answer_pixels))

    def small(self, overview: Tensor) -> Tensor:
        return self.shrink(overview)

    def read(self, glimpses: Tensor) -> tuple[Tensor, Tensor]:
        """Return each glimpse's evidence, and its log-probabilities, both (N, classes)."""
        logits = self.reader(glimpses).log_softmax(dim=1)
        return logits[:, :-1] - logits.index_select(1, self.nothing), logits[:, :-1]

    def initial_state(self, observation: Tensors) -> Tensors:
        state = super().initial_state(observation) | self.locator.initial_state(observation)
        none = torch.full_like(state["glance"], -NEVER)
        return state | {"strongest": none, "evidence": none}

    def step(self, observation: Tensors, state: Tensors) -> Step:
        evidence, log_probabilities = self.read(observation["fovea"])
        strongest = torch.maximum(state["strongest"], evidence)
        logits = self.mix(torch.cat([state["answers"], strongest[:, None]], dim=1))
        sigma = torch.full_like(logits[:, 0], SIGMA)
        fixation, new = self.locator(logits, sigma, observation["location"], state)
        new |= {"strongest": strongest, "evidence": log_probabilities}
        return Step(logits, fixation, torch.zeros_like(sigma), state | new)

    def trace(self, state: Tensors) -> Tensors:
        """Return the overview's logits, and the last glimpse's log-probabilities."""
        return {name: state[name] for name in ("glance", "evidence")}
