"""The fixations-only protocol: a frozen classifier answers, and a policy only moves the eye."""

import copy
import json
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.building import weights_will_be_loaded
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.options import ClassifierOptions
from eva_agents.runs.loading import load, read_config, rebuild
from eva_agents.runs.storage import checksum
from eva_gym.envs.actions import ActionLayout
from eva_gym.wrappers.transform import Memory, Transform, spaces_of, wrap

Options = TypeVar("Options", bound=ClassifierOptions)


def FixationsOnly(env: Any, classifier: Agent) -> Any:
    """Wrap a single or vector environment so that its action is the next fixation alone.

    A frozen copy of `classifier` reads the glimpses and gives the answer. The observation is one
    float32 vector. It holds what the classifier's `trace` reports, its class probabilities, the
    highest of them, the location, and the glimpse's number as a one-hot vector.
    """
    _check_fits(classifier, Spec.of(env))
    return wrap(env, Answering(*spaces_of(env), Frozen(copy.deepcopy(classifier))))


class Frozen(nn.Module):
    def __init__(self, classifier: Agent) -> None:
        super().__init__()
        self.agent = classifier.requires_grad_(False).eval()
        self.width = self(classifier.blank_observation(1), None)[1].shape[1]

    def train(self, mode: bool = True) -> "Frozen":
        return super().train(False)

    @torch.no_grad()
    def forward(self, observation: Tensors, state: Tensors | None) -> tuple[Step, Tensor]:
        """Return the classifier's step, and the policy's observation (N, width)."""
        step = self.agent.step(observation, state or self.agent.initial_state(observation))
        beliefs, glimpses = step.logits.float().softmax(dim=1), self.agent.spec.glimpses
        numbers = 1 + torch.arange(glimpses, device=self.agent.device)
        now = (observation["time"] * glimpses).round() == numbers
        told = [*self.agent.trace(step.state).values(), beliefs, beliefs.amax(dim=1)]
        told += [observation["location"], now]
        return step, torch.cat([each.reshape(len(each), -1).float() for each in told], dim=1)


class Answering(Transform):
    def __init__(self, observation_space: Any, action_space: Any, classifier: Frozen) -> None:
        self._layout = layout = classifier.agent.spec.action_layout
        if not isinstance(action_space, spaces.Box) or action_space.shape != (layout.width,):
            raise ValueError("Put FixationsOnly directly around the environment, and only once.")
        self._own = ActionLayout(0, layout.stop)
        super().__init__(spaces.Box(-np.inf, np.inf, (classifier.width,)), self._own.space())
        self._classifier = classifier

    def observe(self, observations: Any, memory: Memory) -> np.ndarray:
        device = self._classifier.agent.device
        batch = {key: torch.tensor(value, device=device) for key, value in observations.items()}
        step, told = self._classifier(batch, memory.get("state"))
        memory["state"], memory["scores"] = step.state, step.logits.softmax(dim=1).cpu().numpy()
        return told.cpu().numpy()

    def act(self, actions: np.ndarray, memory: Memory) -> np.ndarray:
        actions, own = actions.astype(np.float32), self._own
        return self._layout.join(own.move(actions), memory["scores"], own.stopping(actions))


def frozen_classifier(spec: Spec, config: Options) -> tuple[Frozen, Options]:
    """Return the classifier that a config names, and the config with its record filled in."""
    if weights_will_be_loaded.get():
        record = json.loads(config.classifier_record)
        classifier = rebuild(record["kind"], record["agent"], spec)
        classifier.phase = record.get("phase")
        return Frozen(classifier), config
    if config.classifier is None:
        raise ValueError(
            "This agent only moves the eye, so it needs a trained classifier. Pass --classifier "
            "RUN. To train one, run: eva-gym train eva --fixations random"
        )
    classifier, saved = load(config.classifier), read_config(config.classifier)
    _check_fits(classifier, spec)
    record = {key: saved[key] for key in ("kind", "agent")}
    record |= {"phase": classifier.phase} if classifier.phase else {}
    record["checksum"] = checksum(classifier.state_dict())
    return Frozen(classifier), replace(config, classifier_record=json.dumps(record))


def _check_fits(classifier: Agent, spec: Spec) -> None:
    theirs = vars(classifier.spec)
    if differing := [name for name, value in vars(spec).items() if theirs[name] != value]:
        raise ValueError(
            f"The classifier and the environment differ in {', '.join(differing)}. Use the "
            f"environment that it was trained on, with {classifier.sensing}."
        )
