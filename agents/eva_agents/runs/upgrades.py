"""Bring what an earlier release stored up to date as it is read.

Format 1 differs from format 2 in the names of a recipe's fields. Format 3 adds the section
`pictures`, its places are relative to the run, and EVA's scout belongs to its locator. In each, an
option that did not exist yet gets its default, which must therefore keep the behaviour from before.
"""

import re
from pathlib import Path

from eva_agents.core import registry
from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Tensors
from eva_agents.core.recipe import Stage
from eva_agents.core.spec import Spec
from eva_agents.runs.configs import Config, defaults_of
from eva_agents.runs.storage import damaged
from eva_gym.envs.config import FLIPS_OF_FORMAT_2
from eva_gym.registration import VARIANTS, without_module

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
    """Return the config with today's names and all options. Pass `agent` for a user's class."""
    if missing := {"kind", "agent", "spec", "env", "recipe"} - config.keys():
        raise damaged(origin, f"it lacks {', '.join(sorted(missing))}")
    try:
        options, recipe = registry.preset(config["kind"])
        options = options or (agent and agent.config_type)
        recipe = defaults_of(recipe) | {RENAMED.get(k, k): v for k, v in config["recipe"].items()}
        if "stages" in recipe:
            recipe["stages"] = [defaults_of(Stage) | stage for stage in recipe["stages"]]
        if "pictures" not in config and recipe.get("signal") == "gain":
            recipe["final_reward"] = False
        if "pictures" not in config and (config["agent"] or {}).get("score_map", "off") != "off":
            for stage in recipe["stages"]:
                stage["frozen"] = [_pattern_of_format_2(each) for each in stage["frozen"]]
        return config | {
            "agent": config["agent"] and defaults_of(options) | config["agent"],
            "spec": defaults_of(Spec) | config["spec"],
            "recipe": recipe,
            "pictures": config.get("pictures") or _pictures_of_format_2(config, recipe),
        }
    except (TypeError, AttributeError) as error:
        raise damaged(origin, error) from error


def _pictures_of_format_2(config: Config, recipe: Config) -> Config:
    """Return format 2's defaults: pictures were cropped and mirrored, and stacks cut to a page."""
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


def _pattern_of_format_2(pattern: str) -> str:
    """Update a `frozen` pattern from format 2, in which the scout was not part of the locator."""
    return (
        "locator.memory.*"
        if pattern == "locator.*"
        else re.sub(r"^scout", "locator.scout", pattern)
    )


def load_weights(agent: Agent, weights: Tensors) -> None:
    """Give an agent the weights that a run of any format stored."""
    wanted = agent.state_dict().keys()
    moved = {name: re.sub(r"(^|\.)scout\.", r"\1locator.scout.", name) for name in weights}
    weights = {moved[name] if moved[name] in wanted else name: x for name, x in weights.items()}
    # RAM and DRAM could be trained with stop before they had a head for it, and never stopped.
    for prefix, module in list(agent.named_modules()):
        head = f"{prefix}.stopper.".removeprefix(".")
        if getattr(module, "stopper", None) and not any(name.startswith(head) for name in weights):
            module.stopper = None
    agent.load_state_dict(weights)
