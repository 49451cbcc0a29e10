"""Baselines that take no glimpses: one network reads the whole image."""

from typing import Any, ClassVar

from torch import nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.backbone import Backbone
from eva_agents.parts.locator import staying
from eva_agents.rivals.configs import WholeImageConfig
from eva_agents.rivals.vit import Vit


class WholeImage(Agent):
    """An agent that reads only the overview, in episodes of one step."""

    config_type = WholeImageConfig
    default_sensing: ClassVar[dict[str, Any]] = {"overview": "full", "glimpses": 1}

    def __init__(self, spec: Spec, config: WholeImageConfig | None = None) -> None:
        config = config or WholeImageConfig()
        super().__init__(spec, config)
        _ = spec.needed_overview_shape  # This refuses an environment without an overview.
        self.encoder = (
            Vit(spec.channels, spec.needed_overview, config)
            if config.encoder == "vit"
            else Backbone(
                config.encoder, spec.channels, config, share=config.share, fine=config.fine
            )
        )
        self.classifier = nn.Linear(self.encoder.width, len(spec.classes))

    def initial_state(self, observation: Tensors) -> Tensors:
        return {"logits": self.classifier(self.encoder(observation["overview"]))}

    def step(self, observation: Tensors, state: Tensors) -> Step:
        return staying(state["logits"], observation["location"], state)
