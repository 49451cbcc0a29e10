"""A classifier on the running sum of the features: a short path for the encoder's gradient."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.losses import cross_entropy
from eva_agents.core.recipe import Recipe
from eva_agents.parts.interfaces import Head
from eva_agents.parts.layers import zeros


class RunningClassifier(Head, nn.Linear):
    """A classifier whose logits are added to the answer (`skip`), or else have their own loss."""

    def __init__(self, features: int, classes: int, skip: bool = False) -> None:
        super().__init__(features, classes)
        self.skip = skip

    def initial_state(self, observation: Tensors) -> Tensors:
        return zeros(observation, feature_sum=self.in_features, seen=1)

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:  # type: ignore[override]
        if not (self.skip or self.training):
            return logits, self._sums(glimpse["features"], state)
        own, sums = self.classify(glimpse["features"], state)
        return (logits + own, sums) if self.skip else (logits, sums | {"auxiliary_logits": own})

    def classify(self, features: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return its own logits, and its new entries of the state."""
        sums = self._sums(features, state)
        scaled = sums["feature_sum"] * sums["seen"].rsqrt()
        return functional.linear(scaled, self.weight, self.bias), sums

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        if "auxiliary_logits" not in episodes.steps[0].state:
            return {}
        logits = torch.stack([step.state["auxiliary_logits"] for step in episodes.steps])
        return {"auxiliary": cross_entropy(logits.float(), episodes, recipe)}

    def _sums(self, features: Tensor, state: Tensors) -> Tensors:
        return {"feature_sum": state["feature_sum"] + features, "seen": state["seen"] + 1}


def make_auxiliary(
    wanted: bool, features: int, classes: int, skip: bool = False
) -> RunningClassifier | None:
    return RunningClassifier(features, classes, skip) if wanted and classes else None
