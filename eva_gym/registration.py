"""The environment ids. Each has an image loader, default keywords, and declared properties."""

import importlib
from contextlib import closing
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from eva_gym.envs.config import Sensing
from eva_gym.envs.core import EnvCore, UnknownKeyword, core_of
from eva_gym.envs.properties import Properties

SCENE_SEARCH = "EvaSceneSearch-v0"
_MNIH = {"split": "train", "glimpses": 8, "fovea": 12, "scales": 3}
_LARGE = {"split": "train", "image_size": 224, "glimpses": 7, "fovea": 48, "scales": 3}
_LARGE |= {"properties": {"from_files": True}}
_SCENES = {"split": "train", "scales": 1, "start": "center"}
_SEARCH = _SCENES | {"task": "eva_gym.envs.search:Search", "stop": True, "glimpse_cost": 0.02}
_GREY = {"colour": False, "images": 55_000}
_CANVAS = _GREY | {"side": 60, "object_fills": False}
VARIANTS: dict[str, dict[str, Any]] = {
    "EvaCIFAR10-v0": {
        "loader": "eva_gym.sources.cifar10:load",
        "split": "train",
        "properties": {"side": 32, "images": 45_000},
    },
    "EvaDigits-v0": {
        "loader": "eva_gym.sources.digits:load",
        "split": "train",
        "glimpses": 6,
        "scales": 3,
        "properties": _CANVAS | {"side": 48, "images": 24_000, "cluttered": True},
    },
    "EvaMNIST-v0": {
        "loader": "eva_gym.sources.mnist:load",
        "split": "train",
        "glimpses": 6,
        "scales": 1,
        "properties": _GREY | {"side": 28},
    },
    "EvaTranslatedMNIST-v0": {
        "loader": "eva_gym.sources.mnist:load_translated",
        **_MNIH,
        "properties": _CANVAS,
    },
    "EvaClutteredMNIST-v0": {
        "loader": "eva_gym.sources.mnist:load_cluttered",
        **_MNIH,
        "properties": _CANVAS | {"cluttered": True},
    },
    "EvaImageFolder-v0": {"loader": "eva_gym.sources.folder:load", **_LARGE},
    "EvaImageNet100-v0": {"loader": "eva_gym.sources.folder:load_imagenet100", **_LARGE},
    "EvaCOCO-v0": {"loader": "eva_gym.sources.coco:load", **_LARGE},
    "EvaSigns-v0": {
        "loader": "eva_gym.sources.signs:load",
        **_SCENES,
        **{"glimpses": 5, "fovea": 64, "overview": (200, 340)},
        "properties": {"side": 1360, "images": 500, "object_fills": False, "boxes": True},
    },
    "EvaMegapixelMNIST-v0": {
        "loader": "eva_gym.sources.megapixel:load",
        **_SCENES,
        **{"glimpses": 10, "fovea": 50, "overview": 180},
        # Its boxes are used only to measure where the agent looks, not for training.
        "properties": _CANVAS | {"side": 1500, "images": 5000, "cluttered": True, "boxes": False},
    },
    "EvaSearch-v0": {
        "loader": "eva_gym.sources.displays:load",
        **_SEARCH,
        **{"glimpses": 17, "fovea": 8, "overview": 6},
        "properties": {"side": 72, "images": 45_000, "object_fills": False, "search": True},
    },
    SCENE_SEARCH: {
        "loader": "eva_gym.sources.search_folder:load",
        **_SEARCH,
        **{"glimpses": 13, "fovea": 128, "overview": (192, 256), "start": "trial"},
        "properties": {"side": 1024, "object_fills": False, "search": True},
    },
    "EvaImages-v0": {"loader": "eva_gym.sources.source:load"},
}
_AP_GYM = {"rules": "ap-gym", "glimpses": 16, "fovea": 5, "scales": 1, "reward": "log_loss"}
_AP_GYM |= {"moves": "relative", "max_step": 0.2}
VARIANTS |= {
    f"EvaAp{name}-v0": VARIANTS[f"Eva{name}-v0"] | _AP_GYM for name in ("CIFAR10", "MNIST")
}
# The easy ids. The numbers are the sides of their canvases.
EASY: dict[str, dict[str, Any]] = {
    f"Eva{name}Easy-v0": VARIANTS[f"Eva{name}-v0"] | {"canvas": side, "reward": "dense"}
    for name, side in {"Digits": 24, "MNIST": 14, "ClutteredMNIST": 20, "CIFAR10": 16}.items()
}
EASY["EvaSearchEasy-v0"] = VARIANTS["EvaSearch-v0"] | {"canvas": 6}
# At the usual cost, a policy that moves at random does best by giving up at once.
EASY["EvaSearchEasy-v0"]["glimpse_cost"] = 0.002
EASY["EvaSearchEasy-v0"] |= {"side": 6, "covers": "image"}  # a move for each cell of the display
for _keywords in EASY.values():
    _keywords["properties"] = _keywords["properties"] | {"discrete_actions": True}
