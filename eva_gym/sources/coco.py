"""COCO (Lin et al., 2014) as classification: the label is the class with the largest area."""

from collections import Counter, defaultdict
from pathlib import Path

from eva_gym.basics.checks import one_of
from eva_gym.sources.annotations.coco import read_json
from eva_gym.sources.carving import carve
from eva_gym.sources.download import Place
from eva_gym.sources.files import Files, ImageSize, Labelled, checked_root, select
from eva_gym.sources.published import photographs
from eva_gym.sources.search18 import image_number, read_trials
from eva_gym.sources.source import SPLITS

YEARS = (2017, 2014)
NOTE = "The val split is a tenth of every class in COCO's train set. The test split is "


def load(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "pad",
    search18: Place = None,
    data_dir: Place = None,
) -> Files:
    """Load a split. With `search18`, COCO-Search18's images form the test split, and only it."""
    one_of("split", split, SPLITS)
    folder = checked_root(root, "a COCO folder, with annotations, train2017 and val2017, or 2014's")
    year = _year(folder)
    searched = search18 and {image_number(t["name"]) for t in read_trials(Path(search18))}
    sets = ["train"] if split != "test" else ["train", "val"] if searched else ["val"]
    labelled: Labelled = {}
    for name in sets:
        images, classes = _read(folder, f"{name}{year}")
        kept = (n for n in images if not searched or (n in searched) == (split == "test"))
        labelled |= dict(images[number] for number in kept)
    train, val = carve(labelled, 1)
    chosen = select({"train": train, "val": val, "test": labelled}, split, folder)
    note = NOTE + ("COCO-Search18's images." if searched else "COCO's val set.")
    return photographs(folder, chosen, classes, note, image_size, fit, data_dir)


def _year(root: Path) -> int:
    for year in YEARS:
        if any(_annotations(root, f"{name}{year}").is_file() for name in ("train", "val")):
            return year
    raise FileNotFoundError(
        f"{root} has no annotations/instances_train2017.json, nor 2014's. Unpack COCO's "
        "annotations_trainval archive there."
    )


def _annotations(root: Path, name: str) -> Path:
    return root / "annotations" / f"instances_{name}.json"


def _read(root: Path, name: str) -> tuple[dict[int, tuple[str, str]], list[str]]:
    """Return each annotated image's file and class by id, and the classes in COCO's order."""
    path = _annotations(root, name)
    prefix = next((p for p in (name, f"images/{name}") if (root / p).is_dir()), None)
    if prefix is None or not path.is_file():
        raise FileNotFoundError(f"{root} needs both {name}/ and annotations/{path.name}.")
    try:
        content = read_json(path)
        categories = dict(sorted((each["id"], each["name"]) for each in content["categories"]))
        areas: dict[int, Counter[int]] = defaultdict(Counter)
        for instance in content["annotations"]:
            areas[instance["image_id"]][instance["category_id"]] += instance["area"]
        images = {}
        for image in sorted(content["images"], key=lambda image: image["id"]):
            if covered := areas.get(image["id"]):
                largest = max(sorted(covered), key=covered.__getitem__)
                images[image["id"]] = f"{prefix}/{image['file_name']}", categories[largest]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not a file of COCO instance annotations ({error!r}). Download it again."
        ) from error
    return images, list(categories.values())
