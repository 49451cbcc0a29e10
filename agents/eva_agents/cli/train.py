"""`eva-gym train AGENT`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eva_agents
from eva_agents.api.start import (
    Start,
    default_env,
    is_kind,
    preset_start,
    run_path,
    stored_config,
    stored_start,
)
from eva_agents.cli import config_file
from eva_agents.cli.learning_text import learning_in_words, objects_in_words
from eva_agents.cli.option_flags import given
from eva_agents.cli.own_agent import FORM, own_class
from eva_agents.cli.train_flags import TrainingFlags, environment_flags, parse_flags
from eva_agents.core.regimes import Regime, regime_of
from eva_agents.core.registry import BUILT_IN, class_of, kind_of, presets_of
from eva_agents.sb3.configs import ALGORITHMS, FIXATIONS_ONLY

AGENTS = f"The agents are {', '.join(BUILT_IN)}, or your own as {FORM}."
# These decide the other flags' defaults, so they are read first.
EARLY = {"env": str, "preset": str, "classifier": str, "seed": int, "run_dir": str}
EARLY_KEYWORDS = ("data_dir", "root", "moves", "fovea")


def main(arguments: Sequence[str]) -> None:
    agent, flags = parse(arguments)
    keywords = given(flags.environment)
    run = {key: value for key, value in asdict(flags.run).items() if key != "config"}
    config = getattr(flags, "model", None)
    if (folds := run.pop("folds")) is None:
        trained = eva_agents.train(agent, config=config, recipe=flags.recipe, **run, **keywords)
        report: Any = partial(_print_run, trained)
    else:
        how = {"config": config, "recipe": flags.recipe, "folds": folds}
        report = partial(_print_folds, eva_agents.cross_validate(agent, **how, **run, **keywords))
    if os.environ.get("RANK", "0") == "0":
        report()


def _print_folds(crossed: Any) -> None:
    print(f"Runs: {crossed.run_dir}")
    for number, run in enumerate(crossed.runs, 1):
        accuracy, balanced = run.result["test_accuracy"], run.result["balanced_accuracy"]
        print(f"Fold {number}: accuracy {accuracy:.2%}, balanced accuracy {balanced:.2%}")
    print("Test accuracy: {accuracy:.2%} on all {images:,} pictures".format(**crossed.result))
    print(learning_in_words(crossed.result))


def _print_run(trained: Any) -> None:
    result = trained.result
    print(f"Run: {trained.run_dir}")
    print(
        f"Cost: {result['parameters']:,} parameters, {result['episodes']:,} episodes, "
        f"{result['training_tflop']:.1f} TFLOP, {result['training_seconds']:.0f} s"
    )
    for name, key in (("Validation", "val_accuracy"), ("Test", "test_accuracy")):
        if result[key] is not None:
            print(f"{name} accuracy: {result[key]:.2%}")
    if part := result.get("with_object"):
        print(objects_in_words(part))
    if text := learning_in_words(result):  # A run may have had no held-out images.
        print(text)


def parse(arguments: Sequence[str]) -> tuple[Any, Any]:
    """Return the agent and its flags. Defaults come from the config file, preset or stored run."""
    if list(arguments[:1]) == ["--help"]:
        arguments = ["eva", "--help"]
    if not arguments or arguments[0].startswith("-"):
        raise ValueError(f"Name the agent first: eva-gym train AGENT [FLAGS]. {AGENTS}")
    kind, *rest = arguments
    if ":" not in kind and kind not in BUILT_IN:
        raise ValueError(f"Unknown agent {kind!r}. {AGENTS}")
    agent: Any = kind if kind in BUILT_IN else own_class(kind)
    program = f"eva-gym train {kind}"
    early = _early(program, rest, {})
    entries = config_file.read_entries(early.config) if early.config else {}
    early = _early(program, rest, {name: value for (_, name), value in entries.items()})
    start = _start(agent, early)
    run = {"env": start.env, "seed": start.seed, "test": start.test}
    groups = {
        "run": replace(TrainingFlags(**run), preset=start.preset or TrainingFlags.preset),
        "environment": environment_flags(),
        "recipe": start.recipe,
        **({"model": start.config} if start.config else {}),
    }
    groups = config_file.applied(groups, entries, early.config) if entries else groups
    about = f"Train an agent. {AGENTS}{_about_presets(agent, start)}"
    return agent, parse_flags(groups, rest, prog=program, description=about)


def _about_presets(agent: Any, start: Start) -> str:
    if start.properties is None:  # A resumed run has its own settings.
        return ""
    names = ", ".join(presets_of(agent, start.properties))
    chosen = regime_of(start.properties)
    others = "; ".join(regime.value for regime in Regime if regime is not chosen)
    return (
        f"\n\nThe values of --preset are {names}. The defaults below are those of "
        f"{start.preset}, in its version for {chosen.value}. Other environments get the version "
        f"for: {others}."
    )


def _early(program: str, arguments: Sequence[str], defaults: dict[str, Any]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(program, add_help=False, allow_abbrev=False)
    for name, kind in {**EARLY, **dict.fromkeys(EARLY_KEYWORDS, str), "config": Path}.items():
        spellings = {f"--{name}", f"--{name.replace('_', '-')}"}
        default = str(defaults[name]) if name in defaults and name != "config" else None
        parser.add_argument(*spellings, dest=name, type=kind, default=default)
    parser.add_argument(
        "--image-size", "--image_size", nargs="+", default=defaults.get("image_size")
    )
    parser.add_argument(
        "--resume", action=argparse.BooleanOptionalAction, default=defaults.get("resume")
    )
    return parser.parse_known_args(arguments)[0]


def _start(agent: Any, early: argparse.Namespace) -> Start:
    kind = agent if isinstance(agent, str) else kind_of(agent)
    if early.resume:
        agent_class = class_of(agent) if isinstance(agent, str) else agent
        path = run_path(
            early.run_dir, kind, early.env or default_env(vars(early), kind), early.seed, True
        )
        stored = stored_config(path, agent_class)
        if stored and is_kind(stored["kind"], kind):  # `train` refuses another
            own = class_of(stored["kind"]) if isinstance(agent, str) else agent
            return stored_start(path, stored, own)
    if early.classifier and kind in ALGORITHMS and early.preset in (None, TrainingFlags.preset):
        early.preset = FIXATIONS_ONLY
    keywords = {name: getattr(early, name) for name in EARLY_KEYWORDS if getattr(early, name)}
    if size := early.image_size:
        sides = [int(side) if str(side).isdecimal() else side for side in np.ravel(size).tolist()]
        keywords["image_size"] = sides[0] if len(sides) == 1 else tuple(sides)
    start = preset_start(agent, early.preset, early.env, keywords)
    if isinstance(agent, str) or start.config:
        return start
    from eva_agents.core.building import default_config

    return replace(start, config=default_config(agent))
