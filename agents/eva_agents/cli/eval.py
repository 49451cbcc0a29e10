"""`eva-gym eval RUN`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

import eva_agents
import eva_gym
from eva_gym.registration import has_splits


@dataclass(frozen=True)
class Flags:
    """Measure an agent's accuracy, with the sensing that it was trained on."""

    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")]
    """A run folder, or the name of a shipped agent."""
    split: Literal["train", "val", "train+val", "test"] = "test"
    """Tune on val; use test only to report."""
    json: bool = False
    """Print the result as JSON."""
    seed: int = 0
    """Decides the first fixations, and any sampling."""
    deterministic: bool = True
    """Take the likeliest fixation. --no-deterministic samples, as the paper does."""
    fixations: Literal["learned", "random", "grid", "center"] | None = None
    """Replace the fixations that the agent was trained with."""
    device: str = "auto"
    """A torch device. auto is cuda if there is one, else cpu."""
    data_dir: Path | None = None
    """Where data sets are kept; by default where the run found them."""


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym eval")
    from eva_agents.runs.loading import read_config

    agent, config = eva_agents.load(flags.run, device=flags.device), read_config(flags.run)
    agent.fixations = flags.fixations or agent.fixations
    env = config["env"]["id"].rpartition(":")[2]  # never import a module that a run names
    if not has_splits(env):
        raise ValueError(
            f"{flags.run} was trained on your own images, which it does not hold. In Python: "
            f"eva_gym.evaluate(eva_agents.load(run), {env!r}, images=..., labels=...)"
        )
    data_dir = flags.data_dir
    if data_dir is None and config.get("data_dir") and Path(config["data_dir"]).is_dir():
        data_dir = config["data_dir"]
    rollouts = eva_gym.evaluate(
        agent,
        env,
        split=flags.split,
        seed=flags.seed,
        deterministic=flags.deterministic,
        data_dir=data_dir,
    )
    report: dict[str, Any] = {
        "accuracy": rollouts.accuracy,
        "images": len(rollouts.labels),
        "env": env,
        "split": flags.split,
        "fixations": agent.fixations,
        "seed": flags.seed,
        "deterministic": flags.deterministic,
        "accuracy_by_glimpse": rollouts.accuracy_by_glimpse.tolist(),
    }
    summary = (
        "Accuracy: {accuracy:.2%} on {images:,} {split} images of {env}, {fixations} fixations"
    )
    print(json.dumps(report) if flags.json else summary.format(**report))
