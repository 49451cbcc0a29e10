"""The `eva-gym` command. Each subcommand parses its flags, calls the API and prints the result."""

import argparse
import atexit
import gc
import importlib
import io
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import gymnasium as gym

from eva_agents.cli.common_flags import short_help

COMMANDS = {
    "inspect": "check how a folder of pictures, its boxes, or human gaze data is read",
    "train": "train an agent",
    "eval": "measure the accuracy of a run folder or a shipped agent",
    "sweep": "measure an agent with more scotoma, blur or saccade noise, or less contrast",
    "compare": "train several agents and seeds, and compare them in tables and plots",
    "gaze": "compare agents' scanpaths with human gaze",
    "look": "draw where an agent looks in one picture, and what it believes",
    "play": "play an environment yourself in a browser, or run an experiment on people",
    "predict": "classify unlabelled pictures, and report where the agent looked",
    "export": "export an agent as an ONNX model",
    "report": "write an HTML report on an agent's behaviour",
}
TO_GO_ON = {
    "train": " To go on, repeat the command with --resume.",
    "compare": " Repeat it to go on.",
}
OBJECTS_BETWEEN_COLLECTIONS = 20_000
# Torch reports a lack of memory as an ordinary RuntimeError with one of these phrases.
NO_MEMORY = re.compile(
    r"can't allocate memory|not enough memory|out of memory|size calculation overflow"
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # On Windows, redirected output cannot encode Greek letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="eva-gym", description="Agents that classify an image from a few glimpses."
    )
    parser.add_argument("--version", action="version", version=version("eva-gym"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    if "-h" in arguments:
        print(f"{short_help(command)}\nUse --help for every flag.")
        sys.exit(0)
    if "--help" in arguments:
        print(short_help(command))

    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    usual_format, warnings.formatwarning = warnings.formatwarning, _plain_warning
    # Importing torch creates very many objects, none of them garbage. The garbage collector would
    # spend most of a second scanning them, during the import and again at exit.
    usual_thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        importlib.import_module(f"{__name__}.{command}").main(arguments[1:])
    except (ValueError, OSError, FloatingPointError, gym.error.Error) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not NO_MEMORY.search(str(error)):
            raise
        sys.exit(
            "error: There is not enough memory. Choose a smaller network, --batch-size or "
            f"--image-size. ({str(error).partition(chr(10))[0]})"
        )
    except KeyboardInterrupt:
        print(f"\nStopped.{TO_GO_ON.get(command, '')}", file=sys.stderr)
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
        warnings.formatwarning = usual_format
        gc.set_threshold(*usual_thresholds)


def _plain_warning(message: Any, *_: Any, **__: Any) -> str:
    return f"warning: {message}\n"
