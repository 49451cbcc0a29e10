"""Summarise how a folder was read, in words and tables."""

from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from eva_gym.basics.tables import markdown
from eva_gym.sources import listing
from eva_gym.sources.boxes import OTHER
from eva_gym.sources.data_set import DataSet
from eva_gym.sources.faults import counted, some_of
from eva_gym.sources.trained_on import LEFT_OUT, PARTS

MAX_ROWS = 100
FITTED = {
    "pad": "between black margins",
    "stretch": "stretched",
    "crop": "cropped about the centre",
}


def summary(data: DataSet) -> str:
    notes = "\n".join(data.notes + data.splitting.notes)
    sections = [notes, _classes(data), _sizes(data), _boxes(data), _groups(data), _left_out(data)]
    return "\n\n".join(filter(None, sections))


def census(root: Path) -> str:
    """Count the files in each folder by their extension, for when no labels were found."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for file in sorted(listing.files(root, root)):
        counts[listing.folder_of(file) or "."][PurePosixPath(file).suffix.lower() or "other"] += 1
    rows = [
        {"Folder": folder, "Files": some_of([f"{n:,} {kind}" for kind, n in each.most_common()], 5)}
        for folder, each in counts.items()
    ]
    return _table(rows, "folders") if rows else "The folder holds no files."


def _classes(data: DataSet) -> str:
    counts = Counter((data.labels[name], part) for name, part in data.splitting.part_of.items())
    totals = Counter(data.splitting.part_of.values())
    parts = [part for part in PARTS if part != LEFT_OUT or totals[part]]
    rows = [{"Class": k, **{part: counts[k, part] for part in parts}} for k in data.layout.classes]
    all_classes = {
        "Class": f"all {counted(len(rows), 'class')}",
        **{part: totals[part] for part in parts},
    }
    return _table([all_classes, *rows], "classes")


def _sizes(data: DataSet) -> str:
    sizes = Counter(tuple(entry["size"]) for entry in data.entries.values())
    commonest = [f"{width}×{height} ({count:,})" for (width, height), count in sizes.most_common()]
    text = f"Sizes: {some_of(commonest, 4)}."
    if len(sizes) > 1:
        by_area = sorted(sizes, key=np.prod)
        text += " They run from {}×{} to {}×{}.".format(*by_area[0], *by_area[-1])
    if not (size := data.decoded.pixels.size):
        return f"{text}\nThe agent gets each picture at its own size."
    fit = FITTED[data.decoded.preparation.fit]
    return f"{text}\nThe agent gets each picture at {size[1]}×{size[0]}, {fit}."


def _boxes(data: DataSet) -> str:
    if data.layout.boxes is None:
        return "Boxes: none were read."
    sides, pictures = defaultdict(list), Counter[int]()
    for name, entry in data.entries.items():
        boxes, (left, top, right, bottom) = data.layout.boxes[name], entry["box"]
        height, width = data.decoded.pixels.size or (bottom - top, right - left)
        zoom = np.array([width / (right - left), height / (bottom - top)])
        for box in boxes:
            sides[int(box[4])].append([*(box[2:4] - box[:2]), *(zoom * (box[2:4] - box[:2]))])
        pictures.update({int(kind) for kind in boxes[:, 4]})
    rows = []
    for kind in sorted(sides, key=lambda kind: (kind == OTHER, kind)):
        width, height, seen_width, seen_height = np.median(sides[kind], axis=0)
        rows.append(
            {
                "Boxes of": "other objects" if kind == OTHER else data.layout.classes[kind],
                "Boxes": len(sides[kind]),
                "Pictures": pictures[kind],
                "Median size": f"{width:.0f}×{height:.0f}",
                "As the agent gets it": f"{seen_width:.0f}×{seen_height:.0f}",
            }
        )
    return _table(rows, "classes") if rows else "Boxes: none is left."


def _groups(data: DataSet) -> str:
    members = defaultdict(list)
    for name, group in data.group_of.items():
        members[group].append(name)
    groups = sorted((each for each in members.values() if len(each) > 1), key=len, reverse=True)
    if not groups:
        return "Groups: none. Each picture is taken to be independent."
    examples = "".join(f"\n- {some_of(each)}" for each in groups[:3])
    related = counted(sum(map(len, groups)))
    return (
        f"Groups: {related} fall into {counted(len(groups), 'group')} of copies or relatives, "
        f"each of which stays in one split. The largest are:{examples}"
    )


def _left_out(data: DataSet) -> str:
    kinds = {
        "Left out of the score, as copies or relatives": data.splitting.left_out,
        "Copies that stay in two splits": data.leaks_kept(),
    }
    return "\n\n".join(
        f"{title}:" + "".join(f"\n- {k} ({a}): {b} ({c})" for k, (a, b, c) in sorted(leaks.items()))
        for title, leaks in kinds.items()
        if leaks
    )


def _table(rows: list[dict[str, object]] | list[dict[str, str]], noun: str) -> str:
    more = f"\n\nand {len(rows) - MAX_ROWS:,} more {noun}" if len(rows) > MAX_ROWS else ""
    return markdown(rows[:MAX_ROWS]) + more
