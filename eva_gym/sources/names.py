"""Which picture a name in a table means, however much of its path was written."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from eva_gym.basics.sheets import Table
from eva_gym.sources.pictures import PICTURE_SUFFIXES


class FileNames:
    def __init__(self, files: Iterable[str]) -> None:
        self._meant = {file: file for file in files}
        self._spelt = defaultdict(list)
        for file in self._meant:
            for spelling in _spellings(file):
                self._spelt[spelling].append(file)

    def candidates(self, written: str) -> list[str]:
        if written in self._meant:
            return [self._meant[written]]
        return next(filter(None, map(self._spelt.get, _spellings(written))), [])

    def columns_in(self, table: Table) -> list[int]:
        """Those that mostly name pictures. If some give whole file names, only they."""
        found = {}
        for at in range(len(table.header)):
            cells = [row[at] for row in table.sample if row[at]]
            if 2 * sum(bool(self.candidates(cell)) for cell in cells) > len(cells):
                found[at] = any(map(has_picture_suffix, cells))
        return [at for at, whole in found.items() if whole] or list(found)

    def meant_by(self, written: str, place: str) -> str:
        """`place` says where it was written, for the error."""
        if written not in self._meant:
            found = self.candidates(written)
            if len(found) != 1:
                many = f"may be any of {', '.join(found[:3])}" if found else "is none of the images"
                raise ValueError(f"{place}: {written!r} {many}. Write the file's name in full.")
            self._meant[written] = found[0]
        return self._meant[written]


def has_picture_suffix(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES)


def _spellings(name: str) -> list[str]:
    """From the fullest to the barest: with ever fewer folders, then without the extension."""
    path = PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))
    tails = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
    bare = [tail.removesuffix(path.suffix) for tail in tails]
    return tails + bare if path.suffix in PICTURE_SUFFIXES else tails
