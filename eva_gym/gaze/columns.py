"""Read one gaze table, and map its columns to our names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from eva_gym.basics.sheets import (
    BLANKS,
    ROW_NUMBERS,
    SAMPLE,
    Sheet,
    Table,
    no_header,
    plain_name,
    possible_tables,
)
from eva_gym.gaze.trackers import GAZEPOINT, TRACKERS, Tracker
from eva_gym.sources.names import FileNames

NEEDED = ("image", "subject", "x", "y")
OPTIONAL = ("duration", "task", "trial", "order", "forced_start")
# The picture's position and size on the screen. Each pair is two columns, or one column with cells
# like (799, 675).
PAIRS = {
    "corner": ("left", "top"),
    "centre": ("centre_x", "centre_y"),
    "size": ("width", "height"),
    "end": ("right", "bottom"),
}
PLACING = (*PAIRS, *(name for names in PAIRS.values() for name in names))
IN_ANY_LAYOUT = {
    "time": "time timestamp time_ms",
    "response": "response answer",
    "rt": "rt response_time reaction_time",
}
NAMES = (
    *NEEDED,
    *OPTIONAL,
    *PLACING,
    *IN_ANY_LAYOUT,
    "fixation",
    "valid",
    "group",
    "label",
    "clicked",
)
OUR_EXPORT = {"order", "trial", "width", "height", "forced_start"}  # No tracker writes these.
NONE = "none"  # Given in place of a title, this says that the file has no such column.
PICTURE = "(image|img|picture|pic|stimulus|stim|media)_?"
PLACE = "_?(pos|position|loc|location|offset|origin)_?"
UNCLEAR_PLACE = re.compile(rf"{PICTURE}(({PLACE})?[xy]|[xy]({PLACE}|0))|offset_?[xy]|[xy]_?offset")
PAIR = re.compile(r"[(\[]?\s*(-?[\d.]+)\s*[,;x×]\s*(-?[\d.]+)\s*[)\]]?")
SAY_WHERE = "--columns left=TITLE,top=TITLE or --columns centre_x=TITLE,centre_y=TITLE"
REMEDY = " Or name the columns, as in --columns image=stimulus,x=gaze_x (in Python, columns=)."
PAIR_IN_BRACKETS = re.compile(r"[(\[]-?\d[^,]*,[^,]*$")
NO_FIXATIONS = {"saccade", "blink"}
WITHIN_TRIALS = {
    "valid": "If it marks the rows to keep, pass --columns valid=valid. Otherwise pass --columns "
    "valid=none.",
    "eye": "Keep one eye's rows, or give --columns trial=eye for a scanpath of each eye.",
}


@dataclass(frozen=True)
class Columns:
    sheet: Sheet
    titles: dict[str, str]  # the file's column title for each of our names
    tracker: Tracker | None
    unused: list[str]
    questions: list[str]  # about unused columns that may change what the gaze means
    pairs: list[str]  # unused titles whose cells are like (799, 675)


def read_columns(
    path: Path, images: FileNames, told: Mapping[str, str], person: str, in_folder: bool
) -> Columns:
    """Read a gaze table. `told` maps our names to the column titles that the user gave.

    `person` is used as the subject if the file has no subject column.
    """
    if unknown := told.keys() - set(NAMES):
        raise ValueError(
            f"--columns does not know the name {min(unknown)!r}. Use one of: {', '.join(NAMES)}."
        )
    for table in possible_tables(path):
        tracker, choices = _layout(table, told)
        if choices.get("x") and choices.get("y"):
            break
    else:
        raise no_header(path, [told.get(name, name) for name in NEEDED], REMEDY)
    if not choices.get("image") and "image" not in told:
        choices["image"] = _naming_pictures(table, images, choices)
    if not choices.get("valid") and "valid" not in told:
        choices["valid"] = _naming_events(table)
    if "group" in told and not choices["group"]:
        raise ValueError(
            f"{path} has no column {told['group']!r} to group by. It has: "
            f"{', '.join(filter(None, table.header))}."
        )
    needed = {*NEEDED, *(name for name, title in told.items() if title != NONE)}
    if (in_folder or tracker is GAZEPOINT) and told.get("subject", NONE) == NONE:
        needed.remove("subject")
    if missing := sorted(name for name in needed if not choices.get(name)):
        raise no_header(path, [told.get(name, name) for name in missing], REMEDY)

    sheet, places = _filled(table, choices, needed)
    sheet.columns.setdefault("subject", [person] * len(sheet.lines))
    _split_pairs(sheet)
    unused = {
        title: [row[at] for row in table.sample]
        for at, title in enumerate(table.header)
        if at not in places.values() and not ROW_NUMBERS.fullmatch(title)
    }
    pairs = [title for title, cells in unused.items() if cells and PAIR_IN_BRACKETS.match(cells[0])]
    questions = _about_rows(sheet, unused, told)
    if not (told.keys() & set(PLACING) or sheet.columns.keys() & {"left", "centre_x"}):
        questions += _about_place(unused, pairs)
    titles = {name: table.header[at] for name, at in places.items()}
    return Columns(sheet, titles, tracker, list(unused), questions, pairs)


def _about_place(unused: Iterable[str], pairs: list[str]) -> list[str]:
    """Ask about columns such as image_x, which could be a corner, a centre or something else."""
    if titles := [title for title in unused if UNCLEAR_PLACE.fullmatch(plain_name(title))]:
        remedy = SAY_WHERE
    elif titles := [title for title in pairs if re.fullmatch(PICTURE + PLACE, plain_name(title))]:
        remedy = "--columns corner=TITLE or --columns centre=TITLE"
    else:
        return []
    return [
        f"{' and '.join(titles[:2])} may say where the picture lay on the screen. If so, give "
        f"{remedy}. If not, give --columns corner=none."
    ]


def _about_rows(sheet: Sheet, unused: dict[str, list[str]], told: Mapping[str, str]) -> list[str]:
    """Ask about unused columns that change within a trial, since they may select its rows."""
    keys = (sheet.columns[name] for name in ("image", "subject", "trial") if name in sheet.columns)
    trials, questions = list(islice(zip(*keys, strict=True), SAMPLE)), []
    for title, cells in unused.items():
        name = plain_name(title)
        if name in WITHIN_TRIALS and name not in told:
            rows = set(zip(trials, cells, strict=False))
            if len(rows) > len(set(trials)):
                questions.append(f"The column {title} changes within trials. {WITHIN_TRIALS[name]}")
    return questions


def _naming_events(table: Table) -> list[int]:
    """Return the columns that distinguish fixations from saccades or blinks."""
    words = [{row[at].lower() for row in table.sample} for at in range(len(table.header))]
    return [at for at, seen in enumerate(words) if "fixation" in seen and seen & NO_FIXATIONS]


def _layout(table: Table, told: Mapping[str, str]) -> tuple[Tracker | None, dict[str, list[int]]]:
    """Return the tracker, if it is known, and the candidate columns for each name, best first."""
    given = {name: _titled(table, title) for name, title in told.items()}
    ours = all(table.columns_named(name) for name in "xy")
    tracker = None if ours else next((t for t in TRACKERS if _named(table, t.of_gaze["x"])), None)
    if not (ours or tracker or given.get("x") or given.get("y")):
        return None, {}
    found = {name: _named(table, titles) for name, titles in IN_ANY_LAYOUT.items()}
    found |= _placing(table, told)
    if tracker:
        titles = dict(tracker.of_trials)
        own = _named(table, f"{tracker.of_gaze['x']} {tracker.of_gaze['y']}")
        if set(given.get("x", ())) <= set(own):
            titles |= tracker.of_gaze
        found |= {name: at for name, each in titles.items() if (at := _named(table, each))}
    free = ("image", "task") if tracker else (*NEEDED, *OPTIONAL)
    found |= {name: [at] for name, at in table.places([n for n in free if n not in told]).items()}
    if found.keys() >= OUR_EXPORT:  # In other files, "label" could be an event's label.
        found |= {name: table.columns_named(name) for name in ("label", "clicked")}
    # Columns that the user names for the picture's position or size replace the detected ones.
    for group in (["corner", "centre", "end"], ["size", "end"]):
        names = {name for pair in group for name in (pair, *PAIRS[pair])}
        if any(told.get(name) == NONE for name in names) or told.keys() & set(group):
            found = {name: at for name, at in found.items() if name not in names}
    return tracker, found | given


def _placing(table: Table, told: Mapping[str, str]) -> dict[str, list[int]]:
    """Find column pairs such as left and top, or image_left and image_top. Ignore half a pair."""
    titles = [plain_name(title).replace("center", "centre") for title in table.header]
    bare = [re.sub(f"^{PICTURE}", "", title) for title in titles]
    bare = [{"w": "width", "h": "height"}.get(title, title) for title in bare]
    found: dict[str, list[int]] = {}
    told_place = told.keys() & {"corner", "centre", *PAIRS["corner"], *PAIRS["centre"]}
    for pair, names in PAIRS.items():
        if pair in ("corner", "centre") and (found or (told_place and not told_place & set(names))):
            continue
        if pair == "end" and ("left" not in found or "width" in found):
            continue
        if all(name in bare or name in told for name in names):
            spelt = titles if set(names) <= set(titles) else bare
            found |= {name: [spelt.index(name)] for name in names if name in spelt}
    return found


def _titled(table: Table, title: str) -> list[int]:
    exact = [at for at, cell in enumerate(table.header) if cell == title]
    return [] if title == NONE else exact[:1] or _named(table, plain_name(title))


def _named(table: Table, titles: str) -> list[int]:
    """Return the columns with these titles. Normalised ones come first, and mm are left out."""
    found = [at for title in titles.split() for at in table.columns_named(title)]
    found = [at for at in found if not re.search(r"[(\[].*mm", table.header[at])]
    return sorted(found, key=lambda at: "norm" not in table.header[at].lower())


def _naming_pictures(table: Table, images: FileNames, taken: Mapping[str, list[int]]) -> list[int]:
    used = {at for places in taken.values() for at in places}
    found = [at for at in images.columns_in(table) if at not in used]
    # A column of plain numbers could be a trial counter rather than names of pictures.
    found = [at for at in found if not all(row[at].isdecimal() for row in table.sample)]
    return found if len({tuple(row[at] for row in table.sample) for at in found}) == 1 else []


def _filled(
    table: Table, choices: Mapping[str, list[int]], needed: set[str]
) -> tuple[Sheet, dict[str, int]]:
    """Choose for each name the first candidate column that is not entirely blank."""
    whole = table.sheet({str(at): at for places in choices.values() for at in places})
    places = {}
    for name, options in choices.items():
        filled = [at for at in options if any(map(_is_filled, whole.columns[str(at)]))]
        if filled or name in needed:
            places[name] = (filled or options)[0]
    columns = {name: whole.columns[str(at)] for name, at in places.items()}
    return Sheet(whole.path, whole.lines, columns), places


def _is_filled(cell: str) -> bool:
    # "none" is a class in the road scenes.
    return cell.lower() not in BLANKS or cell.lower() == NONE


def _split_pairs(sheet: Sheet) -> None:
    for pair, names in PAIRS.items():
        if (cells := sheet.columns.pop(pair, None)) is not None:
            halves = {}
            for cell in dict.fromkeys(cells):
                if not (match := PAIR.fullmatch(cell)) and _is_filled(cell):
                    problem = f"the {pair} is {cell!r}. Write two numbers, as in (800, 450)."
                    raise sheet.refusal(cells.index(cell), problem)
                halves[cell] = match.groups() if match else ("", "")
            for half, name in enumerate(names):
                sheet.columns[name] = [halves[cell][half] for cell in cells]
        if len(present := sheet.columns.keys() & set(names)) == 1:
            (other,) = set(names) - present
            raise ValueError(
                f"{sheet.path} gives the picture's {min(present)} without its {other}. Name that "
                f"column too, with --columns {other}=TITLE."
            )
