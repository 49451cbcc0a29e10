"""One update: play a batch of episodes, and follow the gradient of their loss."""

from dataclasses import dataclass

import torch
from gymnasium.vector import VectorEnv

from eva_agents.agent import Agent, Tensors
from eva_agents.recipe import Recipe
from eva_agents.training.episodes import Episodes, play
from eva_agents.training.objective import loss_terms
from eva_agents.training.optimizers import Optimizers
from eva_agents.training.team import Team


@dataclass
class Learner:
    agent: Agent
    recipe: Recipe
    device: torch.device
    precision: str
    team: Team

    def __post_init__(self) -> None:
        self.optimizers = Optimizers(self.agent, self.recipe)

    def update(self, envs: VectorEnv, fixations: str, rate_factor: float) -> dict[str, float]:
        """Returns what to log, averaged over the processes."""
        if not self.agent.training:
            self.agent.train()
        glimpses = envs.unwrapped.task.glimpses  # type: ignore[attr-defined]
        with torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16"):
            episodes = play(self.agent, envs, glimpses, fixations)
        terms = loss_terms(episodes, self.recipe)
        loss = torch.stack(list(terms.values())).sum()
        if loss.requires_grad:  # a frozen classifier under a control has nothing to learn
            loss.backward()

        measures = self._measure(episodes) | {"loss/total": loss}
        measures |= {f"loss/{name}": term for name, term in terms.items()}
        values = torch.stack(list(measures.values())).detach()
        gradients = [weight.grad for weight in self.agent.parameters() if weight.grad is not None]
        self.team.average([values, *gradients])
        if not values[list(measures).index("loss/total")].isfinite():
            raise FloatingPointError("The loss is no longer finite")
        self.optimizers.step(rate_factor)
        return dict(zip(measures, values.tolist(), strict=True))

    @torch.no_grad()
    def _measure(self, episodes: Episodes) -> Tensors:
        answers = episodes.steps[-1].logits.argmax(dim=1)
        measures = {
            "accuracy/train": (answers == episodes.labels).float().mean(),
            "reward/train": episodes.rewards.mean(),
        }
        traces = [self.agent.trace(step.state) for step in episodes.steps]
        for name in (name for name, value in traces[0].items() if value.ndim == 1):
            measures[f"agent/{name}"] = torch.stack([t[name] for t in traces]).float().mean()
        return measures
