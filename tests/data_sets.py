"""Small data sets in the layouts of the real ones."""

import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image

import eva_gym

IMAGENET100 = (
    (Path(eva_gym.__file__).parent / "sources/imagenet100.txt").read_text().split("\n")[1:-1]
)


def write_mnist(root, counts=(120, 20)):
    raw, rng = Path(root, "MNIST/raw"), np.random.default_rng(0)
    raw.mkdir(parents=True)
    for prefix, count in zip(("train", "t10k"), counts, strict=True):
        images = rng.integers(1, 256, (count, 28, 28), np.uint8).tobytes()
        labels = (np.arange(count) % 10).astype(np.uint8).tobytes()
        header = struct.pack(">4I", 2051, count, 28, 28)
        (raw / f"{prefix}-images-idx3-ubyte").write_bytes(header + images)
        (raw / f"{prefix}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, count) + labels)


def write_picture(path, seed=0, size=(24, 20)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8)
    Image.fromarray(pixels).save(path)


def photograph(seed, size=(48, 48)):
    """A smooth picture, which survives resizing and compression as a real one does."""
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return Image.fromarray(pixels).resize(size)


def save(picture, path, **how):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **how)


def write_folder(
    root, splits=("train", "val"), classes=("cat", "dog"), count=10, suffix="png", first_seed=0
):
    places = [Path(root, split, name) for split in splits for name in classes]
    for seed, (place, number) in enumerate((p, n) for p in places for n in range(count)):
        write_picture(place / f"{number}.{suffix}", first_seed + seed)
    return Path(root)


def write_gtsdb(root, suffix="ppm"):
    """900 links to one small picture. A third of the scenes have a limit, a third another sign."""
    write_picture(Path(root, f"00000.{suffix}"), size=(136, 80))
    for scene in range(1, 900):
        Path(root, f"{scene:05}.{suffix}").hardlink_to(Path(root, f"00000.{suffix}"))
    kinds = {scene: (38, (1, 2, 3, 4, 5, 7, 8)[scene % 7])[scene % 3 - 1] for scene in range(900)}
    lines = [f"{n:05}.ppm;10;20;30;40;{kind}\n" for n, kind in kinds.items() if n % 3]
    Path(root, "gt.txt").write_text("".join(lines))
    return Path(root)


def write_coco(root, year=2017, count=40):
    """Image n has two instances of category 1 or 3, which together outweigh one of 18.

    The first image of each set has no instance. Val's numbers start at 1000.
    """
    categories = [(18, "dog"), (1, "person"), (3, "car")]
    for name, first in ((f"train{year}", 0), (f"val{year}", 1000)):
        numbers = range(first, first + count)
        prefix = f"COCO_{name}_" if year == 2014 else ""
        images = [{"id": n, "file_name": f"{prefix}{n:012}.jpg"} for n in numbers]
        for image in images:
            write_picture(Path(root, name, image["file_name"]), image["id"])
        instances = [
            {"image_id": n, "category_id": category, "area": area, "segmentation": [[0, 1, 2, 3]]}
            for n in numbers[1:]
            for category, area in ((18, 5.0), (1 + n % 2 * 2, 3.0), (1 + n % 2 * 2, 3.0))
        ]
        content = {"images": images, "annotations": instances}
        content["categories"] = [{"id": number, "name": text} for number, text in categories]
        Path(root, "annotations").mkdir(exist_ok=True)
        Path(root, f"annotations/instances_{name}.json").write_text(json.dumps(content))
    return Path(root)


ROOM = (320, 240)  # width and height


def write_rooms(root, count=4):
    """Smooth pictures, each with one target of 72×72 pixels. Return the trials as CSV rows."""
    rng, rows = np.random.default_rng(0), []
    for number in range(count):
        room = Image.fromarray(rng.integers(0, 256, (15, 20, 3), np.uint8)).resize(ROOM)
        left, top = 130 + 30 * (number % 4), 20 + 40 * (number % 3)
        save(room, Path(root, f"images/room{number}.png"))
        save(room.crop((left, top, left + 72, top + 72)), Path(root, f"templates/cup{number}.png"))
        rows.append([f"room{number}.png", f"cup{number}.png", left, top, left + 72, top + 72])
        rows[-1] += [20 + number, 200]
    return rows


def write_trials(path, rows):
    lines = ["image,target,left,top,right,bottom,start_x,start_y"]
    Path(path).write_text("\n".join(lines + [",".join(map(str, row)) for row in rows]))


def write_visions(root, searches=None, count=4):
    """`searches` maps each person to their points and their limit in each room."""
    rows, size = write_rooms(root, count), {"image_width": ROOM[0], "image_height": ROOM[1]}
    names = ("image", "target", "target_matched_column", "target_matched_row")
    trials = [
        dict(zip(names, row, strict=False))
        | {"target_width": 72, "target_height": 72, **size}
        | {"initial_fixation_column": row[6], "initial_fixation_row": row[7]}
        for row in rows
    ]
    info = {"images_dir": "images/", "targets_dir": "templates/", "receptive_size": [20, 20]}
    files = {"trials_properties.json": trials, "dataset_info.json": info}
    for subject, own in (searches or {}).items():
        files[f"human_scanpaths/subj{subject}_scanpaths.json"] = {
            row[0]: {"subject": subject, "max_fixations": limit + 1, **size}
            | dict(zip("XY", np.transpose(points).tolist(), strict=True))
            for row, (points, limit) in zip(rows, own, strict=True)
        }
    for name, content in files.items():
        Path(root, name).parent.mkdir(exist_ok=True)
        Path(root, name).write_text(json.dumps(content))
    return rows
