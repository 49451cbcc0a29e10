"""The part of `eva-gym inspect` that shows what was understood of people's gaze."""

from pathlib import Path

from matplotlib.figure import Figure

from eva_agents.cli.people_flags import PeopleFlags
from eva_gym.gaze.inspection import Inspection
from eva_gym.gaze.options import Options


def inspected(flags: PeopleFlags, data_dir: Path | None) -> tuple[str, Figure, list[str]]:
    """What was understood, as text and as a sheet of pictures, and what `gaze` would refuse."""
    dataset, root = flags.checked()
    if dataset == "csv" and flags.fixations:
        found = Inspection.of_tables(root, flags.fixations, Options(**flags.table_options()))
    else:
        found = Inspection.of_recordings(flags.read(data_dir))
    return found.text(flags.pixels_per_degree), found.sheet(), found.faults