EASY["EvaDigitsEasy-v0"]["loader"] = "eva_gym.sources.digits:load_centered"
EASY["EvaDigitsEasy-v0"]["properties"] |= {"images": 1200, "cluttered": False}
# Nine foveas cover the digit, and fewer actions are explored sooner.
EASY["EvaMNISTEasy-v0"]["side"] = 3
VARIANTS |= EASY


def register_all() -> None:
    plain = "eva_gym.envs.single:GlimpseEnv", "eva_gym.envs.vector:GlimpseVectorEnv"
    wrapped = "eva_gym.wrappers.easy:single", "eva_gym.wrappers.easy:vector"
    for env_id, keywords in VARIANTS.items():
        single, vector = wrapped if env_id in EASY else plain
        gym.register(env_id, entry_point=single, vector_entry_point=vector, kwargs=keywords)


def check_is_vectorized(env_id: str) -> None:
    """Refuse an id with no vector entry point, since each slot would copy all the images."""
    if _spec(env_id).vector_entry_point is None:
        raise ValueError(
            f"{env_id} is not an eva-gym environment with a native batch. Use one of "
            f"{', '.join(VARIANTS)}, or register yours with a vector_entry_point that passes its "
            "keywords on to gym.make_vec of one of these."
        )


def make_vector(env_id: str, slots: int, keywords: dict[str, Any]) -> Any:
    """Make a vector environment from one of our ids, or from an id that is built on one."""
    check_is_vectorized(env_id)
    try:
        envs = gym.make_vec(env_id, slots, **keywords)
    except TypeError as error:
        if "unexpected keyword" not in str(error) or isinstance(error, UnknownKeyword):
            raise
        raise _not_ours(env_id, f"it refused a keyword ({error})") from error
    core = getattr(envs.unwrapped, "core", None)
    if not isinstance(core, EnvCore):
        raise _not_ours(env_id, f"it made {envs}")
    if envs.num_envs != slots or keywords.get("split", core.split) not in (core.split, "unseen"):
        raise _not_ours(env_id, "it ignored num_envs or split")
    return envs


def make_held_out(env_id: str, slots: int, keywords: dict[str, Any]) -> Any:
    """Call `make_vector`, with `split` defaulting to test if the images have splits."""
    if "split" in keywords or "split" in _spec(env_id).kwargs:
        return make_vector(env_id, slots, {"split": "test"} | keywords)
    # Only a made environment shows whether a user's id has splits.
    envs = make_vector(env_id, slots, keywords)
    if envs.unwrapped.core.split in (None, "test"):
        return envs
    envs.close()
    return make_vector(env_id, slots, keywords | {"split": "test"})


def id_of(envs: Any) -> str:
    """Return an environment's id. If it was made without one, return its loader's id."""
    if envs.unwrapped.spec:
        return envs.unwrapped.spec.id
    loader = core_of(envs).loader
    return next((k for k, each in VARIANTS.items() if each["loader"] == loader), "EvaImages-v0")


def properties_of(env: Any, keywords: dict[str, Any]) -> Properties:
    """Return the properties of an environment or an id. Our own ids need no download for this."""
    if not isinstance(env, str):
        return core_of(env).properties
    if without_module(env) not in VARIANTS or "images" in keywords:
        usable = {k: x for k, x in keywords.items() if k not in ("split", "augment", "num_envs")}
        with closing(make_vector(env, 1, usable)) as made:
            return core_of(made).properties
    settings = VARIANTS[without_module(env)] | keywords
    relative = settings.get("moves") == "relative"
    return Properties(**{"relative_moves": relative} | settings.get("properties", {}))


def reads_files(env_id: str) -> bool:
    """Return whether the id takes a `root` and resizes the pictures there to `image_size`."""
    return "image_size" in _spec(env_id).kwargs


def reads_own_folder(env_id: str) -> bool:
    return _spec(env_id).kwargs.get("loader") == VARIANTS["EvaImageFolder-v0"]["loader"]


def reads_trials(env_id: str) -> bool:
    """Return whether the id takes a `root` with pictures to search."""
    return _spec(env_id).kwargs.get("loader") == VARIANTS[SCENE_SEARCH]["loader"]


def overview_of(env_id: str, keywords: dict[str, Any]) -> tuple[int, int] | None:
    """Return the overview's height and width, if they are known without loading the images."""
    return Sensing(overview=(_spec(env_id).kwargs | keywords).get("overview")).overview_shape


def without_module(env_id: str) -> str:
    return env_id.rpartition(":")[2]


def _spec(env_id: str) -> EnvSpec:
    """Return an id's spec. The id may start with a module to import, as in `gym.make`."""
    if module := env_id.rpartition(":")[0]:
        importlib.import_module(module)
    return gym.spec(without_module(env_id))


def _not_ours(env_id: str, cause: str) -> ValueError:
    return ValueError(
        f"{env_id} is not an eva-gym environment: {cause}. Its vector_entry_point must take "
        "(num_envs, **keywords), and pass them on to gym.make_vec of one of our ids."
    )
