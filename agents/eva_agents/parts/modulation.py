"""Features that are scaled by the fixation, since what a patch means depends on where it is."""

from torch import Tensor, nn

from eva_agents.parts.layers import mlp


class Modulation(nn.Sequential):
    def __init__(self, features: int, hidden: int) -> None:
        super().__init__(*mlp(2, hidden, features))

    def scale(self, features: Tensor, location: Tensor) -> Tensor:
        return features * (1 + self(location))
