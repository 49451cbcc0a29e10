"""Who chooses the fixations of a training episode: the policy, the boxes, or chance."""

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.agent import Agent
from eva_agents.core.controls import box_centres, spread_fixations
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.playing import Choice
from eva_agents.parts.places import image_extent

OWN_CHOICE = ("sampled", "greedy", "guided")
JITTER = 0.4  # the most by which a guided fixation misses its box's centre, in radii of the fovea


class Steering:
    """Chooses the fixations of one batch, and keeps the log-probabilities of what it samples."""

    def __init__(
        self,
        agent: Agent,
        first: Tensors,
        boxes: Tensor | None,
        glimpses: int,
        fixations: str,
        samples_stops: bool,
    ) -> None:
        self.path = _path(agent, first, glimpses, fixations)
        self._guide = _guide(agent, first, boxes, glimpses) if fixations == "guided" else None
        self._samples, self._samples_stops = fixations == "sampled", samples_stops
        self._obeys_stop = agent.teaches_stop
        self._numbers, self._last = iter(range(glimpses)), glimpses - 1
        self.log_probs, self.stop_log_probs = list[Tensor](), list[Tensor]()

    def choose(self, step: Step, observation: Tensors) -> Choice:
        number = next(self._numbers)
        if number == self._last:  # The last action only answers.
            return Choice(observation["location"])
        fixations = self.path[number] if self.path else self._from_policy(step, number)
        if self._obeys_stop:
            return Choice(fixations, step.stopping(greedy=True))
        return Choice(fixations, self._stopping(step) if self._samples_stops else None)

    def _from_policy(self, step: Step, number: int) -> Tensor:
        chosen = step.choose(greedy=not self._samples)
        if self._samples:
            # A sample has no gradient: the policy learns through its log-probability alone,
            # which is that of the sample before the environment clips it.
            self.log_probs.append(step.log_prob(chosen))
        if self._guide is None:
            return chosen
        return torch.where(self._guide[number].isnan(), chosen, self._guide[number])

    def _stopping(self, step: Step) -> Tensor | None:
        """Sample the stops. Every second episode never stops, so later glimpses are trained."""
        if (sampled := step.stopping(greedy=False)) is None or step.stop is None:
            return None
        may_stop = torch.arange(len(sampled), device=sampled.device) % 2 == 0
        log_probs = functional.logsigmoid(sampled.sign() * step.stop.float().flatten())
        self.stop_log_probs.append(log_probs * may_stop)
        return torch.where(may_stop, sampled, -1)


def _guide(agent: Agent, first: Tensors, boxes: Tensor | None, glimpses: int) -> Tensor:
    """Return fixations (T - 1, N, 2) near each box in turn, and then NaN for free choices."""
    assert boxes is not None
    centres = box_centres(boxes, glimpses - 1).transpose(0, 1)
    radius = agent.spec.fovea / image_extent(first, agent.spec)
    return centres + JITTER * radius * (2 * torch.rand_like(centres) - 1)


def _path(agent: Agent, first: Tensors, glimpses: int, fixations: str) -> list[Tensor]:
    """Return the later fixations, each (N, 2), or [] if they depend on the agent."""
    if fixations in OWN_CHOICE:
        return []
    if fixations == "spread":
        reach = agent.spec.retina.reach(agent.spec.image_size)
        return spread_fixations(first["location"], glimpses, reach)
    times = [torch.full_like(first["time"], n / glimpses) for n in range(1, glimpses)]
    return [agent.control(fixations, {"time": time}, glimpses) for time in times]
