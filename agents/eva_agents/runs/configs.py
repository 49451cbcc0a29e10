"""Compare stored configs by the settings that define a run."""

import json
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from eva_agents.core.recipe import Recipe, Stage
from eva_gym.envs.config import FLIPS_OF_FORMAT_2, SENSING, EnvConfig
from eva_gym.registration import VARIANTS, without_module

Config = dict[str, Any]
# Entries that say where and how a run was made, and that may differ when it is resumed.
CIRCUMSTANCES = (
    *("versions", "hardware", "processes", "recipe.max_processes", "data_dir", "places"),
    *("preset", "test", "code", "data", "env.reveal_label", "agent.classifier"),
)


def settings(config: Config) -> Config:
    """Return the settings that define a run, flattened as in `{"recipe.epochs": 5, ...}`.

    The result is the same whether or not the config spells out its defaults.
    """
    name = without_module(config["env"]["id"])
    unsaid = defaults_of(EnvConfig) | VARIANTS.get(name, {})
    env = {k: v for k, v in config["env"].items() if k not in SENSING and v != unsaid.get(k)}
    if env.get("splits") == "none":  # the classes show whether it made any difference
        del env["splits"]
    env.pop("fit", None)  # The section `pictures` always has it.
    flat: Config = {}
    sections = config | {
        "env": env | {"id": name},
        "pictures": _picture_settings(config["pictures"]),
    }
    for section, value in sections.items():
        if isinstance(value, dict) and section not in CIRCUMSTANCES:
            flat |= {f"{section}.{key}": inner for key, inner in value.items()}
        else:
            flat[section] = value
    return json.loads(json.dumps({k: v for k, v in flat.items() if k not in CIRCUMSTANCES}))


def _picture_settings(pictures: Config) -> Config:
    """Return the picture settings that affect training and scores, and not those of the data."""
    flip = True if pictures["flip"] == FLIPS_OF_FORMAT_2 else pictures["flip"]
    fit = pictures["fit"] if pictures["resized"] else None
    decisive = {"fit": fit, "flip": flip, "starts_at_center": pictures["starts_at_center"] or None}
    return {name: value for name, value in decisive.items() if value is not None}


def differences(then: Config, now: Config) -> list[str]:
    """Describe the differences between two flat configs."""
    return [
        f"{name} was {then.get(name)} and is now {now.get(name)}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]


def check_unchanged(path: Path, then: Config, now: Config) -> None:
    if changes := differences(then, now):
        raise ValueError(
            f"{path} was started with other settings: {'; '.join(changes)}. A resumed run keeps "
            "its own settings, so leave out those that differ, or choose another --run-dir."
        )


def options_of(kind: Any, stored: Config) -> Any:
    """Rebuild the dataclass from which a section of the config was stored."""
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    if "stages" in values and issubclass(kind, Recipe):
        values["stages"] = tuple(Stage(**stage) for stage in values["stages"])
    return kind(**values)


def defaults_of(options: Any) -> Config:
    found = {}
    for each in fields(options) if options else ():
        default = each.default if each.default_factory is MISSING else each.default_factory()
        if default is not MISSING:
            found[each.name] = default
    return json.loads(json.dumps(found, default=vars))
