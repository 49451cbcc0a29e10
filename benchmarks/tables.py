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
from headline import headline
from measuring import RESULTS
from published import FIGURE_5, MNIH_ERRORS
from records import flags, mean, percent, runs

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


def commands() -> list[dict[str, Any]]:
    released = {
        "quick": "release-default",
        "default": "release-default",
        "digits": "release-digits",
    }
    rows = []
    for name, before in released.items():
        seconds, then = mean(name, "wall_seconds", "speed"), mean(before, "wall_seconds")
        rate = (
            1e12 * mean(name, "training_tflop", "speed") / mean(name, "training_seconds", "speed")
        )
        rows.append(
            {
                "Flags": flags(name),
                "Test accuracy, %": percent(name, folder="speed"),
                "Seconds": seconds,
                "0.1.0's accuracy, %": percent(before),
                "0.1.0's seconds": then,
                "Share of that time, %": 100 * seconds / then,
                "Peak memory, GB": max(run["peak_memory_bytes"] for run in runs(name, "speed"))
                / 1e9,
                "Share of the matrix-multiply rate, %": 100
                * rate
                / mean(name, "matrix_multiply_rate", "speed"),
            }
        )
    return rows


def cores() -> list[dict[str, Any]]:
    one, two = runs("quick-one-core")[0], runs("quick")[0]
    keys = {"The whole command": "wall_seconds", "Its updates": "training_seconds"}
    return [
        {"Seconds": name, "One core": one[key], "Two": two[key], "Ratio": one[key] / two[key]}
        for name, key in keys.items()
    ]


def predict() -> list[dict[str, Any]]:
    record = json.loads((RESULTS / "speed/predict.json").read_bytes())
    times = [
        {
            "One image": row["ms for one image"],
            "256 images": 256_000 / row["Images a second, 256 at once"],
        }
        for row in (record["release"], record["today"])
    ]
    return [
        {"Milliseconds": name, "0.1.0": then, "Today": now, "Share, %": 100 * now / then}
        for name, then, now in zip(times[0], times[0].values(), times[1].values(), strict=True)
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
    own = headline, presets, commands, cores, predict, departures, mnist, imagenette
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
