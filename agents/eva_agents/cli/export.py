"""`eva-gym export RUN --out FILE.onnx`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from eva_agents.cli.new_file import check_new
from eva_agents.cli.run_flags import AgentFlags


@dataclass(frozen=True, kw_only=True)
class Flags(AgentFlags):
    """Export an agent and its retina as an ONNX model that maps images to scores and fixations."""

    out: Path = Path("agent.onnx")
    """The ONNX file to create."""


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym export")
    check_new(flags.out, ".onnx")
    from eva_agents.api.export import export, takes_any_size

    agent = flags.load()
    export(agent, flags.out)
    height, width = ("H", "W") if takes_any_size(agent) else agent.image_size
    print(f"Wrote {flags.out}, which takes uint8 images (N, {height}, {width}, 3)", file=sys.stderr)
