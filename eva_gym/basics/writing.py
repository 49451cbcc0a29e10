"""Write files atomically, even while another process writes to the same name."""

import glob
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

PARTIAL = ".partial"
NAME_KEPT = 50  # characters of a file's name in its temporary one, which must fit in 255 bytes


def replace_file(path: Path, content: bytes) -> None:
    with _partial_file(path) as file:
        file.write(content)
        _close(file).replace(path)


def write_new(path: Path, content: bytes) -> None:
    with new_file(path) as file:
        file.write(content)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, which appears only if the block succeeds and its name is still free."""
    with new_files([path]) as (file,):
        yield file


@contextmanager
def new_files(paths: Iterable[Path]) -> Iterator[list[BinaryIO]]:
    """Open several files as `new_file` does. Either all of them appear, or none."""
    paths = list(paths)
    with _explained(paths), ExitStack() as partials, ExitStack() as undo:
        for path in paths:
            if path.exists():
                raise _taken(path)
        files = [partials.enter_context(_partial_file(path)) for path in paths]
        yield files
        for path, file in zip(paths, files, strict=True):
            _publish(_close(file), path)
            undo.callback(path.unlink)
        undo.pop_all()


def write_all_new(files: Mapping[Path, bytes]) -> None:
    """Write the files and make their folders. If one fails, the others are removed again."""
    with ExitStack() as undo:
        for path, content in files.items():
            for folder in reversed([each for each in path.parents if not each.exists()]):
                folder.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, folder)
            write_new(path, content)
            undo.callback(path.unlink)
        undo.pop_all()


def lock_or_refuse(path: Path, refusal: str) -> AbstractContextManager[object]:
    """Take the lock at once, or raise `refusal` if another process has it."""
    try:
        return FileLock(path).acquire(blocking=False)
    except Timeout as error:
        raise FileExistsError(refusal) from error


def leftovers(path: Path) -> list[Path]:
    """Find the temporary files of `path`. Killed processes leave them behind."""
    return list(path.parent.glob(f"{glob.escape(path.name[:NAME_KEPT])}*{PARTIAL}"))


@contextmanager
def _partial_file(path: Path) -> Iterator[BinaryIO]:
    # The files of `tempfile` would be readable by their owner alone.
    partial = path.with_name(f"{path.name[:NAME_KEPT]}.{secrets.token_hex(6)}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            yield file
    finally:
        with suppress(OSError):
            partial.unlink()


def _close(file: BinaryIO) -> Path:
    """Close the file once its content is on the disk, and return its path."""
    file.flush()
    os.fsync(file.fileno())
    file.close()
    return Path(file.name)


def _publish(partial: Path, path: Path) -> None:
    """Give the file its name by linking. Renaming would overwrite a file that just appeared."""
    try:
        os.link(partial, path)
    except OSError:  # The name is taken, or the file system has no hard links.
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise _taken(path) from None
        partial.replace(path)


def _taken(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{path} exists already, perhaps from another command, and is never overwritten. "
        "Choose another name, or delete it."
    )


@contextmanager
def _explained(paths: list[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not error.errno:  # one of ours, which has its remedy
            raise
        raise type(error)(
            f"Could not write {' and '.join(map(str, paths))}: {error.strerror or error}. Nothing "
            "is left of it. Free some space, or choose another place."
        ) from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):  # Another command may have put its files there.
        folder.rmdir()
