"""One batch of training episodes, played through `reset` and `step` of the vector environment."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.utils._pytree import tree_flatten

from eva_agents.core.agent import Agent
from eva_agents.core.controls import box_centres, spread_fixations
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.parts.places import image_extent
from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.task import task_of

OWN_CHOICE = ("sampled", "greedy", "guided")
JITTER = 0.4  # the most by which a guided fixation misses its box's centre, in radii of the fovea


def play(agent: Agent, envs: VectorEnv, glimpses: int, fixations: str) -> Episodes:
    """`fixations` is that of a stage, or a control. The environment may hold arrays or tensors."""
    task, device = task_of(envs), agent.device
    options = {"glimpses": glimpses, "reveal_label": True, "hold": True}
    with _full_precision(device):
        arrays, info = envs.reset(options=options)
    labels = torch.as_tensor(info["label"], device=device)
    boxes = _tensors({"boxes": info["boxes"]}, device)["boxes"] if "boxes" in info else None
    revealed = {"label": labels} if agent.reads_labels else {}
    observations = [_tensors(arrays, device) | revealed]
    path, encoded = _path(agent, observations[0], glimpses, fixations), None
    guide = _guide(agent, observations[0], boxes, glimpses) if fixations == "guided" else None
    lands_as_told = task.config.moves == "absolute" and not task.config.saccade_noise
    if path and lands_as_told and envs is envs.unwrapped and encodes_apart(agent):
        encoded = _encode_ahead(agent, envs, observations[0], path)

    steps: list[Step] = []
    actions, log_probs, outcomes = [], [], []
    for number in range(glimpses):
        seen = observations[-1]
        state = steps[-1].state if steps else agent.initial_state(seen)
        step = agent.update(encoded[number], state) if encoded else agent.step(seen, state)
        steps.append(step)
        if number == glimpses - 1:
            chosen = seen["location"]  # the last action only answers
        elif path:
            chosen = path[number]
        else:
            chosen = step.choose(greedy=fixations != "sampled")
            if guide is not None:
                chosen = torch.where(guide[number].isnan(), chosen, guide[number])
            if fixations == "sampled":
                # A sample has no gradient: the policy learns through its log-probability alone,
                # which is that of the sample before the environment clips it.
                log_probs.append(step.fixation.log_prob(chosen).reshape(len(chosen), -1).sum(dim=1))
        # A diverged agent is stopped by its loss, with a better message than the environment's.
        actions.append(agent.as_actions(chosen, step.logits, seen["location"]).nan_to_num())
        given = to_numpy(actions[-1]) if task.device is None else actions[-1]
        with _full_precision(device):
            arrays, *outcome, _ = envs.step(given)
        outcomes.append([torch.as_tensor(each, device=device).clone() for each in outcome])
        observations.append(_tensors(arrays, device) | revealed)

    rewards, terminated, truncated = map(torch.stack, zip(*outcomes, strict=True))
    ended = (terminated | truncated).long()
    active = ended.cumsum(dim=0) == ended
    sampled = torch.stack(log_probs) if log_probs else None
    paid = rewards.float() * active
    taken, cost = torch.stack(actions), task.config.glimpse_cost
    return Episodes(observations[:-1], steps, taken, sampled, paid, active, labels, boxes, cost)


def _full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Autocast is for the agent. In the environment it would change what the agent sees."""
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    return torch.autocast(device.type, enabled=False)


def _guide(agent: Agent, first: Tensors, boxes: Any, glimpses: int) -> Tensor:
    """(T - 1, N, 2): near each box in turn, and then NaN, where the agent chooses."""
    centres = box_centres(boxes, glimpses - 1).transpose(0, 1)
    radius = agent.spec.fovea / image_extent(first, agent.spec)
    return centres + JITTER * radius * (2 * torch.rand_like(centres) - 1)


def _path(agent: Agent, first: Tensors, glimpses: int, fixations: str) -> list[Tensor]:
    """The later fixations, each (N, 2), if they do not depend on the agent."""
    if fixations in OWN_CHOICE:
        return []
    if fixations == "spread":
        reach = agent.spec.retina.reach(agent.spec.image_size)
        return spread_fixations(first["location"], glimpses, reach)
    times = [torch.full_like(first["time"], n / glimpses) for n in range(1, glimpses)]
    return [agent.control(fixations, {"time": time}, glimpses) for time in times]


def _tensors(arrays: dict[str, Any], device: torch.device) -> Tensors:
    return {
        key: torch.as_tensor(x, dtype=torch.float32, device=device) for key, x in arrays.items()
    }


def encodes_apart(agent: Agent) -> bool:
    """An agent that has its own `step` is trained through it."""
    return getattr(agent.step, "__func__", None) is Agent.step


def _encode_ahead(agent: Agent, envs: Any, first: Tensors, path: list[Tensor]) -> list[Any]:
    """The features of each step, from one call of the encoder, which is far quicker than many."""
    places = torch.stack(path, dim=1)
    with _full_precision(places.device):
        peeked = envs.peek(to_numpy(places) if envs.task.device is None else places)
    later = _tensors(peeked, places.device)
    if "label" in first:
        later["label"] = first["label"][:, None].expand(-1, len(path))
    together = {key: torch.cat([x, *later[key].unbind(1)]) for key, x in first.items()}
    leaves, structure = tree_flatten(agent.encode(together))
    by_step = zip(*(leaf.split(len(places)) for leaf in leaves), strict=True)
    return [structure.unflatten(step) for step in by_step]
