"""The flags of `eva-gym train`, in four groups. The preset or the resumed run sets the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import tyro

from eva_agents.cli.folder_flags import ResizingFlags
from eva_agents.cli.option_flags import option_flags
from eva_agents.cli.search_flags import SearchFlags
from eva_agents.core.registry import DEFAULT_ENV
from eva_gym.envs.config import OPTIONS

Groups = dict[str, Any]  # run, environment, recipe and perhaps model: each a dataclass
SET_BY_TRAINING = ("augment", "reveal_label")


@dataclass(frozen=True)
class TrainingFlags:
    """What to train, and where."""

    env: str = DEFAULT_ENV
    """The environment's id. Leave it out with --root. EvaDigits-v0 needs no download."""
    preset: str = "default"
    """A named set of defaults for the other flags. The agent's presets are listed above."""
    config: Path | None = None
    """A TOML file of these flags, with lines such as epochs = 5.
    Flags on the command line override it.
    """
    seed: int = 0
    """The random seed. The same seed gives the same run on the same CPU and number of cores."""
    run_dir: Path | None = None
    """A new or empty folder for the run. The default is a folder under runs/."""
    resume: bool = False
    """Continue an interrupted run with its stored settings, or start it if it does not exist."""
    device: str = "auto"
    """The torch device. auto uses cuda if it is available, and otherwise cpu."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """The floating-point precision. auto uses bfloat16 if the hardware supports it."""
    test: bool = True
    """Measure the accuracy on the test split at the end. Use --no-test while tuning."""
    folds: int | None = None
    """Cross-validate a small folder with this many folds, so that each picture is tested once."""


@dataclass(frozen=True)
class ImageFlags(SearchFlags, ResizingFlags):
    split: Literal["train", "train+val"] | None = None
    """The images to train on. train+val leaves no images for validation."""


def environment_flags() -> Any:
    """Return a dataclass of flags for the options of `EnvConfig` and for the images."""
    names = set(OPTIONS) - set(SET_BY_TRAINING)
    flags = option_flags(names, "Environment", "None leaves the environment's default.", ImageFlags)
    return flags()


def parse_flags(groups: Groups, arguments: Sequence[str], **texts: Any) -> Any:
    """Apply the flags to `groups`, and return one object with an attribute for each group."""
    recipe, theirs = groups["recipe"], {each.name for each in _fields_of(groups.get("model"))}
    groups = groups | {
        "recipe": giving_way(recipe, theirs, "recipe"),
        "environment": giving_way(groups["environment"], theirs, "env"),
    }
    flags = make_dataclass("Flags", [(name, type(group)) for name, group in groups.items()])
    parsed = tyro.cli(
        flags,
        default=flags(**groups),
        args=arguments,
        config=(tyro.conf.OmitArgPrefixes,),
        **texts,
    )
    parsed.recipe = type(recipe)(**vars(parsed.recipe))
    return parsed


def giving_way(group: Any, taken: set[str], prefix: str) -> Any:
    """Prefix the flags whose names are `taken`, so that --gamma becomes --recipe-gamma."""
    shared = [name for name in vars(group) if name in taken]
    if not shared:
        return group
    hints = get_type_hints(type(group), include_extras=True)
    renamed: list[Any] = [
        (name, Annotated[hints[name], tyro.conf.arg(name=f"{prefix}_{name}")], getattr(group, name))
        for name in shared
    ]
    kind = make_dataclass(type(group).__name__, renamed, bases=(type(group),), frozen=True)
    return kind(**vars(group))


def _fields_of(group: Any) -> tuple[Any, ...]:
    return fields(group) if group else ()
