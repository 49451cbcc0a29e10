"""What an agent returns for a glimpse, and the record of a batch of training episodes."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.distributions import Distribution

Tensors = dict[str, Tensor]  # an observation or a state: each entry has a row for each image


@dataclass(frozen=True)
class Step:
    """An agent's response to a batch of N glimpses."""

    logits: Tensor
    """The class logits (N, classes)."""
    fixation: Distribution
    """The distribution over the next fixations (N, 2), as (x, y) from -1 to 1."""
    baseline: Tensor
    """The return (N,) that the agent expects, which is the baseline for REINFORCE."""
    state: Tensors
    """The state to pass to the next step."""
    auxiliary_logits: Tensor | None = None
    """Extra class logits, which are trained like `logits` but never give the answer."""
    losses: Tensors = field(default_factory=dict)
    """Extra scalar losses by name, already weighted. Training averages them over the episode."""
    stop: Tensor | None = None
    """The logit (N,) of stopping and answering now, if the environment allows stopping."""

    def stopping(self, greedy: bool) -> Tensor | None:
        """Return the stop action (N,), from -1 to 1. The agent stops where it is above 0."""
        if self.stop is None:
            return None
        logits = self.stop.detach().float().flatten()
        return (logits if greedy else logits + torch.rand_like(logits).logit(1e-6)).tanh()

    def log_prob(self, fixations: Tensor) -> Tensor:
        """Return the log-probabilities (N,) of fixations (N, 2)."""
        return self.fixation.log_prob(fixations).reshape(len(fixations), -1).sum(dim=1)

    def choose(self, greedy: bool) -> Tensor:
        """Return the most likely next fixations (N, 2), or a sample. Neither has a gradient."""
        if greedy:
            return self.fixation.mode.detach()
        # Normal.sample inspects σ, which stalls a GPU and fails obscurely on NaN; rsample does not.
        with torch.no_grad():
            return self.fixation.rsample() if self.fixation.has_rsample else self.fixation.sample()


@dataclass(frozen=True)
class Episodes:
    """A batch of N training episodes of T steps. Row t belongs to the step after glimpse t + 1."""

    observations: list[Tensors]
    """The observation at each of the T steps."""
    steps: list[Step]
    """The agent's response at each of the T steps."""
    actions: Tensor
    """The actions (T, N, width) that the environment received."""
    log_probs: Tensor | None
    """The log-probabilities (T - 1, N) of the fixations, or None if they were not sampled."""
    rewards: Tensor
    """The rewards (T, N) after all wrappers. They are 0 after an episode has ended."""
    active: Tensor
    """Whether each episode was still running at each step (T, N)."""
    labels: Tensor
    """The true class of each image (N,)."""
    boxes: Tensor | None = None
    """The images' bounding boxes (N, K, 5), as in the environment's `info`."""
    glimpse_cost: float = 0
    """The reward that the environment subtracts for each further glimpse."""
    right: Tensor | None = None
    """Whether the answer at each step (T, N) would have been correct."""
    stop_log_probs: Tensor | None = None
    """The log-probabilities (T - 1, N) of the decisions to stop or go on, if they were sampled."""
    stop_is_taught: bool = False
    """Whether the agent's own loss trains its stop action."""
    reward_is_changed: bool = False
    """Whether the reward differs from the usual 1 for a correct answer."""

    def stacked(self, name: str) -> Tensor:
        """Return an entry of the states of all steps, as float32 (T, N, ...)."""
        return torch.stack([step.state[name] for step in self.steps]).float()

    @property
    def last(self) -> Tensor:
        """A mask (T, N) that is True at the last step of each episode."""
        return self.active & ~torch.cat([self.active[1:], torch.zeros_like(self.active[:1])])
