"""List a folder's files, without those that operating systems and tools leave behind."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# Any other file in a class folder must be a picture, so that none is skipped unnoticed.
NOT_PICTURES = (
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".names", ".labels", ".cache"),
    *(".xmp", ".md", ".ini", ".db", ".py", ".ipynb"),
)
LITTER = ("__MACOSX", "__pycache__", "@eaDir", "Icon\r")
# In detection data sets, these folders hold pictures and annotations. They are not classes.
PICTURE_FOLDERS = ("images", "image", "img", "imgs", "jpegimages")
ANNOTATION_FOLDERS = ("labels", "label", "annotations", "annotation", "ann", "xml", "xmls", "json")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in LITTER or name.endswith(":Zone.Identifier")


def subfolders(folder: Path) -> dict[str, Path]:
    """Return the subfolders by name. Names are normalised, since macOS decomposes accents."""
    with os.scandir(folder) as entries:
        names = sorted(each.name for each in entries if each.is_dir() and not is_litter(each.name))
    return {unicodedata.normalize("NFC", name): folder / name for name in names}


def subfolders_with_pictures(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in subfolders(folder).items() if any(pictures(path, path))}


def has_pictures(folder: Path) -> bool:
    """Return whether the folder itself, not counting subfolders, holds pictures."""
    return any(_could_be_picture(path.name) and path.is_file() for path in folder.iterdir())


def pictures(folder: Path, root: Path) -> Iterator[str]:
    """Yield the files that should be pictures, at any depth, as paths relative to `root`."""
    return filter(_could_be_picture, files(folder, root))


def files(folder: Path, root: Path, inside: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield every file at any depth, relative to `root`. Skip links that would form a loop."""
    prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
    inside += (folder.resolve(),)
    with os.scandir(folder) as entries:
        for entry in (each for each in entries if not is_litter(each.name)):
            if not entry.is_dir():
                yield prefix + entry.name
                continue
            target = Path(entry.path).resolve()
            if not any(each.is_relative_to(target) for each in inside):
                yield from files(folder / entry.name, root, inside)


def found_from(root: Path, written: str | os.PathLike[str]) -> Path:
    """Resolve a path against the working directory, or else against the root."""
    path = Path(written).expanduser()
    return root / path if not path.exists() and (root / path).exists() else path


def name_under(root: Path, path: Path) -> str:
    """Return a file's path relative to the root, or only its name if it lies elsewhere.

    This keeps the user's directories out of the notes.
    """
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def stem_of(file: str) -> str:
    """Return the file's name without its folders and its extension."""
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def _could_be_picture(name: str) -> bool:
    return not is_litter(name) and not name.lower().endswith(NOT_PICTURES)
