"""Find related pictures, which must stay in the same split."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from eva_gym.basics.sheets import BLANKS, plain_name
from eva_gym.sources.cache import Entry
from eva_gym.sources.copies import near_copies
from eva_gym.sources.faults import Faults
from eva_gym.sources.files import Labelled
from eva_gym.sources.picture_tables import PictureTable
from eva_gym.sources.split_folders import is_only_a_split

INDIVIDUALS = "patient|subject|participant|lesion"
UNITS = "person|individual|donor|animal|specimen|case|slide|video|group"
ID = r"_?(instance)?_?(id|uid|identifier|no|nr|nbr|num|number|code|name|key|#)"
GROUP_COLUMN = re.compile(
    rf"({INDIVIDUALS}|{UNITS}|subj|study)({ID})?|.*({INDIVIDUALS}|subj|study){ID}"
)
GROUP_IN_PATH = re.compile(rf"(?<![a-z])({INDIVIDUALS})[ _-]?(?:id)?[ _-]?0*(\d+)", re.IGNORECASE)
ROBOFLOW = re.compile(r"([^/]+?)[._-]rf[._-][0-9a-z]{20,32}[^/]*$", re.IGNORECASE)
NO_GROUP = (*BLANKS, "unknown", "-1")
Tie = tuple[str, Hashable]  # a picture, and a key that related pictures share
_latest_search: dict[bytes, np.ndarray] = {}  # cached, since a run loads its folder once per split


def ties_by_columns(
    tables: Sequence[PictureTable], told: str | None, besides: Collection[str], faults: Faults
) -> dict[str, list[Tie]]:
    """Read the group columns that the user named in `told`, or else those with a usual title."""
    wanted = {plain_name(name): name for name in told.split(",")} if told else {}
    found: dict[str, list[Tie]] = {}
    for table in tables:
        for at in table.other_columns:
            title, is_label = plain_name(table.header[at]), table.header[at] in besides
            if title in wanted if wanted else is_group_column(title) and not is_label:
                known = (pair for pair in table.column(at) if pair[1].lower() not in NO_GROUP)
                found.setdefault(title, []).extend((n, (title, _id(cell))) for n, cell in known)
    titles = ", ".join(dict.fromkeys(t.header[at] for t in tables for at in t.other_columns))
    for name in (name for title, name in wanted.items() if title not in found):
        choices = f"one of the columns {titles}, " if titles else ""
        faults.add(
            "groups",
            f"No table that names the pictures has a column {name!r}. Give --groups {choices}"
            "folders or none.",
        )
    return found


def is_group_column(title: str) -> bool:
    return bool(GROUP_COLUMN.fullmatch(plain_name(title)))


def may_name_groups(table: Path) -> bool:
    """Return whether an unreadable table seems to mention patients or other individuals."""
    with table.open("rb") as file:
        return bool(re.search(INDIVIDUALS.encode(), file.read(4096), re.IGNORECASE))


def ties_by_folder(labels: Labelled, faults: Faults) -> list[Tie]:
    """Group pictures by their topmost folder that is not a class, a split or common to all.

    Folders with the same name in two classes or splits count as one group.
    """
    paths = {name: normalize("NFC", name).split("/")[:-1] for name in labels}
    shared = set.intersection(*map(set, paths.values())) if paths else set()
    ties: list[Tie] = []
    for name, folders in paths.items():
        if labels[name] in folders:  # Remove it only once: patient 1 may also have class 1.
            folders.remove(labels[name])
        own = [each for each in folders if each not in shared and not is_only_a_split(each)]
        ties += [(name, ("folder", each)) for each in own[:1]]
    if not ties:
        faults.add("groups", "--groups folders needs a folder for each group, and there is none.")
    return ties


def ties_by_path(names: Collection[str]) -> list[Tie]:
    """Group pictures by paths like `ill/patient_07/scan.png`, and by Roboflow's source names."""
    found = ((name, GROUP_IN_PATH.search(name)) for name in names)
    ties: list[Tie] = [(name, (match[1].lower(), match[2])) for name, match in found if match]
    return ties + [
        (name, ("source", match[1])) for name in names if (match := ROBOFLOW.search(name))
    ]


def exact_copies(entries: Mapping[str, Entry]) -> list[Tie]:
    return [(name, entry["pixels"]) for name, entry in entries.items()]


def copies(labels: Labelled, entries: Mapping[str, Entry], sketches: np.ndarray) -> Iterator[Tie]:
    """Yield ties between exact copies, near copies, and Roboflow's variants of one picture."""
    yield from exact_copies(entries)
    for name in entries:
        if sibling := ROBOFLOW.search(name):
            # Each class folder may have had its own 1.jpg.
            own_class = labels[name] if labels[name] in name.split("/") else None
            yield name, ("roboflow", sibling[1], own_class)
    distinct = {entry["pixels"]: name for name, entry in entries.items()}
    digests = np.array(sorted(distinct), np.int64)  # so that the result does not depend on names
    names = [distinct[digest] for digest in digests.tolist()]
    classes = np.unique([labels[name] for name in names], return_inverse=True)[1]
    if (key := digests.tobytes() + classes.tobytes()) not in _latest_search:
        rows = np.array([entries[name]["number"] for name in names])
        _latest_search.clear()
        _latest_search[key] = near_copies(sketches, rows, classes)
    yield from ((names[one], int(digests[other])) for one, other in _latest_search[key])


def connected(names: Iterable[str], ties: Iterable[Tie]) -> dict[str, int]:
    """Return each picture's group number. Groups are the connected components of the ties."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers = {name: number for number, name in enumerate(names)}
    first: dict[Hashable, int] = {}
    pairs = [(numbers[n], first.setdefault(tie, numbers[n])) for n, tie in ties if n in numbers]
    ends = np.array(pairs, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs), bool), tuple(ends)), shape=(len(numbers),) * 2)
    return dict(zip(numbers, connected_components(graph, directed=False)[1].tolist(), strict=True))


def _id(cell: str) -> str:
    """Normalise an id, because a spreadsheet may save `007` as `7` or `7.0`."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", cell)
    return number[1] if number else cell.casefold()
