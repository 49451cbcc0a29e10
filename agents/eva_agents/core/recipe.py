"""How an agent is trained."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from numbers import Real
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import tyro

from eva_gym.basics.checks import one_of, whole_number

Fixations = Literal["learned", "random", "grid", "center"]
RANDOM = ("random", "spread")  # stages that are the same for a policy and for its controls


def check_options(options: Any) -> None:
    """Refuse a dataclass with an unlisted choice, or a number that is negative or not finite."""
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
    """A run of epochs, not necessarily whole ones, with the same kind of episode."""

    epochs: float | None = None
    """None takes the epochs that the other stages leave."""
    glimpses: int | None = None
    """At most this many glimpses an episode; None is the environment's number."""
    fixations: Literal["sampled", "greedy", "random", "spread", "guided"] = "sampled"
    """Only samples train by REINFORCE. Spread is a shifted grid, and guided visits the boxes."""
    phase: str | None = None
    """Becomes the agent's `phase`, for agents that learn different things in turn."""
    frozen: tuple[str, ...] = ()
    """Patterns of parameters' names, such as "encoder.*". They get no gradient."""

    def __post_init__(self) -> None:
        check_options(self)
        if not (self.epochs is None or (isinstance(self.epochs, Real) and 0 < self.epochs < 1e6)):
            raise ValueError(f"A stage's epochs must be a number above 0, not {self.epochs!r}.")
        if self.glimpses is not None:
            whole_number("A stage's glimpses", self.glimpses)
        if isinstance(self.frozen, str):
            raise ValueError(f"A stage's frozen is a list of patterns. Write ({self.frozen!r},).")
        object.__setattr__(self, "frozen", tuple(self.frozen))


@dataclass(frozen=True)
class Budget:
    """What every way of training has."""

    epochs: int = 10
    """Passes over the training images."""
    batch_size: int = 256
    """Episodes played at once, over all processes together."""
    augment: bool = True
    """Shift the training images. Those of a data set like CIFAR-10 are also flipped; see --flip."""
    validate_every: int = 1
    """Epochs between validations."""

    def __post_init__(self) -> None:
        check_options(self)
        for name in ("epochs", "batch_size", "validate_every"):
            whole_number(name, getattr(self, name), most=100_000)

    def check_shares(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) > 1:
                raise ValueError(f"{name} must lie between 0 and 1, not {getattr(self, name)}.")

    def validates_after(self, epoch: int) -> bool:
        return (epoch + 1) % self.validate_every == 0 or epoch + 1 == self.epochs


@dataclass(frozen=True)
class Recipe(Budget):
    """How to train. Each batch of episodes makes one update."""

    fixations: Fixations = "learned"
    """Anything but learned is a control, which replaces the policy in training and evaluation."""
    optimizer: Literal["muon", "adam"] = "muon"
    """Muon for the weight matrices and Adam for the rest, or Adam for everything."""
    muon_lr: float = 0.03
    """Muon's learning rate."""
    lr: float = 3e-3
    """Adam's learning rate."""
    locator_lr: float = 1e-3
    """Adam's learning rate for the layers that choose the fixation."""
    backbone_lr: float = 1e-4
    """Adam's learning rate for a pretrained backbone."""
    weight_decay: float = 0.02
    """Of the matrices that Muon trains."""
    warmup_steps: int = 30
    """Updates over which the learning rates rise from zero."""
    decay_share: float = 0.7
    """The last share of the run, over which the learning rates fall to zero."""
    label_smoothing: float = 0.1
    """In the cross-entropy."""
    step_weights: Literal["rising", "equal", "last"] = "rising"
    """Which glimpses' cross-entropy counts: in proportion to their number, all, or the last."""
    signal: Literal["reward", "gain"] = "gain"
    """REINFORCE always learns from the rewards. gain adds each glimpse's rise in log p(label)."""
    reward_weight: float | None = None
    """Of the rewards beside the gains. By default 1 for a reward that you changed, and else 0.1."""
    final_reward: Annotated[bool, tyro.conf.Suppress] = True
    """False only in a stored run of format 1 or 2, whose gain took the final reward's place."""
    gamma: float = 0.5
    """The discount of later gains, when the signal is gain."""
    policy_weight: float = 0.1
    """Of the REINFORCE loss."""
    ent_coef: float = 0.0
    """The reward for each unit of the policy's entropy, which keeps it from settling early."""
    baseline: Literal["learned", "batch"] = "learned"
    """What REINFORCE subtracts: the agent's own estimate, or the batch's mean."""
    stages: Annotated[tuple[Stage, ...], tyro.conf.Suppress] = (Stage(),)
    """In order. With few epochs the open stage gives way first, and then all shrink alike."""
    val_images: int = 0
    """At most this many images in each validation but the last; 0 for all."""
    max_processes: int = 1
    """On a CPU under Linux, up to this many processes share each batch, one to a core."""
    evaluation: Literal["greedy", "sampled"] = "greedy"
    """Whether the run is measured on its likeliest fixations or, as in the paper, on samples."""

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("max_processes", self.max_processes)
        self.check_shares("decay_share", "label_smoothing", "gamma")
        if self.reward_weight is not None and not 0 < self.reward_weight < math.inf:
            raise ValueError("reward_weight must be above 0, so that the reward counts.")
        if sum(stage.epochs is None for stage in self.stages) != 1:
            raise ValueError("Exactly one stage must have epochs=None, and take the rest.")

    def stage_of(self, update: int, epoch_length: int) -> Stage:
        """The stage of an update, counted from 0. Only a stage of random fixations can vanish."""
        rest = self.epochs - sum(stage.epochs or 0 for stage in self.stages)
        lengths = [
            stage.epochs or max(rest, int(stage.fixations not in RANDOM)) for stage in self.stages
        ]
        position = update * sum(lengths) / (self.epochs * epoch_length)
        return self.stages[bisect_right(list(accumulate(lengths)), position)]

    @property
    def uses_reinforce(self) -> bool:
        """Whether the environment's reward teaches the policy in any stage."""
        samples = any(each.fixations == "sampled" and each.glimpses != 1 for each in self.stages)
        return samples and self.fixations == "learned" and self.policy_weight > 0

    def rate_factor(self, step: int, steps: int) -> float:
        """The share of the full learning rates at an update, counted from 0."""
        rising = (step + 1) / max(1, self.warmup_steps)
        falling = (1 - step / steps) / self.decay_share if self.decay_share else 1
        return min(rising, 1, falling)
