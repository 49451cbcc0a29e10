"""Command-line flags that are generated from the fields of `EnvConfig`."""

from collections.abc import Collection
from dataclasses import field, fields, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Optional

import tyro

from eva_gym.envs.config import EYE, EnvConfig


def option_flags(names: Collection[str], title: str, about: str, *bases: type) -> Any:
    """Build a dataclass of the named options, each of which is None unless its flag is given."""
    options = []
    for each in (each for each in fields(EnvConfig) if each.name in names):
        kind: Any = Optional[each.type]  # noqa: UP045, since the type is known only now
        if each.type in (bool, bool | None):  # a plain switch
            kind = tyro.conf.DisallowNone[kind]  # type: ignore[misc]
        described = Annotated[kind, tyro.conf.arg(help=each.metadata["help"])]
        options.append((each.name, described, field(default=None)))
    return make_dataclass(title, options, bases=bases, namespace={"__doc__": about}, frozen=True)


Eye = option_flags(EYE, "Eye", "Impair the agent's vision. None keeps the value from training.")
if TYPE_CHECKING:
    EyeFlags = Any
else:
    EyeFlags = Annotated[Eye, tyro.conf.OmitArgPrefixes]


def given(flags: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value not in (None, ())}
