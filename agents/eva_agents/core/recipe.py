"""Recipes: the settings with which an agent is trained."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from numbers import Real
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import tyro

from eva_gym.basics.checks import one_of, whole_number

Fixations = Literal["learned", "random", "grid", "center"]
RANDOM = ("random", "spread")  # stages that are the same for a policy and for its control runs


def check_options(options: Any) -> None:
    """Refuse a dataclass with an unknown choice, or with a negative or non-finite number."""
    for name, kind in get_type_hints(type(options)).items():
        value = getattr(options, name)
        if get_origin(kind) is Literal:
            one_of(name, value, get_args(kind))
        elif kind is int:
            whole_number(name, value, least=0)
        elif kind is float and not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


@dataclass(frozen=True)
class Stage:
    """A part of a training run in which all episodes are of the same kind."""

    epochs: float | None = None
    """The stage's length in epochs, which may be fractional. None gives it all remaining epochs."""
    glimpses: int | None = None
    """The maximum number of glimpses in an episode. None uses the environment's number."""
    fixations: Literal["sampled", "greedy", "random", "spread", "guided"] = "sampled"
    """How fixations are chosen. Only "sampled" fixations train the policy by REINFORCE.

    "greedy" takes the policy's most likely fixation, "random" a random one, "spread" follows a
    shifted grid, and "guided" visits the bounding boxes.
    """
    phase: str | None = None
    """The value of the agent's `phase` in this stage, for agents that train their parts in turn."""
    frozen: tuple[str, ...] = ()
    """Name patterns, such as "encoder.*", of the parameters that this stage does not train."""

    def __post_init__(self) -> None:
        check_options(self)
        if not (self.epochs is None or (isinstance(self.epochs, Real) and 0 < self.epochs < 1e6)):
            raise ValueError(f"A stage's epochs must be a number above 0, not {self.epochs!r}.")
        if self.glimpses is not None:
            whole_number("A stage's glimpses", self.glimpses)
        if isinstance(self.frozen, str):
            raise ValueError(
                f"A stage's frozen is a list of patterns, not a string. Write ({self.frozen!r},)."
            )
        object.__setattr__(self, "frozen", tuple(self.frozen))


@dataclass(frozen=True)
class Budget:
    """The base training config, which recipes extend."""

    epochs: int = 10
    """The number of passes over the training images."""
    batch_size: int = 256
    """The number of episodes in a batch, summed over all processes."""
    augment: bool = True
    """Randomly shift the training images. Data sets like CIFAR-10 are also flipped; see --flip."""
    validate_every: int = 1
    """The number of epochs between validations."""

    def __post_init__(self) -> None:
        check_options(self)
        for name in ("epochs", "batch_size", "validate_every"):
            whole_number(name, getattr(self, name), most=100_000)

    def check_shares(self, *names: str) -> None:
        """Refuse any of the named fields whose value is above 1."""
        for name in names:
            if getattr(self, name) > 1:
                raise ValueError(f"{name} must lie between 0 and 1, not {getattr(self, name)}.")

    def validates_after(self, epoch: int) -> bool:
        """Return whether training validates after this epoch, counted from 0."""
        return (epoch + 1) % self.validate_every == 0 or epoch + 1 == self.epochs


@dataclass(frozen=True)
class Recipe(Budget):
    """Training settings. The agent is updated once for each batch of episodes."""

    fixations: Fixations = "learned"
    """Any value but learned replaces the policy with a control, in training and evaluation."""
    optimizer: Literal["muon", "adam"] = "muon"
    """muon trains the weight matrices with Muon and the rest with Adam. adam uses only Adam."""
    muon_lr: float = 0.03
    """Muon's learning rate."""
    lr: float = 3e-3
    """Adam's learning rate."""
    locator_lr: float = 1e-3
    """Adam's learning rate for the layers that choose the fixation."""
    backbone_lr: float = 1e-4
    """Adam's learning rate for a pretrained backbone."""
    weight_decay: float = 0.02
    """The weight decay of the matrices that Muon trains."""
    warmup_steps: int = 30
    """The number of updates over which the learning rates rise from zero."""
    decay_share: float = 0.7
    """The fraction of the run, at its end, over which the learning rates fall to zero."""
    label_smoothing: float = 0.1
    """The label smoothing of the cross-entropy loss."""
    step_weights: Literal["rising", "equal", "last"] = "rising"
    """Each glimpse's weight in the cross-entropy: rising over time, equal, or only the last."""
    signal: Literal["reward", "gain"] = "gain"
    """What REINFORCE learns from. reward uses the rewards alone.
    gain also credits each glimpse with its increase in log p(label).
    """
    reward_weight: float | None = None
    """The rewards' weight if the signal is gain. None means 0.1, or 1 for a changed reward."""
    final_reward: Annotated[bool, tyro.conf.Suppress] = True
    """False only in stored runs of format 1 or 2, in which the gain replaced the final reward."""
    gamma: float = 0.5
    """The discount factor for later gains, when the signal is gain."""
    policy_weight: float = 0.1
    """The weight of the REINFORCE loss."""
    ent_coef: float = 0.0
    """The weight of the entropy bonus, which keeps the policy exploring."""
    baseline: Literal["learned", "batch"] = "learned"
    """The baseline that REINFORCE subtracts: the agent's own estimate, or the batch's mean."""
    stages: Annotated[tuple[Stage, ...], tyro.conf.Suppress] = (Stage(),)
    """The stages of training, in order. Exactly one must leave `epochs` unset.

    If the run has too few epochs, that stage shrinks first, and then all shrink in proportion.
    """
    val_images: int = 0
    """The maximum number of images in each validation except the last. 0 uses all of them."""
    max_processes: int = 1
    """The maximum number of processes that share a batch, one per core. Only on Linux CPUs."""
    evaluation: Literal["greedy", "sampled"] = "greedy"
    """Evaluate with the most likely fixations (greedy) or, as in the paper, with sampled ones."""

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("max_processes", self.max_processes)
        self.check_shares("decay_share", "label_smoothing", "gamma")
        if self.reward_weight is not None and not 0 < self.reward_weight < math.inf:
            raise ValueError("reward_weight must be a finite number above 0.")
        if sum(stage.epochs is None for stage in self.stages) != 1:
            raise ValueError(
                "Exactly one stage must have epochs=None. That stage gets all the remaining epochs."
            )

    def stage_of(self, update: int, epoch_length: int) -> Stage:
        """Return the stage of an update, counted from 0. An epoch has `epoch_length` updates.

        In a short run, the stage with `epochs=None` is skipped only if its fixations are random.
        """
        rest = self.epochs - sum(stage.epochs or 0 for stage in self.stages)
        lengths = [
            stage.epochs or max(rest, int(stage.fixations not in RANDOM)) for stage in self.stages
        ]
        position = update * sum(lengths) / (self.epochs * epoch_length)
        return self.stages[bisect_right(list(accumulate(lengths)), position)]

    @property
    def uses_reinforce(self) -> bool:
        """Whether any stage trains the policy on the environment's reward."""
        samples = any(each.fixations == "sampled" and each.glimpses != 1 for each in self.stages)
        return samples and self.fixations == "learned" and self.policy_weight > 0

    def rate_factor(self, step: int, steps: int) -> float:
        """Return the factor on the learning rates at update `step` of `steps`, counted from 0."""
        rising = (step + 1) / max(1, self.warmup_steps)
        falling = (1 - step / steps) / self.decay_share if self.decay_share else 1
        return min(rising, 1, falling)
