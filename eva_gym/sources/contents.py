"""The files under a root, sorted into pictures, tables and the rest."""

from functools import cached_property
from pathlib import Path

from eva_gym.sources import listing
from eva_gym.sources.download import Place
from eva_gym.sources.names import has_picture_suffix
from eva_gym.sources.picture_tables import PictureTable, picture_table, table_files


class Contents:
    """Each list is made when it is first needed, and holds paths under the root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.unreadable_tables: list[str] = []  # with their faults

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
                found.append(picture_table(self.root / file, self.root, self.pictures))
            except ValueError as error:
                self.unreadable_tables += [] if file.lower().endswith(".txt") else [str(error)]
        return list(filter(None, found))

    def place(self, written: Place) -> Path:
        """A table or a folder of boxes may be named from inside the root."""
        path = Path(written or "").expanduser()
        return path if path.exists() or not (self.root / path).exists() else self.root / path
