"""An agent as a policy on NumPy observations: one step at a time, or a whole episode at once."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.playing import Choice, Seen, play
from eva_gym.evaluation.playing import Look

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent


class State(dict[str, Tensor]):
    """An agent's state after a step, with its distribution over the next fixation."""

    def __init__(self, entries: Any = (), fixation: Distribution | None = None) -> None:
        super().__init__(entries)
        self.fixation = fixation


def own_choice(agent: "Agent", greedy: bool, step: Step, observation: Tensors) -> Choice:
    """Choose the agent's next fixations by its policy, or by the control that replaces it."""
    is_control = agent.fixations != "learned"
    fixations = step.choose(greedy=greedy or is_control)
    stopping = step.stopping(greedy) if agent.spec.stop else None
    if is_control:
        fixations = agent.control(agent.fixations, observation, agent.spec.glimpses)
    return Choice(fixations, stopping)


def act(
    agent: "Agent", batch: Tensors, state: Any, episode_start: Any, greedy: bool
) -> tuple[Tensor, State]:
    """Take one step. The rows in which an episode starts get a fresh state."""
    if state is None or np.any(episode_start):
        state = _restarted(agent, batch, state, episode_start)
    step = agent.step(batch, state)
    fixations, stopping = own_choice(agent, greedy, step, batch)
    actions = agent.as_actions(fixations, step.logits, batch["location"], stopping)
    return actions, State(step.state, step.fixation)


def play_episode(agent: "Agent", observation: Mapping[str, Any], look: Look, greedy: bool) -> None:
    """Play a batch of episodes for `evaluate`, and spend no time on those that have ended.

    The agent may keep or change the observations' arrays.
    """
    single, device = np.ndim(observation["location"]) == 1, agent.device
    first = as_batch(agent, observation, single, copy=False)
    _warn_unless_first(agent, observation["time"])
    rows = np.arange(len(first["time"]))  # the episodes that are still running
    actions = np.zeros((len(rows), agent.spec.action_layout.width), np.float32)

    def look_again(step: Step, taken: Tensor) -> Seen | None:
        nonlocal rows
        actions[rows] = taken.cpu().numpy()
        randomness.close()
        later, running = look((actions[0] if single else actions).copy(), step.state)
        if later is None:
            return None
        randomness.enter_context(agent.next_randomness())
        going_on = None
        if np.count_nonzero(running) < len(rows):
            kept = np.flatnonzero(running[rows])
            rows, going_on = rows[kept], torch.as_tensor(kept, device=device)
        if len(rows) < len(actions):
            later = {key: value[rows] for key, value in later.items()}
        return Seen(as_tensors(later, single, copy=False, device=device), going_on)

    # Each step is seeded as a call of `predict` would be, so both give the same samples.
    with ExitStack() as randomness:
        randomness.enter_context(agent.next_randomness())
        play(agent, first, partial(own_choice, agent, greedy), look_again)


def as_batch(
    agent: "Agent", observation: Mapping[str, Any], single: bool, copy: bool = True
) -> Tensors:
    """Return the observation as tensors on the agent's device, without any label."""
    spec = agent.spec
    shapes = spec.observation_shapes
    given = {key: np.shape(value)[0 if single else 1 :] for key, value in observation.items()}
    if any(given.get(key) != shape for key, shape in shapes.items()):
        raise ValueError(
            f"This agent takes observations of shapes {shapes}, not {given}. It needs images "
            f"with {spec.channels} channels, in an environment made with {agent.sensing}."
        )
    return as_tensors(observation, single, copy, agent.device)


def as_tensors(
    observation: Mapping[str, Any], single: bool, copy: bool, device: torch.device
) -> Tensors:
    arrays = {
        k: np.array(v, np.float32, copy=copy or None)
        for k, v in observation.items()
        if k != "label"
    }
    return {k: torch.from_numpy(v[None] if single else v).to(device) for k, v in arrays.items()}


def _restarted(agent: "Agent", batch: Tensors, state: Any, episode_start: Any) -> Tensors:
    time = batch["time"]
    starts = torch.tensor(np.array(state is None or episode_start, bool), device=time.device)
    starts = starts.expand(len(time))
    _warn_unless_first(agent, time[starts].cpu().numpy())
    fresh = agent.initial_state(batch)
    if state is None or starts.all():
        return fresh
    if grown := [key for key, value in fresh.items() if value.shape != state[key].shape]:
        raise ValueError(
            f"This agent's state changes its shape ({grown[0]}), so the episodes of a batch "
            "must start together. Reset them all at once, or call predict for each alone."
        )
    return {
        key: torch.where(starts.view(-1, *[1] * (value.ndim - 1)), value, state[key])
        for key, value in fresh.items()
    }


def _warn_unless_first(agent: "Agent", time: np.ndarray) -> None:
    if np.any(abs(time * agent.spec.glimpses - 1) > 1e-5):
        warnings.warn(
            f"This agent was trained on {agent.spec.glimpses} glimpses. Either the environment "
            "has another number of glimpses, or predict was not given the state that it returned.",
            stacklevel=2,
        )
