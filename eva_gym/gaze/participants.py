"""Find the gaze files in a folder that has one file per participant."""

import re
from pathlib import Path

from eva_gym.sources.faults import some_of
from eva_gym.sources.listing import is_litter
from eva_gym.sources.pictures import PICTURE_SUFFIXES

# Files with these suffixes are skipped. Any other could hold gaze, so it is read or refused.
NO_GAZE = (".md", ".pdf", ".docx", ".rtf", ".html", ".py", ".r", ".m", ".ipynb", ".avi", ".mp4")
GAZEPOINT_SUMMARY = "Data_Summary_export"
ENDING = re.compile(r"(_(fixations|all_gaze))?( \(\d+\)|( -)? copy)?$", re.IGNORECASE)


def person_of(file: Path) -> str:
    """Return the participant's name, such as "User 1" for `User 1_fixations (2).csv`."""
    return ENDING.sub("", file.stem, count=1) or file.stem


def files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """Return the participants' files, and a note that lists the files which were skipped."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if not (file.is_dir() or _is_litter(file.relative_to(folder)))
        and file.suffix.lower() not in PICTURE_SUFFIXES
    ]
    tables = [file for file in files if file.suffix.lower() not in NO_GAZE]
    tables = [file for file in tables if not file.name.startswith(GAZEPOINT_SUMMARY)]
    for file in tables:
        if file.parent != folder:
            raise ValueError(
                f"{file} lies in a subfolder, so it would not be read. Put every participant's "
                f"file directly in {folder}, and move other files out of it."
            )
    # Gazepoint writes a person's samples beside their fixations.
    with_fixations = {person_of(file) for file in tables if not _holds_samples(file)}
    tables = [f for f in tables if not (_holds_samples(f) and person_of(f) in with_fixations)]
    if not tables:
        raise ValueError(
            f"{folder} is a folder, and holds no CSV file. Pass the path of the gaze file."
        )
    of_person: dict[str, Path] = {}
    for file in tables:
        if (other := of_person.setdefault(person_of(file), file)) != file:
            raise ValueError(
                f"{other} and {file.name} seem to be one person's files. Remove one, or rename it."
            )
    others = sorted(file.name for file in set(files) - set(tables))
    return tables, [f"Other files, not read: {some_of(others)}."] if others else []


def _is_litter(file: Path) -> bool:
    """Return whether to skip a file. Hidden tables are kept, except for macOS's `._NAME.csv`."""
    is_table = file.suffix.lower() in (".csv", ".tsv") and not file.name.startswith("._")
    return any(map(is_litter, file.parent.parts if is_table else file.parts))


def _holds_samples(file: Path) -> bool:
    return "_all_gaze" in file.stem.lower()
