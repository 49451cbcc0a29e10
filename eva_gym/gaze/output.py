"""Write a gaze comparison's folder: tables, figures and every model's scanpaths."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from eva_gym.basics.figures import files_of
from eva_gym.basics.writing import write_all_new
from eva_gym.gaze import figures, presentation
from eva_gym.gaze.csv_format import to_csv
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.scoring import Scores


def write(
    out: Path,
    text: str,
    scores: Scores,
    people: Recordings,
    models: Mapping[str, Sequence[Scanpath]],
    accuracies: Mapping[str, tuple[str, float]],
    photographs: bool,
    *,
    images: Sequence[str] = (),
    groups: Mapping[str, Scores] | None = None,
    formats: Sequence[str] = ("png",),
    tables: Mapping[str, str] | None = None,
) -> None:
    """Write all files to `out`. `tables` maps the names of extra CSV files to their text."""
    files = {"table.md": f"{text}\n".encode(), "table.csv": presentation.to_csv(scores).encode()}
    every = {"images.csv": presentation.details_csv("image", scores.by_image), **(tables or {})}
    files |= {name: content.encode() for name, content in every.items()}
    sheets = {
        "overlays": figures.overlays(people, models, images, scores.length, photographs),
        "scores": figures.scores_figure({"": scores}),
    }
    if models:
        sheets["saccades"] = figures.saccades_figure(people, models, scores.length)
    if accuracies:
        sheets["accuracy-gcs"] = figures.accuracy_against_gcs(scores, accuracies)
    if groups:
        files["groups.csv"] = presentation.groups_csv(groups).encode()
        names = dict.fromkeys(path.group for path in people.scanpaths)
        sheets["groups"] = figures.scores_figure({name: groups[name] for name in names})
    files |= scanpath_files(models, people) | files_of(sheets, formats)
    write_all_new({out / name: content for name, content in files.items()})


def scanpath_files(
    models: Mapping[str, Sequence[Scanpath]], people: Recordings
) -> dict[str, bytes]:
    files = {}
    for number, (name, paths) in enumerate(models.items(), 1):
        plain = re.sub(r"\W+", "-", name.removesuffix(".csv")).strip("-")[-60:]
        files[f"scanpaths/{number}-{plain}.csv"] = to_csv(paths, people.frames).encode()
    return files
