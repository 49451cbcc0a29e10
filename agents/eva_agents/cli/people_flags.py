"""The flags that say whose gaze to read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from eva_gym.sources.search_trials import VISIONS

OF_TABLES = (
    *("frame", "origin", "screen", "fitted", "columns", "check_placement"),
    *("rows", "rate", "dispersion", "least_duration", "leave_out"),
)
FLAGS_OF = {
    "csv": ("fixations", *OF_TABLES),
    "gaze-cifar10": ("origin", "order"),
    "coco-search18": ("fixations",),
    "osie": (),
    "visions": (),
}


@dataclass(frozen=True, kw_only=True)
class PeopleFlags:
    """Human gaze."""

    dataset: Literal["osie", "gaze-cifar10", "coco-search18", "visions", "csv"] | None = None
    """Whose gaze. The default is csv, your own, with --fixations; visions for a root that has
    trials_properties.json; and otherwise osie."""
    root: Path | None = None
    """The data set's folder, or that of your own images."""
    fixations: Path | None = None
    """Your CSV file or a tracker's export, a folder of them, or a JSON file of COCO-Search18."""
    frame: tuple[float, float] | None = None
    """The width and height at which people saw the pictures, or 1 1 for shares of the picture."""
    screen: tuple[float, float] | None = None
    """The screen's width and height, if people's coordinates are the screen's."""
    fitted: bool = False
    """Each picture was scaled to fit the screen."""
    columns: str = ""
    """The file's own names for our columns, as in image=stimulus,x=gaze_x,centre=location."""
    rows: Literal["fixations", "samples"] | None = None
    """What a row of the file is. In raw samples, fixations are found by their dispersion."""
    rate: float | None = None
    """The samples in a second, if the file has no column of times."""
    dispersion: float | None = None
    """The pixels that a fixation spans at most, across plus down; by default 3% of the diagonal."""
    least_duration: float | None = None
    """The shortest fixation to find in samples, in milliseconds. By default it is 100."""
    origin: Literal["top", "bottom", "centre"] = "top"
    """Where people's y is 0, in Gaze-CIFAR-10 and in your files. Check it with eva-gym inspect."""
    check_placement: bool = True
    """Refuse gaze that lies to one side of its pictures."""
    leave_out: tuple[str, ...] = ()
    """The subjects whose gaze is not wanted, as after a failed calibration."""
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

    def checked(self) -> tuple[str, Path]:
        """The data set and its folder. A flag that the data set has no use for is refused."""
        if self.root is None:
            raise ValueError("Name the folder of the gaze data set with --root DIR.")
        published = "visions" if (self.root.expanduser() / VISIONS).is_file() else "osie"
        dataset = self.dataset or ("csv" if self.fixations else published)
        if dataset == "csv" and self.fixations is None:
            raise ValueError("With --dataset csv, name the file with --fixations.")
        for name in ("fixations", "order", *OF_TABLES):
            if name not in FLAGS_OF[dataset] and getattr(self, name) != getattr(PeopleFlags, name):
                homes = " or ".join(each for each, names in FLAGS_OF.items() if name in names)
                raise ValueError(
                    f"--{name.replace('_', '-')} does nothing for --dataset {dataset}. It "
                    f"describes people's files of --dataset {homes}, and never a model's."
                )
        return dataset, self.root

    def table_options(self, by: str | None = None) -> dict[str, Any]:
        """The keywords of `read_own`."""
        pairs = [part.partition("=") for part in self.columns.split(",") if part.strip()]
        if not all(title.strip() for _, _, title in pairs):
            raise ValueError(f"Write --columns like x=gaze_x,y=gaze_y, not {self.columns!r}.")
        columns = {name.strip().lower(): title.strip() for name, _, title in pairs}
        options = {name: getattr(self, name) for name in OF_TABLES}
        return options | {"columns": columns | ({"group": by} if by else {})}

    def _read(self, data_dir: Path | None, by: str | None) -> Any:
        from eva_gym import gaze

        dataset, root = self.checked()
        if dataset == "csv" and self.fixations:
            return gaze.read_own(root, self.fixations, **self.table_options(by))
        if by:
            raise ValueError("--by names a column of your file. Give that with --fixations.")
        if dataset == "coco-search18":
            return gaze.read_coco_search18(root, self.fixations)
        if dataset == "gaze-cifar10":
            return gaze.read_gaze_cifar10(root, self.origin, self.order, data_dir)
        if dataset == "visions":
            return gaze.search.read_visions(root).recordings()
        return gaze.read_osie(root)
