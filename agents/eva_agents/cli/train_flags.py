"""The flags of `eva-gym train`, in four groups. Their defaults depend on the preset, or the run."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import tyro

from eva_agents.cli.folder_flags import ResizingFlags
from eva_agents.cli.option_flags import option_flags
from eva_agents.core.aliases import aliases_of
from eva_agents.core.registry import DEFAULT_ENV
from eva_gym.envs.config import OPTIONS

Groups = dict[str, Any]  # run, environment, recipe and perhaps model: each a dataclass
SET_BY_TRAINING = ("augment", "reveal_label")


@dataclass(frozen=True)
class TrainingFlags:
    """What to train, and where."""

    env: str = DEFAULT_ENV
    """The environment's id. EvaDigits-v0 needs no download."""
    preset: str = "default"
    """Sets the other defaults: default, paper, narrow; EVA's quick, compact, long..."""
    config: Path | None = None
    """A TOML file of these flags, such as: epochs = 5. Flags given here replace its values."""
    seed: int = 0
    """The same seed gives the same run on the same CPU and number of cores."""
    run_dir: Path | None = None
    """A new or empty folder; by default one under runs/."""
    resume: bool = False
    """Continue the run with its own settings, or start it if there is none."""
    device: str = "auto"
    """A torch device. auto is cuda if there is one, else cpu."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto is bfloat16 where the hardware has it."""
    test: bool = True
    """End by measuring the test split. Use --no-test while tuning."""


@dataclass(frozen=True)
class ImageFlags(ResizingFlags):
    split: Literal["train", "train+val"] | None = None
    """With train+val there is no validation."""


def environment_flags() -> Any:
    """A flag for each option of `EnvConfig`, and those of the images."""
    names = set(OPTIONS) - set(SET_BY_TRAINING)
    flags = option_flags(names, "Environment", "None leaves the environment's default.", ImageFlags)
    return flags()


def parse_flags(groups: Groups, arguments: Sequence[str], **texts: Any) -> Any:
    """`groups` with the flags applied, as attributes of one object."""
    recipe, theirs = groups["recipe"], {each.name for each in _fields_of(groups.get("model"))}
    aliases = {old: new for old, new in aliases_of(recipe).items() if old not in theirs}
    former = {new: old for old, new in reversed(aliases.items())}
    flag_of = {name: former.get(name, f"recipe_{name}") for name in theirs & vars(recipe).keys()}
    aliases = {old: flag_of.get(new, new) for old, new in aliases.items()}
    environment = groups["environment"]
    shared = theirs & vars(environment).keys()
    groups = groups | {
        "recipe": _giving_way(recipe, flag_of),
        "environment": _giving_way(environment, {name: f"env_{name}" for name in shared}),
    }
    flags = make_dataclass("Flags", [(name, type(group)) for name, group in groups.items()])
    parsed = tyro.cli(
        flags,
        default=flags(**groups),
        args=[_renamed(word, aliases) for word in arguments],
        config=(tyro.conf.OmitArgPrefixes,),
        **texts,
    )
    parsed.recipe = type(recipe)(**vars(parsed.recipe))
    return parsed


def _giving_way(group: Any, flag_of: dict[str, str]) -> Any:
    """Where an agent's config has a name of the group's, such as gamma, it gets that flag."""
    if not flag_of:
        return group
    hints = get_type_hints(type(group), include_extras=True)
    renamed: list[Any] = [
        (name, Annotated[hints[name], tyro.conf.arg(name=flag)], getattr(group, name))
        for name, flag in flag_of.items()
    ]
    kind = make_dataclass(type(group).__name__, renamed, bases=(type(group),), frozen=True)
    return kind(**vars(group))


def _fields_of(group: Any) -> tuple[Any, ...]:
    return fields(group) if group else ()


def _renamed(word: str, aliases: dict[str, str]) -> str:
    flag, equals, value = word.partition("=")
    new = aliases.get(flag[2:].replace("-", "_")) if flag.startswith("--") else None
    return f"--{new.replace('_', '-')}{equals}{value}" if new else word
