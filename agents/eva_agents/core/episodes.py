"""What an agent returns for a glimpse, and the record of a batch of training episodes."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.distributions import Distribution

Tensors = dict[str, Tensor]  # an observation or a state: each entry has a row for each image


@dataclass(frozen=True)
class Step:
    """An agent's response to a batch of N glimpses."""

    logits: Tensor  # (N, classes)
    fixation: Distribution  # over the next fixations (N, 2)
    baseline: Tensor  # (N,): the return that the agent expects
    state: Tensors
    auxiliary_logits: Tensor | None = None  # trained like `logits`, and never the answer
    losses: Tensors = field(default_factory=dict)  # weighted scalars, averaged over the episode
    stop: Tensor | None = None  # (N,): the logit of answering now, where the environment allows it

    def stopping(self, greedy: bool) -> Tensor | None:
        """(N,) between -1 and 1, and above 0 where the agent stops."""
        if self.stop is None:
            return None
        logits = self.stop.detach().float().flatten()
        return (logits if greedy else logits + torch.rand_like(logits).logit(1e-6)).tanh()

    def log_prob(self, fixations: Tensor) -> Tensor:
        """(N,): the log-probability of fixations (N, 2)."""
        return self.fixation.log_prob(fixations).reshape(len(fixations), -1).sum(dim=1)

    def choose(self, greedy: bool) -> Tensor:
        """The likeliest next fixations (N, 2), or a sample. Neither has a gradient."""
        if greedy:
            return self.fixation.mode.detach()
        # Normal.sample inspects σ, which stalls a GPU and fails obscurely on NaN; rsample does not.
        with torch.no_grad():
            return self.fixation.rsample() if self.fixation.has_rsample else self.fixation.sample()


@dataclass(frozen=True)
class Episodes:
    """N episodes of T steps. Row t of each entry belongs to the step after glimpse t + 1."""

    observations: list[Tensors]
    steps: list[Step]
    actions: Tensor  # (T, N, width), as the environment got them
    log_probs: Tensor | None  # (T - 1, N) of the fixations, if the policy sampled them
    rewards: Tensor  # (T, N), as the outermost wrapper paid them; 0 after an episode's end
    active: Tensor  # (T, N): False once an episode has terminated or been truncated
    labels: Tensor  # (N,)
    boxes: Tensor | None = None  # (N, K, 5), as in the environment's info
    glimpse_cost: float = 0
    right: Tensor | None = None  # (T, N): whether the task would have accepted each step's answer
    stop_log_probs: Tensor | None = None  # (T - 1, N) of stopping or going on, if that was sampled
    stop_is_taught: bool = False  # by the agent's own loss
    reward_is_changed: bool = False  # whether they were paid otherwise than 1 for a right answer

    def stacked(self, name: str) -> Tensor:
        """Return an entry of the states of all steps, as float32 (T, N, ...)."""
        return torch.stack([step.state[name] for step in self.steps]).float()

    @property
    def last(self) -> Tensor:
        """(T, N): True at the step that ended each episode."""
        return self.active & ~torch.cat([self.active[1:], torch.zeros_like(self.active[:1])])
