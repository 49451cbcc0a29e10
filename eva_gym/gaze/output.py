"""The folder that a gaze comparison leaves: tables, figures and every model's scanpaths."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from eva_gym.basics.figures import rendered
from eva_gym.gaze import presentation
from eva_gym.gaze.csv_format import write_csv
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
    (out / "scanpaths").mkdir(parents=True)
    (out / "table.md").write_text(f"{text}\n", "utf-8")
    (out / "table.csv").write_text(presentation.to_csv(scores), "utf-8")
    overlays = presentation.overlays(people, models, scores.length, photographs)
    (out / "overlays.png").write_bytes(rendered(overlays))
    for number, (name, paths) in enumerate(models.items(), 1):
        plain = re.sub(r"\W+", "-", name.removesuffix(".csv")).strip("-")[-60:]
        write_csv(out / "scanpaths" / f"{number}-{plain}.csv", paths, people.frames)
    if accuracies:
        sheet = presentation.accuracy_against_gcs(scores, accuracies)
        (out / "accuracy-gcs.png").write_bytes(rendered(sheet))
