"""Read COCO JSON. General box readers are not used, because they drop `iscrowd`."""

import json
from pathlib import Path
from typing import Any

from eva_gym.sources.annotations.annotated import Annotated, Box
from eva_gym.sources.faults import Faults
from eva_gym.sources.split_folders import split_in

MAX_BYTES = 2**30


def is_coco(path: Path) -> bool:
    if path.stat().st_size > MAX_BYTES:
        return True  # reading it will say that it is too large
    content = path.read_bytes().replace(b"\0", b"")  # so that UTF-16 is recognised too
    return b'"images"' in content and b'"bbox"' in content


def read_coco(path: Path, faults: Faults) -> list[tuple[str, Annotated]]:
    """Return each picture's name, as the file writes it, with its boxes."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"{path} has over {MAX_BYTES >> 20} MB. Remove its segmentation outlines to make it "
            "smaller."
        )
    try:
        content, split, found = read_json(path), split_in(path.stem), {}
        for number, image in enumerate(content["images"], 1):
            size = [float(image.get(side) or 0) for side in ("width", "height")]
            annotated = Annotated(
                f"{path}, image {number}", size=size, split=split, is_exhaustive=True
            )
            found[image["id"]] = str(image["file_name"]), annotated
        kinds = {each["id"]: str(each["name"]) for each in content.get("categories", ())}
        entries = list(content["annotations"])
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}. Correct the JSON.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is not COCO JSON ({error!r}). It needs lists of images and of annotations."
        ) from error
    for number, entry in enumerate(entries, 1):
        place = f"{path}, annotation {number}"
        try:
            left, top, width, height = map(float, entry["bbox"])
            kind = kinds[entry["category_id"]] if kinds else None
            crowd = bool(int(entry.get("iscrowd") or 0))
            box = Box(place, (left, top, left + width, top + height), kind, not crowd)
            found[entry["image_id"]][1].boxes.append(box)
        except (ValueError, KeyError, TypeError) as error:
            faults.add(
                "syntax",
                f"{place} is malformed ({error!r}). It needs a bbox [x, y, width, height], and an "
                "image_id and a category_id that the file lists.",
            )
    return list(found.values())


def read_json(path: Path) -> Any:
    def without_outline(entry: dict[str, Any]) -> dict[str, Any]:
        entry.pop("segmentation", None)  # Outlines would take gigabytes of memory.
        return entry

    return json.loads(path.read_bytes(), object_hook=without_outline)
