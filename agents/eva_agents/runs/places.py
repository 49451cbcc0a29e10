"""Where a run's data is. A run stores that relative to itself, so that it can be shared."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eva_agents.runs.configs import Config
from eva_gym.sources import listing

PLACES = ("data_dir", "root", "search18", "boxes", "labels", "trials")


def relative_to(run: Path, config: Config) -> Config:
    def relative(place: str) -> str | None:
        try:
            return Path(
                os.path.relpath(Path(place).expanduser().resolve(), run.resolve())
            ).as_posix()
        except ValueError:  # it is on another of Windows' drives
            return None

    changed = _changed(config, relative)
    if (classifier := (config["agent"] or {}).get("classifier")) and _is_a_folder(classifier):
        changed["agent"] = config["agent"] | {"classifier": relative(classifier) or classifier}
    return changed


def found_from(run: Path, config: Config) -> Config:
    """Undo `relative_to`. Formats 1 and 2 stored absolute paths, which stay as they are."""

    def absolute(place: str) -> str:
        return os.path.normpath(run.resolve() / place)

    changed = _changed(config, absolute)
    if (classifier := (config["agent"] or {}).get("classifier")) and _is_a_folder(run / classifier):
        changed["agent"] = config["agent"] | {"classifier": absolute(classifier)}
    return changed


def absolute_place(place: Any, root: Any) -> str:
    return str(listing.found_from(Path(root or "").expanduser(), place).resolve())


def _changed(config: Config, change: Callable[[str], str | None]) -> Config:
    places = {name: change(place) for name, place in (config.get("places") or {}).items()}
    return config | {
        "data_dir": config.get("data_dir") and change(config["data_dir"]),
        "places": {name: place for name, place in places.items() if place},
    }


def _is_a_folder(place: str | Path) -> bool:
    """Return whether a classifier is a folder, and not a shipped agent's name."""
    return Path(place).expanduser().is_dir()
