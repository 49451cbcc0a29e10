"""What a torch agent is, and how it becomes a policy with Stable-Baselines3's `predict`."""

import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from eva_agents.controls import control_fixations
from eva_agents.seeding import seeded
from eva_gym import Retina
from eva_gym.spaces import observation_shapes

Tensors = dict[str, Tensor]  # an observation or a state: each entry has a row for each image
SENSING = ("glimpses", "fovea", "scales", "start", "overview")
# Set while a saved run is rebuilt, so that constructors fetch no pretrained weights.
weights_will_be_loaded = ContextVar("weights_will_be_loaded", default=False)


@dataclass(frozen=True)
class Spec:
    """What an agent is built for: the images, the classes and the sensing."""

    classes: tuple[str, ...]
    channels: int
    image_size: tuple[int, int]  # (H, W)
    glimpses: int
    fovea: int
    scales: int
    start: str
    overview: int | None

    @classmethod
    def of(cls, env: Any) -> "Spec":
        """The spec of a single or vector environment."""
        task = env.unwrapped.task
        classes = tuple(map(str, task.source.classes))
        return cls(classes, task.channels, task.image_size, **task.sensing)

    @property
    def retina(self) -> Retina:
        return Retina(self.fovea, self.scales)

    @property
    def needed_overview(self) -> int:
        if self.overview is None:
            raise ValueError("This agent sees the whole image. Give the environment an overview=.")
        return self.overview


@dataclass(frozen=True)
class Step:
    """An agent's response to a batch of N glimpses."""

    logits: Tensor  # (N, classes)
    fixation: Distribution  # over the next fixations (N, 2)
    baseline: Tensor  # (N,): the return that the agent expects
    state: Tensors
    auxiliary_logits: Tensor | None = None  # trained like `logits`, and never the answer
    losses: Tensors = field(default_factory=dict)  # weighted scalars, averaged over the episode

    @torch.no_grad()
    def choose(self, greedy: bool) -> Tensor:
        """The likeliest next fixations (N, 2), or a sample. Neither has a gradient."""
        if greedy:
            return self.fixation.mode.detach()
        # Normal.sample inspects σ, which stalls a GPU and fails obscurely on NaN; rsample does not.
        return self.fixation.rsample() if self.fixation.has_rsample else self.fixation.sample()


class Agent(nn.Module):
    """Subclass this and write `initial_state` and `step`.

    The constructor takes `(spec)`, or `(spec, config)` if `config_type` names a dataclass of
    options. Parameters of a submodule called `locator` are trained at the recipe's `locator_rate`.
    """

    config_type: ClassVar[type | None] = None
    default_sensing: ClassVar[dict[str, Any]] = {}  # keywords that `train` gives the environment
    phase: str | None = None  # that of the recipe's current stage
    reads_labels = False  # if set, observations hold `label` in training, and only then

    def __init__(self, spec: Spec, config: Any = None) -> None:
        super().__init__()
        self.spec, self.config = spec, config
        self.fixations = "learned"  # or the control that replaces the policy
        self.reseed(0)

    def initial_state(self, observation: Tensors) -> Tensors:
        """The state before the first glimpse, which is given for its batch size and device."""
        raise NotImplementedError

    def step(self, observation: Tensors, state: Tensors) -> Step:
        raise NotImplementedError

    def trace(self, state: Tensors) -> Tensors:
        """What is worth recording of a state. TensorBoard plots the entries of shape (N,)."""
        return state

    @property
    def sensing(self) -> dict[str, Any]:
        """The environment keywords that the agent was built for."""
        return {name: getattr(self.spec, name) for name in SENSING}

    @property
    def image_size(self) -> tuple[int, int]:
        return self.spec.image_size

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def blank_observation(self, count: int) -> Tensors:
        """The first glimpse of `count` black images."""
        shapes = observation_shapes(self.spec.channels, self.spec.retina, self.spec.overview)
        blank = {key: torch.zeros(count, *s, device=self.device) for key, s in shapes.items()}
        return blank | {"time": blank["time"] + 1 / self.spec.glimpses}

    def reseed(self, seed: int) -> None:
        """Restart the randomness of `predict`."""
        self._rng = np.random.default_rng(seed)

    @torch.no_grad()
    def predict(
        self,
        observation: Mapping[str, Any],
        state: Tensors | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """The action for a single or batched NumPy observation, and the state to pass back."""
        single = np.ndim(observation["location"]) == 1
        batch = self._as_batch(observation, single)
        if self.training:
            self.eval()
        with seeded(self.device, int(self._rng.integers(2**63))):
            actions, state = self._act(batch, state, episode_start, deterministic)
            if self.fixations != "learned":
                actions[:, :2] = self.control(self.fixations, batch, self.spec.glimpses)
        return (actions[0] if single else actions).cpu().numpy(), state

    def _act(
        self, batch: Tensors, state: Any, episode_start: Any, deterministic: bool
    ) -> tuple[Tensor, Any]:
        step = self.step(batch, self._continued(state, episode_start, batch))
        fixations = step.choose(greedy=deterministic or self.fixations != "learned")
        return as_actions(fixations, step.logits), step.state

    def control(self, kind: str, observation: Tensors, glimpses: int) -> Tensor:
        """The next fixations (N, 2) of the random, grid or center control."""
        reach = self.spec.retina.reach(self.spec.image_size)
        return control_fixations(kind, observation["time"], glimpses, reach)

    def _as_batch(self, observation: Mapping[str, Any], single: bool) -> Tensors:
        spec, device = self.spec, self.device
        shapes = observation_shapes(spec.channels, spec.retina, spec.overview)
        given = {key: np.shape(value)[0 if single else 1 :] for key, value in observation.items()}
        if any(given.get(key) != shape for key, shape in shapes.items()):
            raise ValueError(
                f"This agent takes observations of shapes {shapes}, not {given}. It needs images "
                f"with {spec.channels} channels, in an environment made with {self.sensing}."
            )
        arrays = {key: np.array(observation[key], np.float32) for key in shapes}
        return {k: torch.from_numpy(v[None] if single else v).to(device) for k, v in arrays.items()}

    def _continued(self, state: Tensors | None, episode_start: Any, batch: Tensors) -> Tensors:
        """The state, with a fresh one in the rows where an episode starts."""
        if state is not None and not np.any(episode_start):
            return state
        time = batch["time"][:, 0]
        starts = torch.tensor(np.array(state is None or episode_start, bool), device=time.device)
        starts = starts.expand(len(time))
        if not torch.allclose(time[starts], time.new_tensor(1 / self.spec.glimpses)):
            warnings.warn(
                f"This agent was trained on {self.spec.glimpses} glimpses. The episode has "
                "another number, or predict was not given back its state.",
                stacklevel=5,
            )
        fresh = self.initial_state(batch)
        if state is None:
            return fresh
        return {
            key: torch.where(starts.view(-1, *[1] * (value.ndim - 1)), value, state[key])
            for key, value in fresh.items()
        }


def as_actions(fixations: Tensor, logits: Tensor) -> Tensor:
    """The environment's actions: fixations inside the image, then class probabilities."""
    return torch.cat([fixations.float().clamp(-1, 1), logits.detach().float().softmax(1)], dim=1)


def build(kind: type[Agent], spec: Spec, config: Any, seed: int) -> Agent:
    with seeded(torch.device("cpu"), seed):
        return kind(spec) if config is None else kind(spec, config)
