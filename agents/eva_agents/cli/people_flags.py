"""The flags that say whose gaze to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class PeopleFlags:
    """Human gaze."""

    dataset: Literal["osie", "gaze-cifar10", "coco-search18", "csv"] = "osie"
    """Whose gaze. csv is your own: give --fixations."""
    root: Path | None = None
    """The data set's folder, or that of your own images."""
    fixations: Path | None = None
    """Your CSV file (image, subject, x, y), or one of COCO-Search18's JSON files."""
    frame: tuple[float, float] | None = None
    """The width and height that CSV coordinates run to, if not the image's or the data set's."""
    origin: Literal["top", "bottom"] = "top"
    """Where y is 0, in Gaze-CIFAR-10 and in CSV files. Check it in overlays.png."""
    order: Literal["numeric", "alphabetical"] | None = None
    """In which Gaze-CIFAR-10's images pair with its gaze files, if that is in doubt."""

    def read(self, data_dir: Path | None) -> Any:
        from eva_gym import gaze

        if self.root is None:
            raise ValueError("Name the folder of the gaze data set with --root DIR.")
        if self.dataset == "csv":
            if self.fixations is None:
                raise ValueError("With --dataset csv, name the file with --fixations.")
            return gaze.read_own(self.root, self.fixations, self.frame, self.origin)
        if self.dataset == "coco-search18":
            return gaze.read_coco_search18(self.root, self.fixations)
        if self.fixations:
            raise ValueError(f"{self.dataset} has its own fixations. For yours, add --dataset csv.")
        if self.dataset == "gaze-cifar10":
            return gaze.read_gaze_cifar10(self.root, self.origin, self.order, data_dir)
        return gaze.read_osie(self.root)
