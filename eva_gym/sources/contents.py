"""The files under a root, sorted into pictures, tables and the rest."""

from functools import cached_property
from pathlib import Path

from eva_gym.sources import listing
from eva_gym.sources.download import Place
from eva_gym.sources.names import has_picture_suffix
from eva_gym.sources.picture_tables import NoPictureNamed, PictureTable, picture_table, table_files


class Contents:
    """A folder's contents. Each list is built on first use, with paths relative to the root."""

    def __init__(self, root: Path, ignores_folders: bool = False) -> None:
        self.root, self._ignores_folders = root, ignores_folders
        self.unreadable_tables: dict[Path, str] = {}  # each with its error
        self.unusable_tables: list[str] = []  # errors for tables that name only unknown pictures

    @cached_property
    def files(self) -> list[str]:
        return sorted(listing.files(self.root, self.root))

    @cached_property
    def pictures(self) -> list[str]:
        return list(filter(has_picture_suffix, self.files))

    @cached_property
    def tables(self) -> list[PictureTable]:
        """The tables that name the pictures."""
        found = []
        for file in table_files(self.files, self.pictures):
            try:
                found.append(self.table(self.root / file))
            except NoPictureNamed as error:
                self.unusable_tables.append(str(error))
            except ValueError as error:
                if not file.lower().endswith(".txt"):
                    self.unreadable_tables[self.root / file] = str(error)
        return list(filter(None, found))

    def table(self, path: Path) -> PictureTable | None:
        return picture_table(path, self.root, self.pictures, self._ignores_folders)

    def place(self, written: Place) -> Path:
        return listing.found_from(self.root, written or "")
