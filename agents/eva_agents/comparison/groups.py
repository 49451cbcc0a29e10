"""Which rows share a table, and which of them may be ranked against each other."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from eva_agents.comparison.records import Record
from eva_agents.comparison.rows import Row, pooled, told_apart
from eva_gym import Retina
from eva_gym.envs.config import BASIC_SENSING, OPTIONS, Sensing
from eva_gym.registration import without_module

WHOLE_IMAGE = "The whole image at once"
# Environment keywords that change how pictures are seen, but not which pictures they are.
OF_SEEING = (*OPTIONS, "image_size", "fit", "wrappers")


@dataclass(frozen=True)
class Group:
    """The rows of a table that had the same sensing, boxes and data. The best comes first."""

    task: str  # the heading of its table
    letter: str  # its name in that table
    sensing: str
    rows: list[Row]

    @property
    def first(self) -> Record:
        return self.rows[0].records[0]

    def rank(self, row: Row) -> int | None:
        """Return a row's rank, or None if it saw more of the whole image than the others."""
        if row.records[0].overview != self.first.overview:
            return None
        alike = (other for other in self.rows if other.records[0].overview == self.first.overview)
        return 1 + sum(int(other.accuracies.mean() > row.accuracies.mean()) for other in alike)


def grouped(records: Iterable[Record]) -> list[Group]:
    rows = pooled(_completed(list(records)))
    runs = [record for row in rows for record in row.records]
    placed = [(row, row.records[0].classifier) for row in rows]
    classifiers = {classifier for _, classifier in placed} - {None}
    for run in runs:
        if (checksum := run.result.get("checksum")) in classifiers:
            placed.append((Row(f"the classifier ({run.name})", [run]), checksum))

    headings = _headings(runs)
    members: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row, classifier in placed:
        run = row.records[0]
        heading = headings[_scored_on(run, runs)]
        others = run.view, run.uses_boxes, run.fingerprints
        members[heading, _sensing(run, classifier), others].append(row)

    def best_first(row: Row) -> tuple[int, float]:
        return row.overview, -row.accuracies.mean()

    groups: list[Group] = []
    for (heading, sensing, _), each in members.items():
        letter = _letter(sum(group.task == heading for group in groups))
        groups.append(Group(heading, letter, sensing, sorted(told_apart(each), key=best_first)))
    return groups


def by_table(groups: list[Group]) -> dict[str, list[Group]]:
    return {each.task: [group for group in groups if group.task == each.task] for each in groups}


def _completed(records: list[Record]) -> list[Record]:
    """Fill in an older record's data fingerprints from similar records, if those agree."""

    def asked_for(record: Record) -> str:
        env = {k: v for k, v in record.settings.items() if k.startswith("env.")}
        kept = sorted(item for item in env.items() if item[0][len("env.") :] not in OF_SEEING)
        return repr([kept, record.split])

    completed = []
    for record in records:
        if "data" not in record.config:
            alike = (x for x in records if "data" in x.config and asked_for(x) == asked_for(record))
            found = {each.fingerprints: each.config["data"] for each in alike}
            unknown = dict.fromkeys(("train", record.split), asked_for(record))
            data = found.popitem()[1] if len(found) == 1 else unknown
            record = replace(record, config=record.config | {"data": data})
        completed.append(record)
    files = {each.fingerprints[1]: each.files for each in completed if each.files}
    return [replace(each, files=files.get(each.fingerprints[1], "")) for each in completed]


def _scored_on(run: Record, runs: list[Record]) -> tuple[Any, ...]:
    """Return a key that identifies the images on which a run was scored, and so its table.

    A fingerprint covers pictures, labels and boxes. Boxes must not split a table, so a digest of
    the folder's files replaces it, unless runs without boxes show that the files were relabelled.
    """
    classes = run.config["spec"]["classes"]
    alike = (x for x in runs if x.files == run.files and x.config["spec"]["classes"] == classes)
    labellings = {each.fingerprints[1] for each in alike if not each.had_boxes}
    if run.files and len(labellings) < 2:
        return run.split, run.files, *classes
    return run.split, run.fingerprints[1]


def _headings(runs: list[Record]) -> dict[tuple[Any, ...], str]:
    tables = defaultdict(list)
    for run in runs:
        tables[_scored_on(run, runs)].append(run)
    headings = {key: _heading(each) for key, each in tables.items()}
    numbered = {}
    for key, heading in headings.items():
        same = [other for other in headings if headings[other] == heading]
        numbered[key] = f"{heading} (set {same.index(key) + 1})" if len(same) > 1 else heading
    return numbered


def _heading(runs: list[Record]) -> str:
    """Return a table's heading, such as `pets: 429 test images in 3 classes`."""
    folders = [run.folder for run in runs if run.folder]
    names = dict.fromkeys(folders or (without_module(run.config["env"]["id"]) for run in runs))
    first = runs[0]
    split = "validation" if first.split == "val" else first.split
    images = f"{first.count(first.split) or ''} {split} images".strip()
    classes = len(first.config["spec"]["classes"])
    return f"{', '.join(names)}: {images}" + (f" in {classes} classes" if classes else "")


def _sensing(record: Record, classifier: str | None) -> str:
    spec = record.config["spec"]
    if record.takes_one_look:
        text = WHOLE_IMAGE
    else:
        start = "center" if record.config["pictures"]["starts_at_center"] else spec["start"]
        glimpses = "1 glimpse" if spec["glimpses"] == 1 else f"{spec['glimpses']} glimpses"
        text = f"{glimpses} of {Retina(spec['fovea'], spec['scales'])}, from a {start} start"
    unusual = [
        each.name
        for each in fields(Sensing)
        if each.name not in BASIC_SENSING and spec[each.name] != each.default
    ]
    text += "".join(f", {name}={spec[name]}" for name in unusual)
    if wrappers := record.config["env"].get("wrappers"):
        text += f", through {' and '.join(wrappers)}"
    return f"{text}; fixations only, for classifier {classifier[:8]}" if classifier else text


def _letter(number: int) -> str:
    """Return a group's letter: A to Z, then AA and so on."""
    before, last = divmod(number, 26)
    return (_letter(before - 1) if before else "") + chr(ord("A") + last)
