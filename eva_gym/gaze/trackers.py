"""Where a table of gaze keeps what we need: in our own columns, or in an eye tracker's."""

import re
from collections.abc import Mapping
from pathlib import Path

from eva_gym.basics.sheets import ROW_NUMBERS, Sheet, Table, no_header, plain_name, possible_tables
from eva_gym.sources.names import FileNames

NEEDED = ("image", "subject", "x", "y")
OPTIONAL = ("duration", "task", "trial", "order", "width", "height", "forced_start")
ANSWERS = {"response": "response answer", "rt": "rt response_time reaction_time"}  # of a trial
# Each of our names with a tracker's titles for it, the best first. A fixation may fill many rows,
# which then share its `event`. `left` and `top` are the picture's place on the screen.
TRACKERS = {
    "EyeLink Data Viewer": {
        "x": "current_fix_x",
        "y": "current_fix_y",
        "subject": "recording_session_label data_file subject",
        "trial": "trial_index trial_label",
        "order": "current_fix_index",
        "duration": "current_fix_duration",
    },
    "Tobii Pro Lab": {
        "x": "fixation_point_x",
        "y": "fixation_point_y",
        "subject": "participant_name participant",
        "image": "presented_media_name presented_stimulus_name",
        "trial": "recording_name",
        "event": "eye_movement_type_index",
        "kind": "eye_movement_type",
        "duration": "gaze_event_duration eye_movement_event_duration",
        "left": "presented_media_position_x",
        "top": "presented_media_position_y",
        "width": "presented_media_width",
        "height": "presented_media_height",
    },
    "Gazepoint": {
        "x": "fpogx",
        "y": "fpogy",
        "subject": "subject",
        "image": "media_name",
        "trial": "media_id",
        "event": "fpogid",
        "valid": "fpogv",
        "duration": "fpogd",
    },
}
REMEDY = " Or say which they are, as in --columns image=stimulus,x=gaze_x (in Python, columns=)."


class Export:
    """A file's columns under our names, and the `tracker` that wrote it, if it is a known one."""

    def __init__(
        self, path: Path, images: FileNames, columns: Mapping[str, str], own_subject: bool
    ) -> None:
        """With `own_subject`, a file that names no subject holds one person's gaze."""
        if unknown := columns.keys() - {*NEEDED, *OPTIONAL, *ANSWERS, "group"}:
            known = ", ".join([*NEEDED, *OPTIONAL, *ANSWERS, "group"])
            raise ValueError(f"There is no column to call {min(unknown)!r}. Use one of: {known}.")
        for table in possible_tables(path):
            self.tracker, places = _places(table, columns)
            if {"x", "y"} <= places.keys():
                break
        else:
            raise no_header(path, [columns.get(name, name) for name in NEEDED], REMEDY)
        if "image" not in places and "image" not in columns:
            found = [at for at in images.columns_in(table) if at not in places.values()]
            # Numbers alone may as well count the trials, as name numbered pictures.
            found = [at for at in found if not all(r[at].isdecimal() for r in table.sample)]
            if len({tuple(row[at] for row in table.sample) for at in found}) == 1:
                places["image"] = found[0]
        own_subject = own_subject or self.tracker == "Gazepoint"
        if "group" in columns.keys() - places.keys():
            raise ValueError(
                f"{path} has no column {columns['group']!r} to group by. It has: "
                f"{', '.join(filter(None, table.header))}."
            )
        for name in ANSWERS.keys() - columns.keys():
            if (at := _best(table, ANSWERS[name])) is not None:
                places[name] = at
        needed = {*NEEDED, *columns} - ({"subject"} - columns.keys() if own_subject else set())
        if missing := sorted(needed - places.keys()):
            raise no_header(path, [columns.get(name, name) for name in missing], REMEDY)

        unit = table.header[places["x"]].lower()
        self.in_shares = bool(self.tracker) and ("norm" in unit or self.tracker == "Gazepoint")
        self.on_picture = bool(self.tracker) and "mcs" in unit  # Tobii's media coordinate system
        if self.tracker and (self.on_picture or not {"left", "top"} <= places.keys()):
            places = {
                k: at for k, at in places.items() if k not in ("left", "top", "width", "height")
            }
        titles = (title for at, title in enumerate(table.header) if at not in places.values())
        self.unused = [title for title in titles if not ROW_NUMBERS.fullmatch(title)]
        self.sheet: Sheet = table.sheet(places)
        person = re.sub(r"_(fixations|all_gaze)$", "", path.stem)
        self.sheet.columns.setdefault("subject", [person] * len(self.sheet.lines))


def _places(table: Table, columns: Mapping[str, str]) -> tuple[str | None, dict[str, int]]:
    told = {}
    for name, title in columns.items():
        exact = [at for at, cell in enumerate(table.header) if cell == title]
        if found := exact or table.columns_named(plain_name(title)):
            told[name] = found[0]
    free = [name for name in (*NEEDED, *OPTIONAL) if name not in columns]
    if {"x", "y"} <= {*columns} or all(map(table.columns_named, "xy")):
        return None, table.places(free) | told
    for tracker, titles in TRACKERS.items():
        if table.columns_named(titles["x"]):
            best = {
                name: _best(table, each) for name, each in titles.items() if name not in columns
            }
            ours = table.places([name for name in ("image", "task") if name in free])
            return tracker, {k: at for k, at in best.items() if at is not None} | ours | told
    return None, table.places(free) | told if told.keys() & {"x", "y"} else {}


def _best(table: Table, titles: str) -> int | None:
    """Of one title in several units, shares of the picture need the fewest assumptions."""
    found = next(filter(None, map(table.columns_named, titles.split())), [])
    found = [at for at in found if "mm" not in table.header[at].lower().partition("(")[2]]
    return max(found, key=lambda at: "norm" in table.header[at].lower(), default=None)
