"""A run's stored config: brought up to date as it is read, and compared by what defines the run.

Format 1 differs from format 2 in the names of a recipe's fields. Format 3 adds the section
`pictures`, and its places are relative to the run. In each, an option that did not exist yet gets
its default, which must therefore keep the behaviour from before it.
"""

import json
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from eva_agents.core import registry
from eva_agents.core.agent import Agent
from eva_agents.core.recipe import Recipe, Stage
from eva_agents.runs.storage import damaged
from eva_gym.envs.config import FLIPS_OF_FORMAT_2, SENSING, EnvConfig, Sensing
from eva_gym.registration import VARIANTS, without_module

Config = dict[str, Any]
# Entries that say where and how a run was made, and that may differ when it is resumed.
CIRCUMSTANCES = (
    *("versions", "hardware", "processes", "recipe.max_processes", "data_dir", "places"),
    *("preset", "test", "code", "data", "env.reveal_label", "agent.classifier"),
)
# The fields of a recipe as format 1 stored them, and their names today.
RENAMED = {
    "adam_rate": "lr",
    "muon_rate": "muon_lr",
    "locator_rate": "locator_lr",
    "backbone_rate": "backbone_lr",
    "discount": "gamma",
    "entropy": "ent_coef",
    "rate": "lr",
    "smoothing": "gae_lambda",
    "updates": "gradient_steps",
    "buffer": "buffer_size",
}


def upgraded(config: Config, origin: Path, agent: type[Agent] | None = None) -> Config:
    """With today's names, and every option. The class is needed only for a user's own agent."""
    if missing := {"kind", "agent", "spec", "env", "recipe"} - config.keys():
        raise damaged(origin, f"it lacks {', '.join(sorted(missing))}")
    try:
        options, recipe = registry.preset(config["kind"])
        options = options or (agent and agent.config_type)
        recipe = _defaults(recipe) | {RENAMED.get(k, k): v for k, v in config["recipe"].items()}
        if "stages" in recipe:
            recipe["stages"] = [_defaults(Stage) | stage for stage in recipe["stages"]]
        return config | {
            "agent": config["agent"] and _defaults(options) | config["agent"],
            "spec": _defaults(Sensing) | config["spec"],
            "recipe": recipe,
            "pictures": config.get("pictures") or _pictures_of_format_2(config, recipe),
        }
    except (TypeError, AttributeError) as error:
        raise damaged(origin, error) from error


def settings(config: Config) -> Config:
    """What defines a run, as `{"recipe.epochs": 5, ...}`, with or without defaults spelt out."""
    name = without_module(config["env"]["id"])
    unsaid = _defaults(EnvConfig) | VARIANTS.get(name, {})
    env = {k: v for k, v in config["env"].items() if k not in SENSING and v != unsaid.get(k)}
    if env.get("splits") == "none":  # the classes show whether it made any difference
        del env["splits"]
    env.pop("fit", None)  # which `pictures` has, whether it was given or not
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
    """Those that decide the training and its scores. The rest follow from the data."""
    flip = True if pictures["flip"] == FLIPS_OF_FORMAT_2 else pictures["flip"]
    fit = pictures["fit"] if pictures["resized"] else None
    decisive = {"fit": fit, "flip": flip, "starts_at_center": pictures["starts_at_center"] or None}
    return {name: value for name, value in decisive.items() if value is not None}


def _pictures_of_format_2(config: Config, recipe: Config) -> Config:
    """What was the default then: pictures were cropped and mirrored, and stacks cut to a page."""
    env, name = config["env"], without_module(config["env"]["id"])
    is_scene = isinstance(config["spec"].get("overview"), list)
    from_files = " files, " in str(env.get("images"))
    unsaid = VARIANTS.get(name, {} if is_scene else {"image_size": 224})
    resized = from_files and (unsaid | env).get("image_size", "native") != "native"
    is_own = name not in VARIANTS or name in ("EvaImages-v0", "EvaImageFolder-v0")
    return {
        "fit": env.get("fit", "pad" if is_scene and not resized else "crop"),
        "bit_depth": env.get("bit_depth"),
        "depth_is_inferred": False,
        "pages": "first" if (config.get("places") or {}).get("root") else None,
        "resized": resized,
        "windows": not resized and (is_scene or from_files),
        "flip": FLIPS_OF_FORMAT_2 if is_own and recipe.get("augment") else None,
        "starts_at_center": False,
    }


def differences(then: Config, now: Config) -> list[str]:
    """Between two flat configs, in words."""
    return [
        f"{name} was {then.get(name)} and is now {now.get(name)}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]


def check_unchanged(path: Path, then: Config, now: Config) -> None:
    if changes := differences(then, now):
        raise ValueError(
            f"{path} was started with other settings: {'; '.join(changes)}. A resumed run keeps "
            "its own, so leave out what differs, or choose another --run-dir."
        )


def options_of(kind: Any, stored: Config) -> Any:
    """The dataclass that a section of the config was made from."""
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    if "stages" in values and issubclass(kind, Recipe):
        values["stages"] = tuple(Stage(**stage) for stage in values["stages"])
    return kind(**values)


def _defaults(options: Any) -> Config:
    found = {}
    for each in fields(options) if options else ():
        default = each.default if each.default_factory is MISSING else each.default_factory()
        if default is not MISSING:
            found[each.name] = default
    return json.loads(json.dumps(found, default=vars))
