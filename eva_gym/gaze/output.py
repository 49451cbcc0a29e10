"""The folder that a gaze comparison leaves: tables, figures and every model's scanpaths."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from eva_gym.basics.figures import rendered
from eva_gym.basics.writing import write_all_new
from eva_gym.gaze import presentation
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
) -> None:
    overlays = presentation.overlays(people, models, scores.length, photographs)
    files = {
        "table.md": f"{text}\n".encode(),
        "table.csv": presentation.to_csv(scores).encode(),
        "overlays.png": rendered(overlays),
    }
    for number, (name, paths) in enumerate(models.items(), 1):
        plain = re.sub(r"\W+", "-", name.removesuffix(".csv")).strip("-")[-60:]
        files[f"scanpaths/{number}-{plain}.csv"] = to_csv(paths, people.frames).encode()
    if accuracies:
        files["accuracy-gcs.png"] = rendered(presentation.accuracy_against_gcs(scores, accuracies))
    write_all_new({out / name: content for name, content in files.items()})
