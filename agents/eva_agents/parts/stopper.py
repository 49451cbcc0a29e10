"""When to answer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Step
from eva_agents.parts.layers import mlp


class Stopper(nn.Module):
    """The logit (N,) of stopping. It reads states without training them.

    Besides them it is told how sure the answer is, and how promising the best place left is.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.cues, self.states = mlp(5, hidden, 1), nn.Linear(inputs, 1, bias=False)
        nn.init.zeros_(self.states.weight)

    def forward(self, step: Step, time: Tensor, *states: Tensor) -> Tensor:
        probabilities = step.logits.detach().float().softmax(dim=1)
        best = functional.pad(probabilities, (0, 2)).topk(2).values
        places = getattr(step.fixation, "logits", 0 * time)
        promise = places.amax(dim=1, keepdim=True).clamp(-12, 12)
        cues = [4 * best - 2, best[:, :1].logit(1e-4) / 2, 4 * time - 2, promise / 2]
        logits = self.cues(torch.cat(cues, dim=1).detach())
        return (logits + self.states(torch.cat(states, dim=1).detach()))[:, 0].float()
