"""GTSDB (Houben et al., 2013) as classification: which speed limit does a road scene show?"""

import re
import warnings
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from eva_gym.basics.checks import one_of
from eva_gym.sources import pasting
from eva_gym.sources.annotations.annotated import Box
from eva_gym.sources.annotations.placing import fault_of
from eva_gym.sources.boxes import OTHER
from eva_gym.sources.download import Place
from eva_gym.sources.files import NativeFiles, checked_root, decoded_files, select
from eva_gym.sources.pictures import PICTURE_SUFFIXES, upright_size
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.source import SPLITS
from eva_gym.sources.views import Tinted
from eva_gym.sources.windowed import Sample

CLASSES = ("none", "30", "50", "60", "70", "80", "100", "120")
LIMITS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 7: 6, 8: 7}  # GTSDB's ids, and their classes
SCENES, FIRST_TEST, IDS = 900, 600, 43
LINE = re.compile(r"(\d{5})(?:\.\w+)?" + r"\s*[;,\t]\s*(-?\d+)" * 5)
WIDTHS = (17, 110)  # of pasted signs, in pixels: nearly the range of the real ones
OTHER_SIGNS, LIMIT_SIGNS = 2, 3  # the most that are pasted into a scene


class Signs(NativeFiles):
    added_objects = OTHER_SIGNS + LIMIT_SIGNS
    objects: list[np.ndarray]

    def augmented(self, index: int, rng: np.random.Generator) -> Sample:
        """Tint the scene, and paste in signs from the same split, which may change the label."""
        sample = self.sample(index)
        is_mirrored = not sample.label and rng.integers(2)  # A mirrored speed limit is not valid.
        view, _, boxes = sample.mirrored() if is_mirrored else sample
        wanted = [OTHER] * rng.integers(OTHER_SIGNS + 1)
        wanted += rng.integers(1, len(CLASSES), rng.integers(LIMIT_SIGNS + 1)).tolist()
        pools = [self._cutouts[kind] for kind in wanted if kind in self._cutouts]
        cutouts = [pool[rng.integers(len(pool))] for pool in pools]
        view, boxes = pasting.pasted(view, boxes, cutouts, WIDTHS, rng)
        gains = np.exp(rng.uniform(-0.4, 0.4) + rng.uniform(-0.1, 0.1, 3))
        return Sample(Tinted(view, gains), _widest_limit(boxes), boxes)

    @cached_property
    def _cutouts(self) -> dict[int, list[pasting.Cutout]]:
        found = defaultdict(list)
        for index, boxes in enumerate(self.objects):
            for box in boxes:
                found[int(box[4])].append(pasting.cut_out(self.view(index), box))
        return dict(found)


def load(root: Place = None, split: str = "train", data_dir: Place = None) -> Signs:
    one_of("split", split, SPLITS)
    folder = checked_root(root, "GTSDB's folder, with gt.txt beside the scenes 00000 to 00899")
    folder = folder / "FullIJCNN2013" if (folder / "FullIJCNN2013").is_dir() else folder
    files = _scenes(folder)
    boxes = _annotations(folder / "gt.txt", files)
    if missing := sorted(set(range(SCENES)) - files.keys()):
        warnings.warn(
            f"{folder} lacks {len(missing)} of GTSDB's {SCENES} scenes, the first being "
            f"{missing[0]:05}. Results on it are not the benchmark's.",
            stacklevel=2,
        )
    splits: dict[str, dict[str, str]] = {"train": {}, "val": {}, "test": {}}
    for number, name in sorted(files.items()):
        part = "test" if number >= FIRST_TEST else "val" if number // 10 % 5 == 4 else "train"
        splits[part][name] = CLASSES[_widest_limit(boxes[name])]
    chosen = select(splits, split, folder)
    decoded = decoded_files(folder, list(chosen), None, Preparation(), data_dir)
    return Signs(folder, chosen, CLASSES, decoded, "", boxes)


def _widest_limit(boxes: np.ndarray) -> int:
    limits = boxes[boxes[:, 4] != OTHER]
    return int(limits[(limits[:, 2] - limits[:, 0]).argmax(), 4]) if len(limits) else 0


def _scenes(folder: Path) -> dict[int, str]:
    """Return the scenes' files. Skip the folders of cropped signs, which include test signs."""
    files: dict[int, str] = {}
    for path in sorted(folder.glob("[0-9]" * 5 + ".*")):
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            continue
        if (other := files.setdefault(int(path.name[:5]), path.name)) != path.name:
            raise ValueError(f"{folder} has both {other} and {path.name}. Keep one.")
    return files


def _annotations(path: Path, files: dict[int, str]) -> dict[str, np.ndarray]:
    """Return each scene's boxes (K, 5), in pixels."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Give the folder of GTSDB's FullIJCNN2013.zip.")
    found = defaultdict(list)
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        place, cells = f"{path}, line {number}", LINE.fullmatch(line.strip(" \t;,"))
        if not line.strip(" \t;,"):
            continue
        if not cells or not 0 <= int(cells[6]) < IDS:
            raise ValueError(
                f"{place}: {line[:80]!r} is not PICTURE;LEFT;TOP;RIGHT;BOTTOM;CLASS, with a class "
                f"from 0 to {IDS - 1}. Correct it, or take gt.txt from GTSDB again."
            )
        scene, *corners, kind = map(int, cells.groups())
        if scene not in files:
            raise FileNotFoundError(
                f"{place}: the picture {cells[1]} is missing. Put it beside gt.txt."
            )
        size = upright_size(path.parent / files[scene])
        if fault := fault_of(Box(place, corners, None), files[scene], size):
            raise ValueError(fault)
        found[files[scene]].append([*corners, LIMITS.get(kind, OTHER)])
    if not found:
        raise ValueError(f"{path} lists no sign. Take it from GTSDB again.")
    return {name: np.array(found[name], float).reshape(-1, 5) for name in files.values()}
