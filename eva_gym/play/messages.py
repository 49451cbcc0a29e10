"""Check the browser's messages. An invalid message is refused before it changes anything."""

import json
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from eva_gym.basics.checks import whole_number

MAX_NAME = 40
MAX_TIME = 10**10  # milliseconds


def _name(field: str, value: Any) -> str:
    name = unicodedata.normalize("NFC", " ".join(_text(field, value).split()))
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise ValueError(f"Enter a name or a code of 1 to {MAX_NAME} visible characters.")
    return name


def _text(field: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{field} must be text.")
    return value


def _number(field: str, value: Any, least: float, most: float) -> float:
    if type(value) not in (int, float) or not least <= value <= most:
        raise ValueError(f"{field} must be a number from {least} to {most}.")
    return float(value)


def _time(field: str, value: Any) -> float | None:
    return None if value is None else round(_number(field, value, 0, MAX_TIME), 1)


def _point(field: str, value: Any) -> list[float]:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError(f"{field} must be a list of x and y.")
    return [_number(f"Each entry of {field}", each, -1, 1) for each in value]


def _answer(field: str, value: Any) -> int | None:
    return None if value is None else whole_number(field, value, least=0)


Checks = dict[str, Callable[[str, Any], Any]]
_STEP: Checks = {"token": _text, "step": partial(whole_number, least=0)}
_TIMED: Checks = _STEP | {"duration": _time, "time": _time}
FIELDS: dict[str, Checks] = {
    "join": {"name": _name},
    "resume": {"token": _text},
    "next": _STEP,
    "look": _TIMED | {"target": _point},
    "answer": _TIMED | {"answer": _answer},
}


def parsed(kind: str, body: bytes) -> dict[str, Any]:
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict) or message.keys() != FIELDS[kind].keys():
        raise ValueError(f"Send {kind} a JSON object with the fields {', '.join(FIELDS[kind])}.")
    return {field: check(field, message[field]) for field, check in FIELDS[kind].items()}
