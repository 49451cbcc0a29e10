"""What a torch agent is, and how it becomes a policy with Stable-Baselines3's `predict`."""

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
    """Subclass this and write `initial_state`, and either `encode` and `update` or `step`.

    The constructor takes `(spec)`, or `(spec, config)` if `config_type` names a dataclass of
    options. Parameters of a submodule called `locator` are trained at the recipe's `locator_lr`.
    """

    config_type: ClassVar[type | None] = None
    presets: ClassVar[dict[str, tuple[Any, Recipe]]] = {}  # name: (config or None, recipe)
    default_sensing: ClassVar[dict[str, Any]] = {}  # keywords that `train` gives the environment
    phase: str | None = None  # that of the recipe's current stage
    deterministic = True  # unless its recipe says that it is to be evaluated by sampling
    provenance: Any = None  # of a trained agent: its run, and the data that it met
    starts_at_center = False  # if set, it is evaluated as `predict` uses it, wherever it trained
    reads_labels = False  # if set, observations hold `label` in training, and only then
    traces_evidence = False  # if set, its trace `evidence` says what each glimpse showed
    takes_any_size = False  # if set, its exported graph resizes pictures itself
    teaches_stop = False  # if set, its own loss trains its stop, which ends training episodes too
    needs_boxes = False  # if set, training refuses images that have none

    def __init__(self, spec: Spec, config: Any = None) -> None:
        super().__init__()
        self.spec, self.config = spec, config
        self.fixations = "learned"  # or the control that replaces the policy
        # Its run replaces these two with what its training images had.
        self.sees_windows = isinstance(spec.overview, tuple)  # as of a `WindowSource`
        self.preparation = Preparation("pad" if self.sees_windows else "stretch")
        self.reseed(0)

    def initial_state(self, observation: Tensors) -> Tensors:
        """The state before the first glimpse, which is given for its batch size and device."""
        raise NotImplementedError(f"{type(self).__name__} needs an initial_state method.")

    if TYPE_CHECKING:  # as real methods they would hide a subclass's layers of the same names

        def encode(self, observation: Tensors) -> Any:
            """Tensors with a row for each glimpse. With no state, it may get many steps at once."""

        def update(self, features: Any, state: Tensors) -> Step:
            """The recurrence, given what `encode` made of one glimpse of each image."""

    def step(self, observation: Tensors, state: Tensors) -> Step:
        if not (hasattr(self, "encode") and hasattr(self, "update")):
            raise NotImplementedError(f"{type(self).__name__} needs encode and update, or step.")
        return self.update(self.encode(observation), state)

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        """Named scalars, whose sum is the training loss. Override it to add or replace terms."""
        return losses.loss_terms(episodes, recipe)

    def trace(self, state: Tensors) -> Tensors:
        """What is worth recording of a state. TensorBoard plots the entries of shape (N,)."""
        return state

    @property
    def sensing(self) -> dict[str, Any]:
        """The environment keywords that the agent was built for."""
        return self.spec.sensing

    @property
    def acting(self) -> dict[str, Any]:
        """The environment keywords on which the meaning of its actions rests."""
        return self.spec.acting

    @property
    def image_size(self) -> tuple[int, int] | None:
        return self.spec.image_size

    @property
    def picture_fit(self) -> str:
        """How a picture of another shape becomes an image: crop, pad or stretch."""
        return self.preparation.fit

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def with_eye(self, **changes: float) -> Self:
        """The same weights, with another `scotoma`, `blur`, `saccade_noise` or `contrast`."""
        for name in changes:
            one_of("An option of the eye", name, EYE)
        twin = copy.copy(self)
        twin.spec = replace(self.spec, **changes)  # type: ignore[arg-type]
        return twin

    def blank_observation(self, count: int, space: Any = None) -> Tensors:
        """The first glimpse of `count` black images, with zeros for further entries of `space`."""
        shapes = {key: box.shape for key, box in (space or {}).items() if key != "label"}
        shapes |= self.spec.observation_shapes
        blank = {key: torch.zeros(count, *s, device=self.device) for key, s in shapes.items()}
        if "size" in blank:
            blank["size"] += blank["size"].new_tensor(self.spec.overview_shape or self.spec.fovea)
        return blank | {"time": blank["time"] + 1 / self.spec.glimpses}

    def reseed(self, seed: int) -> None:
        """Restart the randomness of `predict`."""
        self._rng = np.random.default_rng(seed)

    def next_randomness(self) -> AbstractContextManager[None]:
        """Return a context in which torch's random numbers are those of the next step."""
        return seeded(self.device, int(self._rng.integers(2**63)))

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
        batch = policy.as_batch(self, observation, single)
        if self.training:
            self.eval()
        with self.next_randomness():
            actions, state = self._act(batch, state, episode_start, deterministic)
        return (actions[0] if single else actions).cpu().numpy(), state

    @torch.no_grad()
    def play_episode(self, observation: Mapping[str, Any], look: Look, deterministic: bool) -> None:
        """Play a whole episode for `evaluate`, with the actions that `predict` would take."""
        has_own_predict = getattr(self.predict, "__func__", None) is not _USUAL_PREDICT
        if has_own_predict or type(self)._act is not Agent._act:
            slots = np.size(observation["time"])
            return play_by_predict(self, observation, look, deterministic, slots)
        if self.training:
            self.eval()
        return policy.play_episode(self, observation, look, deterministic)

    @property
    def has_forecast(self) -> bool:
        """Whether its own policy moves the eye, by a distribution that `forecast` can give."""
        return self.fixations == "learned" and type(self)._act is Agent._act

    def forecast(self, state: Any, side: int) -> Tensor:
        """(N, side, side): where the next fixation may fall, given the state from `predict`."""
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
        """The environment's actions: moves to fixations in the image, and class probabilities.

        Relative moves need the `location` from which they start.
        """
        scores = logits.detach().softmax(dim=1, dtype=torch.float32)
        move = self.spec.moves_in(self.image_size).towards(location, fixations.float().clamp(-1, 1))
        return self.spec.action_layout.join(move, scores, stopping)

    def control(self, kind: str, observation: Tensors, glimpses: int) -> Tensor:
        """The next fixations (N, 2) of the random, grid or center control."""
        reach = self.spec.retina.reach(self.spec.image_size)
        return control_fixations(kind, observation["time"], glimpses, reach)


_USUAL_PREDICT = Agent.predict  # Any other, even one that is patched onto the class, gets called.
