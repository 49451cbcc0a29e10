"""Files that are written whole or not at all."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

PARTIAL = ".partial"


def replace_file(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_new(path: Path, content: bytes) -> None:
    if path.exists():
        raise FileExistsError(f"{path} exists already. Choose another name, or delete it.")
    try:
        replace_file(path, content)
    except OSError as error:
        raise type(error)(
            f"Could not write {path}: {error.strerror or error}. Nothing is left of it. Free some "
            "space, or choose another place."
        ) from error


def write_all_new(files: Mapping[Path, bytes]) -> None:
    """With their folders. If one fails, the others are taken away again."""
    with ExitStack() as undo:
        for path, content in files.items():
            for folder in reversed([each for each in path.parents if not each.exists()]):
                folder.mkdir()
                undo.callback(folder.rmdir)
            write_new(path, content)
            undo.callback(path.unlink)
        undo.pop_all()
