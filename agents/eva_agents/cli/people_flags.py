"""The flags that say whose gaze to read."""

from dataclasses import dataclass, replace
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
    """Your CSV file or a tracker's export, a folder of them, or a JSON file of COCO-Search18."""
    frame: tuple[float, float] | None = None
    """The width and height that CSV coordinates run to, if not the image's or the data set's."""
    screen: tuple[float, float] | None = None
    """The screen's width and height, if coordinates are its and the pictures lay in its middle."""
    columns: str = ""
    """The file's own names for our columns, as in image=stimulus,x=gaze_x,y=gaze_y."""
    rows: Literal["fixations", "samples"] | None = None
    """What a row of the file is. Raw samples are joined into fixations."""
    origin: Literal["top", "bottom"] = "top"
    """Where y is 0, in Gaze-CIFAR-10 and in CSV files. Check it in overlays.png."""
    order: Literal["numeric", "alphabetical"] | None = None
    """In which Gaze-CIFAR-10's images pair with its gaze files, if that is in doubt."""
    forced_start: bool = False
    """Each trial began on a fixation cross, so its first fixation is not scored."""
    pixels_per_degree: float | None = None
    """Of the frame. With it, distances are in degrees, in the stimulus's own shape."""

    def read(self, data_dir: Path | None, by: str | None = None) -> Any:
        """`by` is the column that holds each row's group."""
        people = replace(self._read(data_dir, by), pixels_per_degree=self.pixels_per_degree)
        return people.with_forced_starts() if self.forced_start else people

    def _read(self, data_dir: Path | None, by: str | None) -> Any:
        from eva_gym import gaze

        if self.root is None:
            raise ValueError("Name the folder of the gaze data set with --root DIR.")
        if self.dataset == "csv":
            if self.fixations is None:
                raise ValueError("With --dataset csv, name the file with --fixations.")
            columns = self._columns() | ({"group": by} if by else {})
            how: Any = {"screen": self.screen, "columns": columns, "rows": self.rows}
            return gaze.read_own(self.root, self.fixations, self.frame, self.origin, **how)
        if self.screen or self.columns or self.rows or by:
            raise ValueError(
                "--by, --screen, --columns and --rows are for your file: add --dataset csv."
            )
        if self.dataset == "coco-search18":
            return gaze.read_coco_search18(self.root, self.fixations)
        if self.fixations:
            raise ValueError(f"{self.dataset} has its own fixations. For yours, add --dataset csv.")
        if self.dataset == "gaze-cifar10":
            return gaze.read_gaze_cifar10(self.root, self.origin, self.order, data_dir)
        return gaze.read_osie(self.root)

    def _columns(self) -> dict[str, str]:
        pairs = [part.partition("=") for part in self.columns.split(",") if part.strip()]
        if not all(title.strip() for _, _, title in pairs):
            raise ValueError(f"Write --columns like x=gaze_x,y=gaze_y, not {self.columns!r}.")
        return {name.strip().lower(): title.strip() for name, _, title in pairs}
