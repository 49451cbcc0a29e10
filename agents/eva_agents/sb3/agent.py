"""A Stable-Baselines3 policy with its wrappers inside, so that it runs on the plain environment."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.fixations_only import Answering, frozen_classifier
from eva_agents.sb3.algorithms import policy_of
from eva_agents.sb3.canvas import Canvas
from eva_agents.sb3.configs import Sb3Config
from eva_gym.basics.arrays import each, to_numpy
from eva_gym.envs.observations import observation_space
from eva_gym.wrappers.discrete import Grid
from eva_gym.wrappers.transform import Memory, Transform, observed


class Sb3Agent(Agent):
    """`policy` is Stable-Baselines3's module, and `transforms` adapt the environment to it."""

    config_type = Sb3Config
    config: Sb3Config

    def __init__(self, spec: Spec, config: Sb3Config) -> None:
        super().__init__(spec, config)
        observations = observation_space(spec.observation_shapes)
        self.transforms = [Transform(observations, spec.action_layout.space())]
        if config.classifier:
            self.classifier, self.config = frozen_classifier(spec, config)
            self._add(Answering, self.classifier)
        elif config.canvas and not spec.canvas:
            self._add(Canvas, spec, config.canvas)
        if config.grid:
            # In search, a target may lie at the very edge.
            reach = (1, 1) if spec.has_target else spec.retina.reach(spec.image_size)
            self._add(Grid, config.grid, config.answers, spec, reach)
        top = self.transforms[-1]
        kind, keywords = policy_of(config, top.observation_space, spec.glimpses)
        self.policy = kind(top.observation_space, top.action_space, lambda _: 0, **keywords)

    @property
    def reads(self) -> tuple[str, ...]:
        """The optional observation entries that the agent or its classifier may read."""
        return ("canvas", "overview") if self.config.classifier else ("canvas",)

    def trace(self, state: Any) -> Tensors:
        return {}

    def _add(self, kind: type[Transform], *arguments: Any) -> None:
        top = self.transforms[-1]
        self.transforms.append(kind(top.observation_space, top.action_space, *arguments))

    def _act(
        self, batch: Tensors, state: Any, episode_start: Any, deterministic: bool
    ) -> tuple[Tensor, Any]:
        first = np.broadcast_to(state is None or np.array(episode_start, bool), len(batch["time"]))
        recurrent, before = state or (None, [Memory()] * len(self.transforms))
        seen, memories = each(to_numpy, batch), []
        for transform, memory in zip(self.transforms, before, strict=True):
            seen, kept = observed(transform, seen, memory, first)
            memories.append(kept)
        actions, recurrent = self.policy.predict(seen, recurrent, first, deterministic)
        for transform, memory in zip(self.transforms[::-1], memories[::-1], strict=True):
            actions = transform.act(actions, memory)
        return torch.tensor(actions, device=self.device), (recurrent, memories)
