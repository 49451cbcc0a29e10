"""Build plain class folders from four public sets of large pictures.

Each folder holds links to the published pictures, and nothing that says where to look. The boxes
go to a table beside it, for measuring and for the runs that learn from boxes.

`--root` is GTSDB's folder for signs. For the other sets it is a folder of a repository on GitHub:

- kolektor: `Datasets` in stoy95536/KolektorSDD_Yolov8_Datasets (81e5cf3)
- idrid: the root of chrisvoncsefalvay/codras (4019600)
- nwpu: `NWPU VHR-10_dataset_coco` in lavish619/DeepLab_NWPU-VHR-10_Dataset_coco (0c0c89f)
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import tyro
from PIL import Image

from eva_gym.basics.tables import as_csv
from eva_gym.sources import signs

Name = Literal["signs", "kolektor", "idrid", "nwpu"]
IDRID_SIZE = (4288, 2848)
# KolektorSDD's items are runs of eight pictures, but for 128 to 134. Its copies show where items
# begin, and this is the only place for the short one that leaves every item a crack.
SHORT_ITEM_END = 135
# Pictures 247 to 254 show the item of 231 to 238 again, in another order.
SAME_ITEM = {31: 29}


class Picture(NamedTuple):
    file: Path
    label: str
    boxes: list[list[float]]  # left, top, right and bottom in pixels, of objects of its class
    split: str = ""
    item: str = ""  # Pictures of one item are listed in a table, so that they stay in one split.


def road_scenes(root: Path) -> Iterator[Picture]:
    """Which speed limit a scene of GTSDB shows, in the splits of EvaSigns-v0."""
    for split in ("train", "val", "test"):
        source = signs.load(root, split)
        for index, (name, label) in enumerate(zip(source.files, source.labels, strict=True)):
            own = source.objects[index][source.objects[index][:, 4] == label, :4]
            corners = source.to_original([index], own.reshape(1, -1, 2)).reshape(-1, 4)
            yield Picture(root / name, signs.CLASSES[label], corners.tolist(), split)


def commutators(root: Path) -> Iterator[Picture]:
    """Whether a surface of KolektorSDD is cracked. `root` is the folder Datasets."""
    for number, file in enumerate(sorted(root.glob("images/*/*.jpg"), key=lambda path: path.name)):
        lines = _rows(root / "labels" / file.parent.name / f"{file.stem}.txt")
        polygons = [line[1:].reshape(-1, 2) * _size(file) for line in lines]
        boxes = [[*each.min(axis=0), *each.max(axis=0)] for each in polygons]
        item = (number + (number >= SHORT_ITEM_END)) // 8
        label = "cracked" if boxes else "sound"
        yield Picture(file, label, boxes, item=f"item{SAME_ITEM.get(item, item)}")


def retinas(root: Path) -> Iterator[Picture]:
    """Whether a fundus of IDRiD has an exudate or a haemorrhage. Class 0 is the optic disc."""
    for file in sorted((root / "images").glob("*.jpg")):
        if _size(file) == IDRID_SIZE and file.with_suffix(".txt").exists():
            lesions = [
                row[1:] * np.tile(IDRID_SIZE, 2)
                for row in _rows(file.with_suffix(".txt"))
                if row[0]
            ]
            boxes = [[x - w / 2, y - h / 2, x + w / 2, y + h / 2] for x, y, w, h in lesions]
            yield Picture(file, "lesion" if boxes else "healthy", boxes)


def aerial_views(root: Path) -> Iterator[Picture]:
    """Which of ten kinds a picture of NWPU VHR-10 shows, among those that show only one."""
    for table in sorted(root.glob("instances_*.json")):
        coco, objects = json.loads(table.read_bytes()), defaultdict(list)
        names = {kind["id"]: kind["name"] for kind in coco["categories"]}
        for each in coco["annotations"]:
            objects[each["image_id"]].append(each)
        for image in coco["images"]:
            if len(kinds := {each["category_id"] for each in objects[image["id"]]}) == 1:
                sides = (each["bbox"] for each in objects[image["id"]])
                boxes = [[x, y, x + w, y + h] for x, y, w, h in sides]
                file = root / "positive image set" / image["file_name"]
                yield Picture(file, names[kinds.pop()], boxes)


def _rows(file: Path) -> list[np.ndarray]:
    return [np.array(line.split(), float) for line in file.read_text().splitlines() if line.strip()]


def _size(file: Path) -> tuple[int, int]:
    with Image.open(file) as picture:
        return picture.size


READERS = {"signs": road_scenes, "kolektor": commutators, "idrid": retinas, "nwpu": aerial_views}


def main(name: Name, /, root: Path, out: Path) -> None:
    """Write the class folders to OUT/NAME, and the boxes to OUT/NAME-boxes.csv.

    Args:
        name: the set.
        root: its folder, as the top of this script describes it.
        out: where the sets are kept.
    """
    rows, items, pictures = [], [], list(READERS[name](root.resolve()))
    for picture in pictures:
        place = Path(picture.split, picture.label, picture.file.name)
        (out / name / place).parent.mkdir(parents=True, exist_ok=True)
        (out / name / place).symlink_to(picture.file)
        items += [{"image": place.as_posix(), "group_id": picture.item}] if picture.item else []
        for box in np.round(picture.boxes, 1).tolist():
            corners = dict(zip(("left", "top", "right", "bottom"), box, strict=True))
            rows.append({"image": place.as_posix(), **corners})
    (out / f"{name}-boxes.csv").write_text(as_csv(rows), encoding="utf-8")
    if items:
        (out / name / "items.csv").write_text(as_csv(items), encoding="utf-8")
    print(f"{out / name} has {len(pictures):,} pictures, with {len(rows):,} boxes.")


if __name__ == "__main__":
    tyro.cli(main)
