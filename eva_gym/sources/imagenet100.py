"""The hundred ImageNet classes of Tian, Krishnan and Isola (2020)."""

from importlib.resources import files as package_files

from eva_gym.basics.checks import one_of
from eva_gym.sources.annotations.classes import numbered
from eva_gym.sources.box_labels import boxes_beside
from eva_gym.sources.class_folders import labels_from_folders
from eva_gym.sources.class_names import ClassNames
from eva_gym.sources.contents import Contents
from eva_gym.sources.download import Place
from eva_gym.sources.faults import Faults
from eva_gym.sources.files import Files, ImageSize, checked_root, select
from eva_gym.sources.options import FolderOptions
from eva_gym.sources.published import photographs
from eva_gym.sources.source import SPLITS
from eva_gym.sources.split_folders import split_folders
from eva_gym.sources.splitting import Splitting


def load(
    root: Place = None,
    split: str = "train",
    image_size: ImageSize = 224,
    fit: str = "pad",
    data_dir: Place = None,
    boxes: Place = None,
    splits: str | None = None,
) -> Files:
    one_of("split", split, SPLITS)
    folder = checked_root(root, "an ImageNet folder, with a folder for each class in train and val")
    listed = package_files(__package__).joinpath("imagenet100.txt").read_text("ascii")
    classes = sorted(line for line in listed.splitlines() if not line.startswith("#"))
    folders, faults, objects = split_folders(folder, splits), Faults(), None
    if "val" in folders:
        folders.pop("test", None)  # ImageNet's test set has no labels.
    found = labels_from_folders(folder, folders, set(classes))
    present = {(found.given[name], label) for name, label in found.labels.items()}
    for part in dict.fromkeys(found.given.values()):
        for label in (label for label in classes if (part, label) not in present):
            faults.add("classes", f"{part} lacks the class {label}")
    if boxes is not None:
        options, names = FolderOptions(boxes=boxes), ClassNames(None, None)
        placed, _ = boxes_beside(found.labels, Contents(folder), options, names, faults)
        objects = numbered(placed, found.labels, classes, with_crowds=False)
    faults.check(folder)
    splitting = Splitting.as_given(found.given)
    splitting.carve(found.labels, {}, faults)
    parts = {p: {n: found.labels[n] for n in splitting.members(p)} for p in split.split("+")}
    chosen, note = select(parts, split, folder), " ".join(found.notes + splitting.notes)
    return photographs(folder, chosen, classes, note, image_size, fit, data_dir, objects)
