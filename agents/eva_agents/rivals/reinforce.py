"""A REINFORCE policy for the fixations-only protocol, with Stable-Baselines3's inputs."""

import torch
from torch import nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.fixations_only import frozen_classifier
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.rivals.configs import ReinforceConfig

OWN = "policy_"  # the prefix that separates the policy's state entries from the classifier's


class Reinforce(Agent):
    config_type = ReinforceConfig
    config: ReinforceConfig

    def __init__(self, spec: Spec, config: ReinforceConfig) -> None:
        classifier, config = frozen_classifier(spec, config)
        super().__init__(spec, config)
        self.classifier = classifier
        self.body = nn.Sequential(nn.Linear(classifier.width, config.hidden), nn.ReLU())
        self.locator = make_locator(config.hidden, config.hidden, config.priority_side, spec)
        self.baseline = Baseline(classifier.width, config.hidden)

    def initial_state(self, observation: Tensors) -> Tensors:
        own = _as_own(self.locator.initial_state(observation))
        return self.classifier.agent.initial_state(observation) | own

    def step(self, observation: Tensors, state: Tensors) -> Step:
        answer, told = self.classifier(observation, _theirs(state))
        sigma = torch.full_like(told[:, 0], self.config.sigma)
        own = {key.removeprefix(OWN): x for key, x in state.items() if key.startswith(OWN)}
        fixation, own = self.locator(self.body(told), sigma, observation["location"], own)
        new = answer.state | _as_own(own)
        return Step(answer.logits, fixation, self.baseline(told), new, stop=answer.stop)

    def trace(self, state: Tensors) -> Tensors:
        return self.classifier.agent.trace(_theirs(state))


def _theirs(state: Tensors) -> Tensors:
    return {key: value for key, value in state.items() if not key.startswith(OWN)}


def _as_own(state: Tensors) -> Tensors:
    return {OWN + key: value for key, value in state.items()}
