"""What a folder holds, less what operating systems and tools leave in it."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# Every other file in a class folder has to be a picture, so that none is skipped unnoticed.
NOT_PICTURES = (".txt", ".csv", ".json", ".xml", ".xmp", ".md", ".ini", ".db", ".py", ".ipynb")
LITTER = ("__MACOSX", "__pycache__", "@eaDir", "Icon\r")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in LITTER or name.endswith(":Zone.Identifier")


def subfolders(folder: Path) -> dict[str, Path]:
    """Accents are composed in the names, since macOS may have taken them apart."""
    with os.scandir(folder) as entries:
        names = sorted(each.name for each in entries if each.is_dir() and not is_litter(each.name))
    return {unicodedata.normalize("NFC", name): folder / name for name in names}


def has_pictures(folder: Path) -> bool:
    """In the folder itself."""
    return any(_could_be_picture(path.name) and path.is_file() for path in folder.iterdir())


def pictures(folder: Path, root: Path) -> Iterator[str]:
    """At any depth, as paths under `root`. Links to folders, which may loop, are not followed."""
    prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not is_litter(entry.name):
                    yield from pictures(folder / entry.name, root)
            elif _could_be_picture(entry.name):
                yield prefix + entry.name


def _could_be_picture(name: str) -> bool:
    return not is_litter(name) and not name.lower().endswith(NOT_PICTURES)
