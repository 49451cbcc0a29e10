"""What a folder holds, less what operating systems and tools leave in it."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# Every other file in a class folder has to be a picture, so that none is skipped unnoticed.
NOT_PICTURES = (
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".names", ".labels", ".cache"),
    *(".xmp", ".md", ".ini", ".db", ".py", ".ipynb"),
)
LITTER = ("__MACOSX", "__pycache__", "@eaDir", "Icon\r")
# In detection data sets, these folders hold the pictures and their annotations, and are no classes.
PICTURE_FOLDERS = ("images", "image", "img", "imgs", "jpegimages")
ANNOTATION_FOLDERS = ("labels", "label", "annotations", "annotation", "ann", "xml", "xmls", "json")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in LITTER or name.endswith(":Zone.Identifier")


def subfolders(folder: Path) -> dict[str, Path]:
    """Accents are composed in the names, since macOS may have taken them apart."""
    with os.scandir(folder) as entries:
        names = sorted(each.name for each in entries if each.is_dir() and not is_litter(each.name))
    return {unicodedata.normalize("NFC", name): folder / name for name in names}


def subfolders_with_pictures(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in subfolders(folder).items() if any(pictures(path, path))}


def has_pictures(folder: Path) -> bool:
    """In the folder itself."""
    return any(_could_be_picture(path.name) and path.is_file() for path in folder.iterdir())


def pictures(folder: Path, root: Path) -> Iterator[str]:
    """The files that should be pictures, at any depth, as paths under `root`."""
    return filter(_could_be_picture, files(folder, root))


def files(folder: Path, root: Path, inside: tuple[Path, ...] = ()) -> Iterator[str]:
    """Every file at any depth, as a path under `root`. A link that leads back up is skipped."""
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
    """A table of labels, or a file of boxes, may be named from inside the root."""
    path = Path(written).expanduser()
    return root / path if not path.exists() and (root / path).exists() else path


def name_under(root: Path, path: Path) -> str:
    """The file's path under the root, or else its bare name, so that no note reveals a place."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def stem_of(file: str) -> str:
    """The file's name without its folders and its extension."""
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def _could_be_picture(name: str) -> bool:
    return not is_litter(name) and not name.lower().endswith(NOT_PICTURES)
