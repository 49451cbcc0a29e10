"""`eva-gym train AGENT`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, make_dataclass
from pathlib import Path
from typing import Any, Literal

import tyro

import eva_agents
from eva_agents.registry import BUILT_IN, preset
from eva_gym.checks import one_of


@dataclass(frozen=True)
class RunFlags:
    """What to train, and where."""

    env: str = "EvaCIFAR10-v0"
    """The environment's id. EvaDigits-v0 needs no download."""
    preset: str = "default"
    """Sets the defaults of the recipe and the model: default, long, paper or large."""
    seed: int = 0
    """The same seed gives the same run on the same CPU."""
    run_dir: Path | None = None
    """A new or empty folder; by default one under runs/."""
    resume: bool = False
    """Continue the run that the same flags started."""
    device: str = "auto"
    """A torch device. auto is cuda if there is one, else cpu."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto is bfloat16 where the hardware has it."""
    test: bool = True
    """End by measuring the test split. Use --no-test while tuning."""


@dataclass(frozen=True)
class EnvironmentFlags:
    """None leaves the environment's default."""

    glimpses: int | None = None
    """Glimpses in an episode."""
    fovea: int | None = None
    """The fovea's side in pixels."""
    scales: int | None = None
    """Nested windows, each twice as wide as the last; 1 is the fovea alone."""
    start: Literal["random", "center"] | None = None
    """The first fixation."""
    split: Literal["train", "train+val"] | None = None
    """With train+val there is no validation."""
    data_dir: Path | None = None
    """Where data sets are kept; by default $EVA_GYM_DATA or the user's cache folder."""


def main(arguments: Sequence[str]) -> None:
    kind, flags = _parse(arguments)
    keywords = {key: value for key, value in asdict(flags.environment).items() if value is not None}
    trained = eva_agents.train(
        kind, config=flags.model, recipe=flags.recipe, **asdict(flags.run), **keywords
    )
    if os.environ.get("RANK", "0") != "0":
        return
    result = trained.result
    print(f"Run: {trained.run_dir}")
    print(
        f"Cost: {result['parameters']:,} parameters, {result['episodes']:,} episodes, "
        f"{result['training_tflop']:.1f} TFLOP, {result['training_seconds']:.0f} s"
    )
    for name, key in (("Validation", "val_accuracy"), ("Test", "test_accuracy")):
        if result[key] is not None:
            print(f"{name} accuracy: {result[key]:.2%}")


def _parse(arguments: Sequence[str]) -> tuple[str, Any]:
    """The agent, the environment and the preset are read first: they set the other defaults."""
    if list(arguments[:1]) in (["-h"], ["--help"]):
        arguments = ["eva", "--help"]
    if not arguments or arguments[0].startswith("-"):
        raise ValueError(f"Name the agent first: eva-gym train {'|'.join(BUILT_IN)} [FLAGS]")
    kind, *rest = arguments
    one_of("agent", kind, BUILT_IN)
    program = f"eva-gym train {kind}"
    early = argparse.ArgumentParser(program, add_help=False, allow_abbrev=False)
    early.add_argument("--env", default=RunFlags.env)
    early.add_argument("--preset", default=RunFlags.preset)
    chosen, _ = early.parse_known_args(rest)
    config, recipe = preset(kind, chosen.preset, chosen.env)

    groups = {
        "run": RunFlags(),
        "environment": EnvironmentFlags(),
        "recipe": recipe,
        "model": config,
    }
    flags = make_dataclass("Flags", [(name, type(group)) for name, group in groups.items()])
    return kind, tyro.cli(
        flags,
        default=flags(**groups),
        args=rest,
        prog=program,
        description=f"Train an agent. The agents are: {', '.join(BUILT_IN)}.",
        config=(tyro.conf.OmitArgPrefixes,),
    )
