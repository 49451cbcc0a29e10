"""What a recurrent agent expects of its parts. Subclass one of these to replace a part."""

from torch import Tensor, nn
from torch.distributions import Distribution

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe


class Part(nn.Module):
    """A module that may own entries of the agent's state, terms of its loss, and traces."""

    needs_boxes = False
    """Whether its loss reads `episodes.boxes`. Training then refuses images that have none."""
    reads_labels = False
    """Whether it reads `label`, which observations then hold in training, and only then."""

    def initial_state(self, observation: Tensors) -> Tensors:
        """Return its entries of the state before the first glimpse, with a row for each image."""
        return {}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        """Return named scalars that are added to the agent's loss."""
        return {}

    def trace(self, state: Tensors) -> Tensors:
        """Return what `evaluate(traces=True)` and TensorBoard should record of its state."""
        return {}


class Encoder(Part):
    """Turns a glimpse into features. It may be given the glimpses of many steps at once."""

    width: int
    """The width of the features φ, which say what the glimpse shows."""
    context_width: int
    """The width of the context ψ, which only the lower LSTM reads."""

    def forward(self, observation: Tensors) -> tuple[Tensor, Tensor]:
        """Return the features (N, `width`) and the context (N, `context_width`)."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Gate(Part):
    """Decides what the upper LSTM is told."""

    width: int
    """The width of what it relays."""

    def forward(self, evidence: Tensor, sigma: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return the upper LSTM's input (N, `width`), and the gate's new entries of the state.

        `evidence` joins the lower LSTM's output and the features, and `sigma` (N,) is the spread
        of the next fixation. `state` is that of the step before, with `lower` and `upper`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Locator(Part):
    """Chooses where to look next. REINFORCE trains it, and so do any `loss_terms` of its own."""

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[Distribution, Tensors]:
        """Return a distribution over the next fixations (N, 2), and its new entries of the state.

        `hidden` is the output of the LSTM that moves the eye, `sigma` (N,) is the spread that the
        agent asks for, and `location` (N, 2) is the present fixation.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Head(Part):
    """An addition to any recurrent agent, which may read each glimpse and change the answer."""

    def prepare(self, observation: Tensors) -> Tensors:
        """Return entries to add to an observation before the encoder reads it."""
        return {}

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return the logits and its new entries of the state. `glimpse` is what `encode` made."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")
