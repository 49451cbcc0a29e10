"""Files that are written whole or not at all."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".partial"


def replace_file(path: Path, content: bytes) -> None:
    with _replacing(path) as file:
        file.write(content)


def write_new(path: Path, content: bytes) -> None:
    with new_file(path) as file:
        file.write(content)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """It gets its name once the block has ended well."""
    if path.exists():
        raise FileExistsError(f"{path} exists already. Choose another name, or delete it.")
    try:
        with _replacing(path) as file:
            yield file
    except OSError as error:
        if not error.errno:  # one of ours, which has its remedy
            raise
        raise type(error)(
            f"Could not write {path}: {error.strerror or error}. Nothing is left of it. Free some "
            "space, or choose another place."
        ) from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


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
