"""Checks of keywords, worded alike wherever they are made."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if value not in list(choices):
        raise ValueError(f"Unknown {name} {value!r}. Use one of: {', '.join(map(repr, choices))}.")
    return value
