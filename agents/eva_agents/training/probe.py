"""Find out which inputs affect an agent's training, by playing a few synthetic episodes."""

import torch
from torch import Tensor

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.playing import Choice, Seen, play
from eva_agents.core.recipe import Recipe
from eva_agents.core.seeding import seeded

COUNT = 3  # images
PICTURES = ("fovea", "periphery", "overview", "canvas")


class Probe:
    """Replays the same random episodes with one input changed, and leaves the agent as it was."""

    def __init__(self, agent: Agent, recipe: Recipe, space: object) -> None:
        self._agent, self._recipe, self._space = agent, recipe, space

    def feels(self, name: str) -> bool:
        """Return whether an observation entry, or `boxes`, affects the training of any stage."""
        phases = {stage.phase for stage in self._recipe.stages}
        return any(_differ(self._outcome(each), self._outcome(each, name)) for each in phases)

    def knows_phase(self, phase: str) -> bool:
        return _differ(self._outcome(None), self._outcome(phase))

    def _outcome(self, phase: str | None, changed: str | None = None) -> Tensors:
        """Return the terms of the loss, and its gradients."""
        agent = self._agent
        was_training, own_phase = agent.training, agent.phase
        buffers = [(each, each.clone()) for each in agent.buffers()]
        agent.phase = phase
        try:
            with seeded(agent.device, 0):
                terms = agent.train().loss_terms(self._episodes(changed), self._recipe)
            loss = torch.stack(list(terms.values())).sum()
            weights = {name: x for name, x in agent.named_parameters() if x.requires_grad}
            if not loss.requires_grad:
                return terms
            found = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
            return terms | dict(zip(weights, found, strict=True))
        finally:
            agent.train(was_training).phase = own_phase
            for buffer, before in buffers:
                buffer.copy_(before)

    def _episodes(self, changed: str | None) -> Episodes:
        agent, spec = self._agent, self._agent.spec
        blank = agent.blank_observation(COUNT, self._space)
        labels = torch.arange(COUNT, device=agent.device) % max(1, len(spec.classes))
        first = blank | ({"label": labels} if agent.reads_labels else {})
        observations, steps, actions = list[Tensors](), list[Step](), list[Tensor]()
        log_probs = list[Tensor]()

        def observe() -> Tensors:
            seen = {key: torch.rand_like(blank[key]) for key in PICTURES if key in blank}
            seen |= {key: seen[key].square() for key in seen if key == changed}
            seen["time"] = blank["time"] * (len(steps) + 1)
            observations.append(first | seen | {"location": torch.rand_like(blank["location"])})
            return observations[-1]

        def choose(step: Step, observation: Tensors) -> Choice:
            if self._recipe.uses_reinforce and len(steps) + 1 < spec.glimpses:
                log_probs.append(step.log_prob(step.choose(greedy=False)))
            return Choice(observation["location"])

        def look(step: Step, taken: Tensor) -> Seen | None:
            steps.append(step)
            actions.append(taken)
            return Seen(observe()) if len(steps) < spec.glimpses else None

        play(agent, observe(), choose, look)
        box = [0.1, 0.1, 0.9, 0.9, 0] if changed == "boxes" else [-0.6, -0.6, -0.2, -0.2, 1]
        rewards = torch.rand(len(steps), COUNT, device=agent.device)
        return Episodes(
            observations,
            steps,
            torch.stack(actions),
            torch.stack(log_probs) if log_probs else None,
            rewards,
            active=torch.ones_like(rewards, dtype=torch.bool),
            labels=labels,
            boxes=rewards.new_tensor(box).expand(COUNT, 1, 5),
            right=rewards > 0.5,
        )


def _differ(one: Tensors, other: Tensors) -> bool:
    """Compare with a tolerance, since a GPU's sums vary in their last digits."""
    return one.keys() != other.keys() or not all(
        torch.allclose(one[name], other[name], rtol=1e-4, atol=1e-8) for name in one
    )
