"""One batch of training episodes, played through `reset` and `step` of the vector environment."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.utils._pytree import tree_flatten

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.playing import Seen, play
from eva_agents.training.steering import Steering
from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.classification import has_own_pay
from eva_gym.envs.core import core_of


def play_batch(
    agent: Agent, envs: VectorEnv, glimpses: int, fixations: str, samples_stops: bool = False
) -> Episodes:
    """Play one batch for training. The environment may hold arrays or tensors.

    `fixations` is that of a stage, or a control. The agent stops only if it `teaches_stop`,
    or with `samples_stops`.
    """
    core, device = core_of(envs), agent.device
    with _full_precision(device):
        arrays, info = envs.reset(
            options={"glimpses": glimpses, "reveal_label": True, "hold": True}
        )
    labels = torch.as_tensor(info["label"], device=device)
    boxes = _tensors({"boxes": info["boxes"]}, device)["boxes"] if "boxes" in info else None
    revealed = {"label": labels} if agent.reads_labels else {}
    observations = [_tensors(arrays, device) | revealed]
    steering = Steering(agent, observations[0], boxes, glimpses, fixations, samples_stops)
    lands_as_told = core.config.moves == "absolute" and not core.config.saccade_noise
    encoded = []
    if steering.path and lands_as_told and envs is envs.unwrapped and encodes_apart(agent):
        encoded = _encode_ahead(agent, envs, observations[0], steering.path)
    steps, actions, outcomes = list[Step](), list[Tensor](), list[list[Tensor]]()

    def look(step: Step, taken: Tensor) -> Seen | None:
        steps.append(step)
        # A diverged agent is stopped by its loss, with a better message than the environment's.
        actions.append(taken.nan_to_num())
        with _full_precision(device):
            given = to_numpy(actions[-1]) if core.device is None else actions[-1]
            arrays, *outcome, _ = envs.step(given)
            outcome.append(core.episode.right)
        outcomes.append([torch.as_tensor(each, device=device).clone() for each in outcome])
        if len(steps) == glimpses:
            return None
        observations.append(_tensors(arrays, device) | revealed)
        return Seen(observations[-1])

    play(agent, observations[0], steering.choose, look, encoded)
    rewards, terminated, truncated, right = map(torch.stack, zip(*outcomes, strict=True))
    ended = (terminated | truncated).long()
    active = ended.cumsum(dim=0) == ended
    paid, is_changed = (
        rewards.float() * active,
        has_own_pay(core.task) or core.config.reward != "final",
    )
    if envs is not envs.unwrapped:
        costs = core.config.glimpse_cost * (active.sum(dim=0) - 1)
        is_changed |= not torch.allclose(
            paid.sum(dim=0), right[-1].float() * active[-1] - costs, atol=1e-5
        )
    return Episodes(
        observations,
        steps,
        torch.stack(actions),
        torch.stack(steering.log_probs) if steering.log_probs else None,
        paid,
        active,
        labels,
        boxes,
        core.config.glimpse_cost,
        right,
        torch.stack(steering.stop_log_probs) if steering.stop_log_probs else None,
        agent.teaches_stop,
        is_changed,
    )


def _full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Turn autocast off for the environment, where it would change what the agent sees."""
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    return torch.autocast(device.type, enabled=False)


def _tensors(arrays: dict[str, Any], device: torch.device) -> Tensors:
    return {
        key: torch.as_tensor(x, dtype=torch.float32, device=device) for key, x in arrays.items()
    }


def encodes_apart(agent: Agent) -> bool:
    """Return whether the agent uses the default `step`, which calls `encode` and `update`."""
    return getattr(agent.step, "__func__", None) is Agent.step


def _encode_ahead(agent: Agent, envs: Any, first: Tensors, path: list[Tensor]) -> list[Any]:
    """Return the features of every step from one call of the encoder, which is far quicker."""
    places = torch.stack(path, dim=1)
    with _full_precision(places.device):
        peeked = envs.peek(to_numpy(places) if core_of(envs).device is None else places)
    later = _tensors(peeked, places.device)
    if "label" in first:
        later["label"] = first["label"][:, None].expand(-1, len(path))
    together = {key: torch.cat([x, *later[key].unbind(1)]) for key, x in first.items()}
    leaves, structure = tree_flatten(agent.encode(together))
    by_step = zip(*(leaf.split(len(places)) for leaf in leaves), strict=True)
    return [structure.unflatten(step) for step in by_step]
