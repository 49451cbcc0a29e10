"""A TOML file in place of the flags of `eva-gym train`."""

import difflib
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typeguard

from eva_agents.cli.train_flags import Groups
from eva_agents.core.recipe import Stage

TABLES = ("run", "environment", "recipe", "model")
Entries = dict[tuple[str | None, str], Any]  # by their table, if they are in one, and their name


def read_entries(path: Path) -> Entries:
    """Read a TOML file's entries. Names may use any letter case, and dashes as flags do."""
    try:
        content = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
    except FileNotFoundError as error:
        raise FileNotFoundError(f"There is no config file {path}. Check --config.") from error
    except ValueError as error:
        raise ValueError(
            f'{path} is not TOML in UTF-8: {error}. Write lines such as env = "EvaDigits-v0".'
        ) from error
    entries: Entries = {}
    for key, value in content.items():
        table = _name(key) if isinstance(value, dict) else None
        if table not in (None, *TABLES):
            raise ValueError(
                f"{path} has an unknown table [{key}]. Use no tables, or only these: "
                f"{', '.join(TABLES)}."
            )
        for name, inner in value.items() if table else [(key, value)]:
            if (table, _name(name)) in entries:
                raise _twice(path, name)
            entries[table, _name(name)] = inner
    return entries


def applied(groups: Groups, entries: Entries, path: Path) -> Groups:
    changes: dict[str, dict[str, Any]] = {table: {} for table in groups}
    for (table, name), value in entries.items():
        # If two groups have an option of the same name, the model's wins, as with flags.
        known = {key: t for t in groups if table in (None, t) for key in vars(groups[t])}
        known.pop("config", None)
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else "--help lists the options."
            place = f" under [{table}]" if table else ""
            raise ValueError(f"{path} has an unknown option {name!r}{place}. {advice}")
        if name in changes[known[name]]:
            raise _twice(path, name)
        changes[known[name]][name] = value
    try:
        return {table: _changed(groups[table], changes[table]) for table in groups}
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from error


def _changed(options: Any, values: dict[str, Any]) -> Any:
    hints = get_type_hints(type(options))
    return replace(options, **{name: _typed(name, x, hints) for name, x in values.items()})


def _typed(name: str, value: Any, hints: dict[str, Any]) -> Any:
    if name not in hints:
        raise ValueError(f"there is no option {name!r}. Use {', '.join(hints)}.")
    if isinstance(value, list):
        stages = Stage in get_args(hints[name]) and all(isinstance(each, dict) for each in value)
        value = tuple(_changed(Stage(), each) if stages else each for each in value)
    elif isinstance(value, str) and Path in get_args(hints[name]):
        value = Path(value)
    try:
        every = typeguard.CollectionCheckStrategy.ALL_ITEMS
        return typeguard.check_type(value, hints[name], collection_check_strategy=every)
    except typeguard.TypeCheckError as error:
        wanted = str(
            getattr(hints[name], "__name__", "") if not get_args(hints[name]) else hints[name]
        )
        raise ValueError(
            f"{name} must be {wanted.replace('typing.', '')}, not {value!r}."
        ) from error


def _name(key: str) -> str:
    return key.lower().lstrip("-").replace("-", "_")


def _twice(path: Path, name: str) -> ValueError:
    return ValueError(f"{path} sets {name} twice. Keep one.")
