"""The flags that select the human gaze data and describe its format."""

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
    """The gaze data set. csv means your own recordings, and is the default with --fixations.
    Otherwise the default is visions if --root has trials_properties.json, or else osie.
    """
    root: Path | None = None
    """The folder of the data set, or of your own images."""
    fixations: Path | None = None
    """Your CSV file or eye tracker's export, a folder of them, or a COCO-Search18 JSON file."""
    frame: tuple[float, float] | None = None
    """The width and height at which people saw the pictures, in the units of the coordinates.
    Pass 1 1 if the coordinates run from 0 to 1.
    """
    screen: tuple[float, float] | None = None
    """The screen's width and height, if the coordinates are relative to the screen."""
    fitted: bool = False
    """Pass this if each picture was scaled to fit the screen."""
    columns: str = ""
    """Your file's names for the columns, as in image=stimulus,x=gaze_x,centre=location."""
    rows: Literal["fixations", "samples"] | None = None
    """Whether each row is a fixation or a raw gaze sample.
    Fixations are detected in samples by their dispersion.
    """
    rate: float | None = None
    """The sampling rate in hertz, if the file has no column of times."""
    dispersion: float | None = None
    """The largest spread of a fixation's samples, as width plus height in pixels.
    The default is 3% of the diagonal.
    """
    least_duration: float | None = None
    """The shortest fixation to detect in samples, in milliseconds. The default is 100."""
    origin: Literal["top", "bottom", "centre"] = "top"
    """Where y is 0 in your files or in Gaze-CIFAR-10. Check it with eva-gym inspect."""
    check_placement: bool = True
    """Refuse gaze that lies to one side of the pictures, a sign of wrong coordinates."""
    leave_out: tuple[str, ...] = ()
    """The participants to leave out, for example after a failed calibration."""
    order: Literal["numeric", "alphabetical"] | None = None
    """The sort order that pairs Gaze-CIFAR-10's images with its gaze files, if it is ambiguous."""
    forced_start: bool = False
    """Pass this if each trial began on a fixation cross. The first fixation is then not scored."""
    pixels_per_degree: float | None = None
    """The number of frame pixels in one degree of visual angle.
    With it, distances are measured in degrees, on the stimulus in its true shape.
    """

    def read(self, data_dir: Path | None, by: str | None = None) -> Any:
        """Read the human gaze. `by` names the column that holds each row's group."""
        people = replace(self._read(data_dir, by), pixels_per_degree=self.pixels_per_degree)
        return people.with_forced_starts() if self.forced_start else people

    def checked(self) -> tuple[str, Path]:
        """Return the data set's name and folder. Refuse flags that do not apply to it."""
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
        """Return the flags as keywords of `read_own`."""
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
            raise ValueError(
                "--by names a column of your own gaze file. Pass that file with --fixations."
            )
        if dataset == "coco-search18":
            return gaze.read_coco_search18(root, self.fixations)
        if dataset == "gaze-cifar10":
            return gaze.read_gaze_cifar10(root, self.origin, self.order, data_dir)
        if dataset == "visions":
            return gaze.search.read_visions(root).recordings()
        return gaze.read_osie(root)
