"""Two additions that make a recurrent glimpse agent learn in fewer epochs."""

from torch import Tensor, nn

from eva_agents.core.episodes import Tensors
from eva_agents.parts.layers import mlp


class Modulation(nn.Sequential):
    """What a patch means depends on where it is."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__(*mlp(2, hidden, features))

    def scale(self, features: Tensor, location: Tensor) -> Tensor:
        return features * (1 + self(location))


class RunningClassifier(nn.Linear):
    """Classifies the running sum of the features: a short path for the encoder's gradient."""

    def step(self, features: Tensor, state: Tensors) -> tuple[Tensor | None, Tensors]:
        """Auxiliary logits and its own entries of the new state, in training only."""
        return self.classify(features, state) if self.training else (None, {})

    def classify(self, features: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        total, seen = state["feature_sum"] + features, state["seen"] + 1
        return self(total * seen.rsqrt()), {"feature_sum": total, "seen": seen}
