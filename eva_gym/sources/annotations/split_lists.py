"""The splits that a detection data set states: in `data.yaml`, or in lists such as `train.txt`."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from eva_gym.basics.sheets import read_text
from eva_gym.sources.annotations.yolo_names import YoloNames
from eva_gym.sources.listing import stem_of
from eva_gym.sources.names import FileNames

# A picture in two lists belongs to the earlier one. VOC's trainval also contains its val.
LISTS = {"train": "train", "val": "val", "valid": "val", "trainval": "train", "test": "test"}


def listed_splits(
    root: Path, files: Sequence[str], pictures: Sequence[str], names: Sequence[YoloNames]
) -> dict[str, str]:
    """Return the split of each picture that is listed."""
    file_names, split_of = FileNames(pictures), dict[str, str]()
    places = [(key, each) for key in LISTS for each in _places_in_yaml(root, names, key)]
    if not places:
        texts = sorted(
            (file for file in files if file.lower().endswith(".txt")),
            key=lambda file: "/main/" not in file.lower(),  # VOC has lists for other tasks too
        )
        first = {stem_of(file).lower(): root / file for file in reversed(texts)}
        places = [(key, first[key]) for key in LISTS if key in first]
    for key, path in places:
        if path.is_dir():
            prefix = "" if path == root else f"{path.relative_to(root).as_posix()}/"
            members = [name for name in pictures if name.startswith(prefix)]
        else:
            lines = read_text(path).splitlines()
            members = [name for line in lines for name in file_names.candidates(line.strip())]
        for name in members:
            split_of.setdefault(name, LISTS[key])
    return split_of


def _places_in_yaml(root: Path, names: Sequence[YoloNames], key: str) -> Iterator[Path]:
    """Yield a split's paths. They may be from another machine, so match the longest suffix."""
    for each in (each for each in names if each.path and each.path.is_relative_to(root)):
        assert each.path
        written = each.settings.get(key) or []
        for entry in written if isinstance(written, list) else [written]:
            path = PurePosixPath(f"{each.settings.get('path', '')}/{entry}".replace("\\", "/"))
            parts = [part for part in path.parts if part.strip("/") not in ("", "..")]
            endings = (each.path.parent.joinpath(*parts[n:]) for n in range(len(parts)))
            if found := next((ending for ending in endings if ending.exists()), None):
                yield found
