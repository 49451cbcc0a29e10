"""One update: play a batch of episodes, and follow the gradient of their loss."""

from dataclasses import dataclass

import torch
from gymnasium.vector import VectorEnv

from eva_agents.core.agent import Agent
from eva_agents.core.building import AgentError
from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.training.distributed import ProcessGroup
from eva_agents.training.optimizers import Optimizers
from eva_agents.training.rollout import play_batch


@dataclass
class Learner:
    agent: Agent
    recipe: Recipe
    device: torch.device
    precision: str
    group: ProcessGroup
    samples_stops: bool = False  # whether stopping is learned by REINFORCE

    def __post_init__(self) -> None:
        self.optimizers = Optimizers(self.agent, self.recipe)

    def update(
        self, envs: VectorEnv, glimpses: int, fixations: str, lr_factor: float
    ) -> dict[str, float]:
        """Make one update, and return the metrics to log, averaged over the processes."""
        if not self.agent.training:
            self.agent.train()
        with torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16"):
            episodes = play_batch(self.agent, envs, glimpses, fixations, self.samples_stops)
        terms = self.agent.loss_terms(episodes, self.recipe)
        shapes = isinstance(terms, dict) and {getattr(t, "shape", None) for t in terms.values()}
        if shapes != {()}:
            raise AgentError(
                f"{type(self.agent).__name__}.loss_terms must return a dict of scalar tensors, "
                "whose sum is the loss. Take each term's mean over the batch."
            )
        loss = torch.stack(list(terms.values())).sum()
        if loss.requires_grad:  # a frozen classifier under a control has nothing to learn
            loss.backward()

        measures = self._measure(episodes) | {"loss/total": loss}
        measures |= {f"loss/{name}": term for name, term in terms.items()}
        values = torch.stack(list(measures.values())).detach()
        gradients = [weight.grad for weight in self.agent.parameters() if weight.grad is not None]
        self.group.average([values, *gradients])
        if not values[list(measures).index("loss/total")].isfinite():
            raise FloatingPointError("The loss is no longer finite")
        self.optimizers.step(lr_factor)
        return dict(zip(measures, values.tolist(), strict=True))

    @torch.no_grad()
    def _measure(self, episodes: Episodes) -> Tensors:
        assert episodes.right is not None
        right = episodes.right & episodes.last
        measures = {
            "accuracy/train": right.sum(dim=0).float().mean(),
            "reward/train": episodes.rewards.sum(dim=0).mean(),
        }
        traces = [self.agent.trace(step.state) for step in episodes.steps]
        for name in (name for name, value in traces[0].items() if value.ndim == 1):
            measures[f"agent/{name}"] = torch.stack([t[name] for t in traces]).float().mean()
        return measures
