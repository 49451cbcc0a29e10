"""`eva-gym inspect --root DIR [--fixations FILE] --out FILE.png`."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import tyro

from eva_agents.cli.folder_flags import ResizingFlags
from eva_agents.cli.new_file import check_new, write_new
from eva_agents.cli.people_flags import PeopleFlags

SHARED = ("root", "data_dir")


@dataclass(frozen=True, kw_only=True)
class Flags(PeopleFlags, ResizingFlags):
    """Check how a folder of pictures, or human gaze on them, is read."""

    root: Path = field()
    """The folder of pictures."""
    out: Path | None = None
    """A new .png, .jpg, .pdf or .svg file that shows sample pictures with their boxes or gaze."""
    search18: Annotated[None, tyro.conf.Suppress] = None


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym inspect")
    if flags.out:
        check_new(flags.out, ".png", ".jpg", ".pdf", ".svg")
    if flags.fixations or flags.dataset:
        _refuse(flags, fields(ResizingFlags), "is for labelled pictures, and does nothing for gaze")
        _inspect_gaze(flags)
    else:
        _refuse(
            flags, fields(PeopleFlags), "describes gaze data. Pass the gaze file with --fixations"
        )
        _inspect_folder(flags)


def _inspect_folder(flags: Flags) -> None:
    """Print whatever could be read, and only then report the faults."""
    from eva_agents.api.folder_start import for_pictures
    from eva_gym.sources.contact_sheet import contact_sheet
    from eva_gym.sources.data_set import DataSet
    from eva_gym.sources.faults import Faults
    from eva_gym.sources.files import checked_root
    from eva_gym.sources.folder import ROOT
    from eva_gym.sources.layout import read_layout
    from eva_gym.sources.options import FolderOptions
    from eva_gym.sources.preparation import Preparation
    from eva_gym.sources.summary import census, summary

    root, faults, data = checked_root(flags.root, ROOT), Faults(), None
    names = {each.name for each in fields(FolderOptions)}
    options = FolderOptions(**{k: x for k, x in flags.folder_keywords().items() if k in names})
    preparation = Preparation().changed(flags.fit, flags.bit_depth, flags.pages)
    if (size := flags.image_size) is None:  # Use the size that `train eva` would choose.
        size = for_pictures("eva", None, "EvaImageFolder-v0", {"root": root}, True)[1]["image_size"]
    with faults.caught("layout"):
        layout = read_layout(root, options, faults)
        data = DataSet(root, layout, options, size, preparation, flags.data_dir, faults)
    if data and data.labels:
        print(summary(data))
        _write(flags.out, lambda: contact_sheet(data))
        for split in {"val", "test"} - {*data.splitting.part_of.values()}:
            faults.add(
                "splits", f"There are no images for a {split} split. Add some to each class."
            )
    else:
        print(census(root))
    faults.check(root)


def _inspect_gaze(flags: Flags) -> None:
    from eva_gym.gaze.inspection import Inspection
    from eva_gym.gaze.options import Options

    dataset, root = flags.checked()
    if dataset == "csv" and flags.fixations:
        found = Inspection.of_tables(root, flags.fixations, Options(**flags.table_options()))
    else:
        found = Inspection.of_recordings(flags.read(flags.data_dir))
    print(found.text(flags.pixels_per_degree))
    _write(flags.out, found.sheet)
    if found.faults:
        raise ValueError("\n".join(found.faults))


def _write(path: Path | None, draw: Any) -> None:
    from eva_gym.basics.figures import rendered

    sys.stdout.flush()
    if path:
        write_new(path, rendered(draw(), path.suffix.lower()[1:]))
    else:
        print("To see the pictures too, add --out FILE.png.", file=sys.stderr)


def _refuse(flags: Flags, options: Iterable[Any], reason: str) -> None:
    for each in options:
        if each.name not in SHARED and getattr(flags, each.name) != each.default:
            raise ValueError(f"--{each.name.replace('_', '-')} {reason}.")
