"""Match the names in a table with pictures, however much of the path they include."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from eva_gym.basics.sheets import Table
from eva_gym.sources.pictures import PICTURE_SUFFIXES


class FileNames:
    """An index of pictures. A name may omit leading folders or the extension, or add folders.

    A name never matches across folders: `inverted/face.png` does not match `upright/face.png`.
    """

    def __init__(
        self, files: Iterable[str], root: Path | None = None, ignores_folders: bool = False
    ) -> None:
        """`ignores_folders` allows matches across folders, as runs of formats 1 and 2 did."""
        self._ignores_folders = ignores_folders
        self._files = dict.fromkeys(files)
        self._by_tail, self._by_path = defaultdict(list), defaultdict(list)
        self._folders: set[str] = set()  # folder names that cannot stand for the root
        # For each picture, the first name that started above the root.
        self._root_called: dict[str, tuple[str, str]] = {}
        for file in self._files:
            for parts in _forms(file):
                self._by_path[parts].append(file)
                self._folders.update(parts[:-1])
                for first in range(len(parts)):
                    self._by_tail[parts[first:]].append(file)
        if root is not None:
            root = root.resolve()
            self._folders |= {_folded(path.name) for path in root.parent.glob("*/")}
            self._folders -= {_folded(root.name)}

    def candidates(self, written: str) -> list[str]:
        return self._match(written)[0]

    def columns_in(self, table: Table) -> list[int]:
        """Return the columns that mostly name pictures, preferring those with file extensions."""
        found = {}
        for at in range(len(table.header)):
            cells = [row[at] for row in table.sample if row[at]]
            if 2 * sum(bool(self.candidates(cell)) for cell in cells) > len(cells):
                found[at] = any(map(has_picture_suffix, cells))
        return [at for at, whole in found.items() if whole] or list(found)

    def meant_by(self, written: str, place: str) -> str:
        """Return the one picture that a name refers to. `place` locates the name in errors."""
        found, above = self._match(written)
        if len(found) > 1:
            many = ", ".join(found[:3])
            raise ValueError(f"{place}: {written!r} may be any of {many}. Write its folder too.")
        if not found:
            raise ValueError(
                f"{place}: {written!r} is none of the images. Add the picture, or correct its name "
                "and its folder."
            )
        if above:
            folder, other = self._root_called.setdefault(found[0], (above, written))
            if folder != above:
                raise ValueError(
                    f"{place}: {written!r} and {other!r} are in different folders, and there is "
                    f"only one {found[0]}. Put the pictures in those folders, under the root."
                )
        return found[0]

    def _match(self, written: str) -> tuple[list[str], str]:
        """Return the matches, and the folder that stands for the root if the name includes one."""
        if written in self._files:
            return [written], ""
        for parts in _forms(written):
            if parts in self._by_tail:
                return self._by_path.get(parts) or self._by_tail[parts], ""
            for first in range(1, len(parts)):
                above, path = parts[first - 1], parts[first:]
                if self._ignores_folders and path in self._by_tail:
                    return self._by_tail[path], ""
                if path in self._by_path and (len(path) > 1 or above not in self._folders):
                    return self._by_path[path], above
        return [], ""


def has_picture_suffix(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES)


def _forms(name: str) -> list[tuple[str, ...]]:
    """Return a path's parts, and the same parts without a picture's extension."""
    written = _folded(name).replace("\\", "/").split("/")
    parts = tuple(part for part in written if part not in ("", ".", ".."))
    if parts and has_picture_suffix(parts[-1]):
        return [parts, (*parts[:-1], parts[-1].rpartition(".")[0])]
    return [parts]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
