"""Checks of arguments, with the same error messages everywhere."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def amount(name: str, value: Any, most: float = math.inf) -> float:
    """Check that a value is a finite number from 0 to `most`, and return it as a float."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
    if float(value) > most:
        raise ValueError(f"{name} must be a number from 0 to {most:g}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if value not in list(choices):
        raise ValueError(f"Unknown {name} {value!r}. Use one of: {', '.join(map(repr, choices))}.")
    return value
