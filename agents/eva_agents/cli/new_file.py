"""Output files that never overwrite anything. Commands check the path first, and write last."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import tyro

from eva_gym.basics import writing

FigureFormats = Annotated[
    tuple[Literal["png", "pdf", "svg"], ...], tyro.conf.arg(help="The file formats of the figures.")
]


def check_new(path: Path, *suffixes: str, flag: str = "--out") -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{flag} must end in {' or '.join(suffixes)}, and {path} does not.")
    if path.exists():
        raise FileExistsError(f"{path} exists, and is never overwritten. Choose another {flag}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Make it, or change {flag}.")


def check_new_folder(path: Path) -> None:
    if path.is_file() or any(path.glob("*")):
        raise FileExistsError(f"{path} is not empty, and is never overwritten. Name another.")


def write_new(path: Path, content: bytes) -> None:
    writing.write_new(path, content)
    print(f"Wrote {path}", file=sys.stderr)
