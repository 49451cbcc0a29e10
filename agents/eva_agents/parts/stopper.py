"""The head that decides when to stop and answer."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.parts.layers import mlp
from eva_agents.parts.search import Verifier


def make_stopper(spec: Spec, features: int, states: int, hidden: int) -> nn.Module | None:
    """Return the part that gives a step its `stop`, given the glimpse and the LSTMs' outputs."""
    if not spec.stop:
        return None
    return Verifier(features, states, hidden, spec) if spec.has_target else Stopper(states, hidden)


class Stopper(nn.Module):
    """A head that gives the logit (N,) of stopping, from detached states.

    It also reads the answer's confidence, and the score of the best remaining place.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.cues, self.states = mlp(5, hidden, 1), nn.Linear(inputs, 1, bias=False)
        nn.init.zeros_(self.states.weight)

    def forward(self, step: Step, glimpse: Tensors, *states: Tensor) -> Step:
        time, probabilities = glimpse["time"], step.logits.detach().float().softmax(dim=1)
        best = functional.pad(probabilities, (0, 2)).topk(2).values
        places = getattr(step.fixation, "logits", 0 * time)
        promise = places.amax(dim=1, keepdim=True).clamp(-12, 12)
        cues = [4 * best - 2, best[:, :1].logit(1e-4) / 2, 4 * time - 2, promise / 2]
        logits = self.cues(torch.cat(cues, dim=1).detach())
        logits = logits + self.states(torch.cat(states, dim=1).detach())
        return replace(step, stop=logits[:, 0].float())
