"""Read a YOLO data set's class names, from `data.yaml` or a list with one name per line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from eva_gym.basics.sheets import read_text

YAML = (".yaml", ".yml")
LISTS = (".names", ".labels", "classes.txt", "labels.txt", "names.txt")


@dataclass(frozen=True)
class YoloNames:
    """YOLO's class names. Without a file of names, classes are named by their numbers."""

    path: Path | None = None
    names: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # all of a `data.yaml`

    @property
    def has_key_points(self) -> bool:
        return "kpt_shape" in self.settings

    def name_of(self, written: str, place: str) -> str:
        number = written.removesuffix(".0")
        if self.path is None or written in self.names.values():
            return self.names.get(number, number)
        if number not in self.names:
            raise ValueError(
                f"{place}: {self.path.name} has no class {written}. It names {len(self.names)}, "
                "which are numbered from 0. Add the name, or correct the number."
            )
        return self.names[number]


def is_a_yolo_data_set(root: Path) -> bool:
    """Return whether the root has a labels folder, and YAML with classes and a train split."""
    files = [path for path in root.iterdir() if path.suffix.lower() in YAML]
    if not files or not any(any(root.glob(f"{depth}labels/")) for depth in ("", "*/")):
        return False
    return any("train" in names.settings for names in filter(None, map(read_names, files)))


def may_hold_names(file: str) -> bool:
    return file.lower().endswith((*YAML, *LISTS))


def read_names(path: Path) -> YoloNames | None:
    """Read a file of class names. Return None for a YAML file that lists none."""
    settings: Any = {}
    if path.suffix.lower() in YAML:
        try:
            # BaseLoader keeps all values as text, so a class called `no` does not become False.
            settings = yaml.load(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(f"{path} is not YAML: {error}. Correct the file.") from error
        names = settings.get("names") if isinstance(settings, dict) else None
    else:
        names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if not isinstance(names, dict | list):
        return None
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return YoloNames(path, {str(number): str(name) for number, name in pairs}, settings)
