"""The environments of a run: training, validation and test, all with the same sensing."""

from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from eva_agents.core.recipe import Budget
from eva_agents.core.spec import Spec
from eva_agents.runs.environment import environment_record
from eva_gym.envs.core import HELD_OUT, core_of
from eva_gym.evaluation.evaluate import suitable_batch
from eva_gym.registration import EASY, VARIANTS, id_of, make_vector, without_module
from eva_gym.wrappers.discrete import beneath_discrete_actions

# The trainer sets these itself.
RESERVED = {"augment": "Recipe.augment", "num_envs": "Recipe.batch_size"}
AnyRecipe = TypeVar("AnyRecipe", bound=Budget)


@dataclass(frozen=True)
class Splits:
    """A run's environments. Each is made from the id and `keywords`, unless the user made it."""

    env: str | VectorEnv
    keywords: dict[str, Any]
    validation: dict[str, Any] | VectorEnv | None  # a dict's keywords replace the training ones
    test: bool | VectorEnv

    def __post_init__(self) -> None:
        for name in self.keywords.keys() & RESERVED:
            raise ValueError(f"Training sets {name} from the recipe. Use {RESERVED[name]}.")
        _check_is_for_training(self.keywords.get("split"))
        if isinstance(self.env, str):
            return
        if self.keywords or isinstance(self.validation, dict):
            raise ValueError(
                "This environment is made already, so train takes no keywords for it. Pass them "
                "to gym.make_vec, and pass environments as validation= and test= too."
            )

    @property
    def can_be_sharded(self) -> bool:
        """Whether training may use several processes. A user's wrappers may keep state."""
        return isinstance(self.env, str) and without_module(self.env) in VARIANTS

    @property
    def start_was_chosen(self) -> bool:
        return "start" in self.keywords or not isinstance(self.env, str)

    def fitted(self, recipe: AnyRecipe) -> AnyRecipe:
        """Return the recipe with the batch size and augmentation of a user's environment."""
        if isinstance(self.env, str) or not isinstance(recipe, Budget):
            return recipe
        augment = core_of(self.env).config.augment
        return replace(recipe, batch_size=self.env.num_envs, augment=augment)

    def training_envs(self, recipe: Budget, shard: tuple[int, int], device: torch.device) -> Any:
        """Return the environment for this process's share of a batch. `shard` is (rank, count)."""
        envs, processes = self.env, shard[1]
        if not isinstance(envs, str) and processes > 1:
            raise ValueError(
                "An environment object trains in one process only. For torchrun, pass an "
                "environment id."
            )
        if recipe.batch_size % processes:
            raise ValueError(f"batch_size must be a multiple of the {processes} processes.")
        if isinstance(envs, str):
            keywords = self.keywords | {"augment": recipe.augment}
            keywords |= {"shard": shard} if processes > 1 else {}
            keywords |= {} if device.type == "cpu" else {"device": device}  # NumPy is the quicker
            envs = make_vector(envs, recipe.batch_size // processes, keywords)
        envs = beneath_discrete_actions(envs) if id_of(envs) in EASY else envs
        _check_is_for_training(core_of(envs).split)
        _check_spaces(envs)
        _check_options_arrive(envs)
        return envs

    def validation_envs(self, training: Any) -> Any | None:
        if not isinstance(self.validation, dict | None):
            return _checked(self.validation, training, "validation")
        if self.validation is None:
            return self._split(training, "val") if core_of(training).split == "train" else None
        if ("images" in self.validation) != ("labels" in self.validation) and (
            "labels" in self.keywords
        ):
            raise ValueError("validation needs both its own images and its own labels.")
        # The held-out labels alone might not reach the highest class.
        classes = {"classes": Spec.of(training).classes} if "labels" in self.validation else {}
        return self._held_out(training, classes | self.validation)

    def test_envs(self, training: Any) -> Any | None:
        if hasattr(self.test, "unwrapped"):
            return _checked(self.test, training, "test")
        return self._split(training, "test") if self.test and core_of(training).split else None

    def record(self, training: Any) -> dict[str, Any]:
        if isinstance(self.env, str):
            return environment_record(self.env, self.keywords, training)
        core = core_of(training)
        keywords = core.source_keywords | asdict(core.config)
        del keywords["augment"]  # the recipe has it
        return environment_record(id_of(training), keywords, training)

    def _split(self, training: Any, name: str) -> Any | None:
        return self._held_out(training, {"split": name}) if isinstance(self.env, str) else None

    def _held_out(self, training: Any, keywords: dict[str, Any]) -> Any:
        keywords = self.keywords | {"reveal_label": False, "flip": None} | keywords
        core = core_of(training)
        slots = min(suitable_batch(core.image_size), len(core.source))  # few images, few slots
        return make_vector(str(self.env), slots, keywords)


def check_is_batch(env: Any) -> None:
    if not isinstance(env, str | VectorEnv):
        raise ValueError(
            f"train takes an id or a vector environment, and {env} is neither. Make it with "
            "gym.make_vec(id, num_envs=256), and wrap it with gymnasium.wrappers.vector."
        )


def _check_is_for_training(split: str | None) -> None:
    if split in HELD_OUT:
        raise ValueError("Train on split 'train' or 'train+val'; the others are held out.")


def _check_spaces(envs: Any) -> None:
    """Wrappers may change values and add entries, but an agent is built for the original shapes."""
    core, seen = core_of(envs), envs.single_observation_space
    shapes = {key: box.shape for key, box in seen.items()} if isinstance(seen, spaces.Dict) else {}
    needed = Spec.of(envs).observation_shapes
    if not needed.items() <= shapes.items():
        raise ValueError(
            f"A wrapper has changed the observations to {seen}. An agent needs a Dict with at "
            f"least {needed}. Change their values only, or put the change in the agent."
        )
    if envs.single_action_space.shape != core.layout.space().shape:
        raise ValueError(
            f"A wrapper has changed the actions to {envs.single_action_space}. An agent's action "
            f"is {core.layout}. Train without that wrapper."
        )


def _check_options_arrive(envs: Any) -> None:
    _, info = envs.reset(options={"reveal_label": True, "hold": True})
    if not core_of(envs).episode.rules.hold or "label" not in info:
        raise ValueError(
            "A wrapper dropped the options or the info of reset, through which training asks for "
            "its episodes. Write it as: return self.env.reset(seed=seed, options=options)"
        )


def _checked(envs: Any, training: Any, role: str) -> Any:
    ours, theirs = vars(Spec.of(training)), vars(Spec.of(envs))
    if differing := [name for name in ours if ours[name] != theirs[name]]:
        raise ValueError(
            f"The {role} environment differs from the training one in {', '.join(differing)}. "
            "Make both with the same keywords, besides the split or the images."
        )
    return envs
