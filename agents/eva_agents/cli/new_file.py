"""An output file that replaces nothing. It is checked before the work, and made after it."""

import sys
from pathlib import Path

from eva_gym.basics import writing


def check_new(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"--out must end in {' or '.join(suffixes)}, and {path} does not.")
    if path.exists():
        raise FileExistsError(f"{path} exists, and is never overwritten. Choose another --out.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Make it, or change --out.")


def write_new(path: Path, content: bytes) -> None:
    writing.write_new(path, content)
    print(f"Wrote {path}", file=sys.stderr)
