"""The base class of torch agents, which gives them Stable-Baselines3's `predict`."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from eva_agents.core import losses, policy
from eva_agents.core.controls import control_fixations
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.forecast import masses
from eva_agents.core.recipe import Recipe
from eva_agents.core.seeding import seeded
from eva_agents.core.spec import Spec
from eva_gym.basics.checks import one_of
from eva_gym.envs.config import EYE
from eva_gym.evaluation.playing import Look, play_by_predict
from eva_gym.sources.preparation import Preparation


class Agent(nn.Module):
    """The base class of agents. Write `initial_state`, and either `encode` and `update` or `step`.

    The constructor takes `(spec)`, or `(spec, config)` if `config_type` names a dataclass of
    options. Parameters of a submodule called `locator` are trained at the recipe's `locator_lr`.
    """

    config_type: ClassVar[type | None] = None
    """The dataclass of the agent's options, or None if it has none."""
    presets: ClassVar[dict[str, tuple[Any, Recipe]]] = {}
    """The agent's presets. Each name maps to a pair: a config or None, and a recipe."""
    default_sensing: ClassVar[dict[str, Any]] = {}
    """Keywords that `train` passes to the environment by default."""
    phase: str | None = None
    """The `phase` of the recipe's current stage."""
    deterministic = True
    """Whether evaluation takes the most likely fixation. The recipe can ask for sampling."""
    provenance: Any = None
    """For a trained agent, the record of its run and of the data that it was trained on."""
    starts_at_center = False
    """Whether evaluation always starts at the image's centre, as `eva_agents.predict` does."""
    reads_labels = False
    """Whether observations include `label` during training. They never do in evaluation."""
    traces_evidence = False
    """Whether `trace` has an entry `evidence`, with each glimpse's support for each class."""
    takes_any_size = False
    """Whether the exported ONNX model resizes pictures itself."""
    teaches_stop = False
    """Whether the agent's own loss trains its stop action, which then also applies in training."""
    needs_boxes = False
    """Whether training needs images with bounding boxes."""

    def __init__(self, spec: Spec, config: Any = None) -> None:
        super().__init__()
        self.spec, self.config = spec, config
        self.fixations = "learned"
        """How fixations are chosen: "learned", or the name of a control that replaces the policy.
        """
        # A run replaces the next two with the values for its training images.
        self.sees_windows = isinstance(spec.overview, tuple)
        """Whether the agent reads large images window by window, as a `WindowSource` serves them.
        """
        self.preparation = Preparation("pad" if self.sees_windows else "stretch")
        """How picture files are resized and converted to the agent's images."""
        self.reseed(0)

    def initial_state(self, observation: Tensors) -> Tensors:
        """Return the initial state, with the first observation's batch size and device."""
        raise NotImplementedError(f"{type(self).__name__} needs an initial_state method.")

    if TYPE_CHECKING:  # Real methods would hide a subclass's layers of the same names.

        def encode(self, observation: Tensors) -> Any:
            """Return the features of a batch of glimpses, with one row for each glimpse.

            It has no state, so training may pass the glimpses of many steps at once.
            """

        def update(self, features: Any, state: Tensors) -> Step:
            """Update the state with one glimpse's features from `encode`, and return a `Step`."""

    def step(self, observation: Tensors, state: Tensors) -> Step:
        """Respond to one glimpse of each image. By default it calls `encode` and then `update`."""
        if not (hasattr(self, "encode") and hasattr(self, "update")):
            raise NotImplementedError(f"{type(self).__name__} needs encode and update, or step.")
        return self.update(self.encode(observation), state)

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        """Return named scalars whose sum is the loss. Override this to add or replace terms."""
        return losses.loss_terms(episodes, recipe)

    def trace(self, state: Tensors) -> Tensors:
        """Return the parts of a state to record. TensorBoard plots the entries of shape (N,)."""
        return state

    @property
    def sensing(self) -> dict[str, Any]:
        """The environment keywords that the agent was built for."""
        return self.spec.sensing

    @property
    def acting(self) -> dict[str, Any]:
        """The environment keywords that determine what the agent's actions mean."""
        return self.spec.acting

    @property
    def image_size(self) -> tuple[int, int] | None:
        """The height and width of the images that the agent was built for, or None if they vary."""
        return self.spec.image_size

    @property
    def picture_fit(self) -> str:
        """How a picture of another shape is fitted to the image size: crop, pad or stretch."""
        return self.preparation.fit

    @property
    def device(self) -> torch.device:
        """The device that holds the agent's parameters."""
        return next(self.parameters()).device

    def with_eye(self, **changes: float) -> Self:
        """Return a copy with another `scotoma`, `blur`, `saccade_noise` or `contrast`.

        The copy shares this agent's weights.
        """
        for name in changes:
            one_of("An option of the eye", name, EYE)
        twin = copy.copy(self)
        twin.spec = replace(self.spec, **changes)  # type: ignore[arg-type]
        return twin

    def blank_observation(self, count: int, space: Any = None) -> Tensors:
        """Return a first observation of `count` black images. Extra entries of `space` are zero."""
        shapes = {key: box.shape for key, box in (space or {}).items() if key != "label"}
        shapes |= self.spec.observation_shapes
        blank = {key: torch.zeros(count, *s, device=self.device) for key, s in shapes.items()}
        if "size" in blank:
            blank["size"] += blank["size"].new_tensor(self.spec.overview_shape or self.spec.fovea)
        return blank | {"time": blank["time"] + 1 / self.spec.glimpses}

    def reseed(self, seed: int) -> None:
        """Seed the random numbers that `predict` uses."""
        self._rng = np.random.default_rng(seed)

    def next_randomness(self) -> AbstractContextManager[None]:
        """Return a context that seeds torch for the next step."""
        return seeded(self.device, int(self._rng.integers(2**63)))

    @torch.no_grad()
    def predict(
        self,
        observation: Mapping[str, Any],
        state: Tensors | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """Return the action for a single or batched NumPy observation, and the new state."""
        single = np.ndim(observation["location"]) == 1
        batch = policy.as_batch(self, observation, single)
        if self.training:
            self.eval()
        with self.next_randomness():
            actions, state = self._act(batch, state, episode_start, deterministic)
        return (actions[0] if single else actions).cpu().numpy(), state

    @torch.no_grad()
    def play_episode(self, observation: Mapping[str, Any], look: Look, deterministic: bool) -> None:
        """Play a whole episode for `evaluate`, with the actions that `predict` would take."""
        if not self.acts_by_step:
            slots = np.size(observation["time"])
            return play_by_predict(self, observation, look, deterministic, slots)
        if self.training:
            self.eval()
        return policy.play_episode(self, observation, look, deterministic)

    @property
    def acts_by_step(self) -> bool:
        """Whether `step` alone decides the agent's actions, since it has the usual `predict`."""
        has_usual_predict = getattr(self.predict, "__func__", None) is _USUAL_PREDICT
        return has_usual_predict and type(self)._act is Agent._act

    @property
    def has_forecast(self) -> bool:
        """Whether the agent has a distribution over its next fixation for `forecast` to return."""
        return self.fixations == "learned" and type(self)._act is Agent._act

    def forecast(self, state: Any, side: int) -> Tensor:
        """Return the next fixation's probability map (N, side, side), given `predict`'s state."""
        if self.fixations != "learned" or getattr(state, "fixation", None) is None:
            raise ValueError(
                "Conditional scores need a distribution over the next fixation, which controls and "
                "Stable-Baselines3's policies do not give. Score those without --conditional."
            )
        return masses(state.fixation, side, self.device)

    def _act(
        self, batch: Tensors, state: Any, episode_start: Any, deterministic: bool
    ) -> tuple[Tensor, Any]:
        return policy.act(self, batch, state, episode_start, deterministic)

    def as_actions(
        self, fixations: Tensor, logits: Tensor, location: Any = None, stopping: Any = None
    ) -> Tensor:
        """Convert fixations (N, 2) and class logits to the environment's actions.

        Relative moves need the `location` from which they start.
        """
        scores = logits.detach().softmax(dim=1, dtype=torch.float32)
        move = self.spec.moves_in(self.image_size).towards(location, fixations.float().clamp(-1, 1))
        return self.spec.action_layout.join(move, scores, stopping)

    def control(self, kind: str, observation: Tensors, glimpses: int) -> Tensor:
        """Return the next fixations (N, 2) of the random, grid or center control."""
        reach = self.spec.retina.reach(self.spec.image_size)
        return control_fixations(kind, observation["time"], glimpses, reach)


_USUAL_PREDICT = Agent.predict  # to detect a `predict` that was overridden or patched
