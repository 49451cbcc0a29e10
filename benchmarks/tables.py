"""Rewrite the tables in the README and the docs from the result files and records."""

import json
import re
from pathlib import Path
from typing import Any

import display_tables
import gaze_tables
import large_tables
import leaderboard
import looking_tables
import paper_tables
import scene_tables
import speed_tables
from headline import headline
from measuring import RESULTS
from published import FIGURE_5, MNIH_ERRORS
from records import percent, runs

from eva_agents.comparison.records import Record
from eva_gym.basics.tables import markdown

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
TABLE = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def presets() -> list[dict[str, Any]]:
    return [
        {
            "Preset": f"`{name}`",
            "Test accuracy, %": percent(name),
            "Seeds": len(runs(name)),
            "Parameters": runs(name)[0]["parameters"],
            "Training cost, TFLOP": runs(name)[0]["training_tflop"],
        }
        for name in ("quick", "default", "long", "paper")
    ]


def departures() -> list[dict[str, Any]]:
    changes = {
        "unchanged": "None",
        "gaussian": "The paper's Gaussian policy in place of the priority map",
        "no-aids": "No training aids",
        "label-error": "The paper's prediction error, which reads the label",
    }
    return [
        {
            "Change": change,
            "Training accuracy, %": percent(name, "train_accuracy"),
            "Validation accuracy, %": percent(name, "val_accuracy"),
            "Seeds": len(runs(name)),
        }
        for name, change in changes.items()
    ]


def mnist() -> list[dict[str, Any]]:
    return [
        {
            "`eva-gym train`": "`{agent} {flags}`".format(**runs(name)[0]),
            "Test accuracy, %": percent(name),
            "Published RAM, %": f"{100 - error:.2f}",
            "Seeds": len(runs(name)),
            "Training episodes": runs(name)[0]["episodes"],
        }
        for name, error in MNIH_ERRORS.items()
    ]


def imagenette() -> list[dict[str, Any]]:
    records = map(Record.read, RESULTS.glob("imagenette/records/*/*.json"))
    rows = []
    for record in sorted(records, key=lambda record: -record.accuracy):
        name = re.sub(r" --(encoder|epochs|preset) \S+", "", record.name)
        rows.append(
            {
                "Agent": f"`{name}`",
                "Test accuracy, %": 100 * record.accuracy,
                "The paper on ImageNet-100, %": FIGURE_5.get(name),
                "MFLOP per image": record.result["inference_flops"] / 1e6,
            }
        )
    return rows


def spaces(ids: list[str]) -> list[dict[str, Any]]:
    every = json.loads((RESULTS / "spaces.json").read_bytes())["spaces"]
    keys = sorted({key for name in ids for key in every[name]}, key=lambda k: (k == "Action", k))
    return [{"Space": key} | {f"`{name}`": every[name].get(key) for name in ids} for key in keys]


def table(name: str) -> str:
    own = headline, presets, departures, mnist, imagenette, *speed_tables.TABLES
    others = *looking_tables.TABLES, *large_tables.TABLES, *leaderboard.TABLES, *paper_tables.TABLES
    scanpaths = *display_tables.TABLES, *scene_tables.TABLES, *gaze_tables.TABLES
    made = {each.__name__: each for each in (*own, *others, *scanpaths)}
    if name in made:
        return markdown(made[name](), escape=False)
    if name.startswith("Eva"):
        return markdown(spaces(name.split(",")), escape=False)
    record = json.loads((RESULTS / f"{name}.json").read_bytes())
    machine = "{processor} ({instructions}), torch {torch}, threads: {threads}.".format(**record)
    return f"{markdown(record['rows'])}\n\n{machine}"


def updated(text: str) -> str:
    return TABLE.sub(lambda found: f"{found[1]}{table(found[2])}\n{found[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
