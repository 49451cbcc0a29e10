"""The report's sections that compare the agent with people."""

from typing import Any

from matplotlib.figure import Figure

from eva_agents.report.study import Study
from eva_gym import gaze
from eva_gym.gaze import agreement, figures, presentation
from eva_gym.gaze.metrics import SIMILARITIES

AGENT, LENGTH = "the agent", 12
Section = tuple[str, Figure | None, list[dict[str, Any]]]  # a caption, a figure and a table


def gaze_sections(study: Study, people: gaze.Recordings) -> dict[str, Section]:
    length = min(LENGTH, max(1, study.agent.spec.glimpses - 1))
    models = {AGENT: gaze.scanpaths_of(study.agent, people, seed=study.seed)}
    sections: dict[str, Section] = {
        "Gaze scores": _scores(people, models, length, study.seed),
        "Saccades": (
            "On the images that people saw.",
            figures.saccades_figure(people, models, length),
            [],
        ),
    }
    rows, notes = agreement.agreement(people, {AGENT: study.agent}, study.threshold, study.seed)
    if notes:
        sections["Errors and times"] = " ".join(notes), None, agreement.as_table(rows)
    return sections


def _scores(people: gaze.Recordings, models: figures.Models, length: int, seed: int) -> Section:
    if len(people.images) < 2:
        return "Scores need gaze on two or more images.", None, []
    scores = gaze.score(people, models, length, seed)
    table = [
        {"Scanpaths": row}
        | {
            presentation.HEADINGS[n][0]: presentation.cell(scores, row, n)
            for n in (*SIMILARITIES, "gcs")
        }
        for row in scores.samples
    ]
    caption = " ".join([presentation.method(scores), *scores.notes])
    return caption, figures.scores_figure({"": scores}), table
