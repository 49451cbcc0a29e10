"""`eva-gym train AGENT`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, make_dataclass
from pathlib import Path
from typing import Any, Literal

import tyro

import eva_agents
from eva_agents.cli.own_agent import FORM, own_class
from eva_agents.registry import BUILT_IN, preset
from eva_agents.sb3.configs import ALGORITHMS, FIXATIONS_ONLY

AGENTS = f"The agents are {', '.join(BUILT_IN)}, or your own as {FORM}."


@dataclass(frozen=True)
class TrainingFlags:
    """What to train, and where."""

    env: str = "EvaCIFAR10-v0"
    """The environment's id. EvaDigits-v0 needs no download."""
    preset: str = "default"
    """Sets the other defaults: default, paper, long and large (EVA), or pretrained (the CNNs)."""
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
    overview: int | Literal["full"] | None = None
    """The side of the view of the whole image, for agents that have one."""
    split: Literal["train", "train+val"] | None = None
    """With train+val there is no validation."""
    root: Path | None = None
    """The folder of EvaImageFolder-v0, EvaImageNet100-v0 or EvaCOCO-v0."""
    image_size: int | None = None
    """The side to which that folder's images are resized."""
    fit: Literal["crop", "pad", "stretch"] | None = None
    """How they are made square."""
    search18: Path | None = None
    """COCO-Search18's fixation files. Its images are then EvaCOCO-v0's test split."""
    data_dir: Path | None = None
    """Where data sets are kept; by default $EVA_GYM_DATA or the user's cache folder."""


def main(arguments: Sequence[str]) -> None:
    agent, flags = parse(arguments)
    keywords = {key: value for key, value in asdict(flags.environment).items() if value is not None}
    config = getattr(flags, "model", None)
    trained = eva_agents.train(
        agent, config=config, recipe=flags.recipe, **asdict(flags.run), **keywords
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


def parse(arguments: Sequence[str]) -> tuple[Any, Any]:
    """The agent, the environment and the preset are read first: they set the other defaults."""
    if list(arguments[:1]) in (["-h"], ["--help"]):
        arguments = ["eva", "--help"]
    if not arguments or arguments[0].startswith("-"):
        raise ValueError(f"Name the agent first: eva-gym train AGENT [FLAGS]. {AGENTS}")
    kind, *rest = arguments
    if ":" not in kind and kind not in BUILT_IN:
        raise ValueError(f"Unknown agent {kind!r}. {AGENTS}")
    agent: Any = kind if kind in BUILT_IN else own_class(kind)
    program = f"eva-gym train {kind}"
    early = argparse.ArgumentParser(program, add_help=False, allow_abbrev=False)
    early.add_argument("--env", default=TrainingFlags.env)
    early.add_argument("--preset", default=TrainingFlags.preset)
    early.add_argument("--classifier")
    chosen, _ = early.parse_known_args(rest)
    if chosen.classifier and kind in ALGORITHMS and chosen.preset == TrainingFlags.preset:
        chosen.preset = FIXATIONS_ONLY
    config, recipe = preset(kind, chosen.preset, chosen.env)
    if kind not in BUILT_IN and agent.config_type:
        config = agent.config_type()

    groups = {
        "run": TrainingFlags(),
        "environment": EnvironmentFlags(),
        "recipe": recipe,
        **({"model": config} if config else {}),
    }
    flags = make_dataclass("Flags", [(name, type(group)) for name, group in groups.items()])
    return agent, tyro.cli(
        flags,
        default=flags(**groups),
        args=rest,
        prog=program,
        description=f"Train an agent. {AGENTS}",
        config=(tyro.conf.OmitArgPrefixes,),
    )
