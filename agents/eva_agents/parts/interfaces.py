"""What a recurrent agent expects of its parts. Subclass one of these to replace a part."""

from torch import Tensor, nn
from torch.distributions import Distribution

from eva_agents.core.episodes import Episodes, Tensors
from eva_agents.core.recipe import Recipe


class Part(nn.Module):
    """A module that can add entries to the agent's state, terms to its loss, and traces."""

    needs_boxes = False
    """Whether the part's loss reads `episodes.boxes`. If so, training refuses data without boxes.
    """
    reads_labels = False
    """Whether the part reads `label`. If so, observations include the label, but only in training.
    """

    def initial_state(self, observation: Tensors) -> Tensors:
        """Return the part's state entries before the first glimpse, with one row per image."""
        return {}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        """Return named scalars that are added to the agent's loss."""
        return {}

    def trace(self, state: Tensors) -> Tensors:
        """Return the values that `evaluate(traces=True)` and TensorBoard should record."""
        return {}


class Encoder(Part):
    """The part that turns a glimpse into features. A batch may hold glimpses from many steps."""

    width: int
    """The width of the features φ, which say what the glimpse shows."""
    context_width: int
    """The width of the context ψ, which only the lower LSTM reads."""

    def forward(self, observation: Tensors) -> tuple[Tensor, Tensor]:
        """Return the features (N, `width`) and the context (N, `context_width`)."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Gate(Part):
    """The part that decides what the upper LSTM receives."""

    width: int
    """The width of the gate's output."""

    def forward(self, evidence: Tensor, sigma: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return the upper LSTM's input (N, `width`), and the gate's new state entries.

        `evidence` is the lower LSTM's output concatenated with the features. `sigma` (N,) is the
        spread of the next fixation. `state` is the previous step's state, which includes `lower`
        and `upper`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Locator(Part):
    """The part that chooses where to look next. REINFORCE and its own `loss_terms` train it."""

    def forward(
        self, hidden: Tensor, sigma: Tensor, location: Tensor, state: Tensors
    ) -> tuple[Distribution, Tensors]:
        """Return a distribution over the next fixations (N, 2), and the new state entries.

        `hidden` is the output of the LSTM that moves the eye, `sigma` (N,) is the spread that the
        agent asks for, and `location` (N, 2) is the present fixation.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")


class Head(Part):
    """An add-on for any recurrent agent, which can read each glimpse and change the answer."""

    def prepare(self, observation: Tensors) -> Tensors:
        """Return entries to add to an observation before the encoder reads it."""
        return {}

    def forward(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return the logits and the new state entries. `glimpse` is the output of `encode`."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")
