"""Glimpses against a downscaled image: accuracy for FLOPs and for time, drawn for the docs.

Times run from decoded pixels to the answer, so they include shrinking the image. They were measured
in batches on one idle core. The deep detector was timed separately, when EVA ran 1.5 times slower,
so its time may be too long by that factor.

The detectors learn from the same boxes and augmentation as EVA, first on crops and then for eight
epochs on whole scenes. Each had at least as many scenes as EVA, and as many minutes as EVA's seed
2, which ran on the same machine. Much of their time goes into making large overviews, and they
shared their core for a few of their minutes.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from measuring import PICTURES, RESULTS, save
from records import runs

import eva_agents
from eva_agents.runs.environment import environment_of
from eva_gym.basics.figures import BLUE, ORANGE, figure, panels, rendered

# Each agent's experiment in accuracy.py, with those of its rivals and the sizes that they read.
RIVALS = {
    "signs": {
        "detector-200": "200×340",
        "detector-400-narrow": "400×680, narrow",
        "detector-400": "400×680",
        "detector-800": "800×1360",
        "detector-800-deep": "800×1360, deep",
    },
}
TITLES = {
    "signs": "The 102 test scenes that show a speed limit",
}
MOVED: dict[object, tuple[int, int]] = {"800×1360": (0, -13)}  # clear of its neighbour's name
BATCHES = 4


def milliseconds(run: Path) -> list[float]:
    """For each image of a batch, from its decoded pixels to the answer after each glimpse."""
    agent = eva_agents.load(run)
    envs, batches = environment_of(run, agent, "test"), []
    for _ in range(BATCHES + 1):  # the first warms up
        started, times, state = time.perf_counter(), [], None
        observation, _ = envs.reset()
        for _ in range(agent.spec.glimpses):
            action, state = agent.predict(observation, state, deterministic=True)
            times.append(time.perf_counter() - started)
            if len(times) < agent.spec.glimpses:
                observation, *_ = envs.step(action)
        batches.append(times)
    return (1000 * np.median(batches[1:], axis=0) / envs.num_envs).tolist()


def curve(name: str, times: dict[str, Any]) -> np.ndarray:
    """(glimpses, 3): MFLOP, milliseconds, and the mean accuracy over seeds in %."""
    records = [run["by_glimpse"] for run in runs(name)]
    accuracies = [each.get("with_object", each["accuracy"]) for each in records]
    flops = np.array(records[0]["flops"])
    return np.column_stack([flops / 1e6, times[name], 100 * np.mean(accuracies, axis=0)])


def plot(task: str, times: dict[str, Any]) -> Figure:
    own = curve(task, times)
    rivals = np.vstack([curve(name, times) for name in RIVALS[task]])
    series = [
        (own, range(1, len(own) + 1), "o-", BLUE, (7, -11), "EVA, by glimpses"),
        (rivals, RIVALS[task].values(), "s", ORANGE, (0, 7), "the whole image, by pixels"),
    ]
    with figure(10, 4) as sheet:
        both = panels(sheet, 2, 2, sharey=True)
        for column, cost in enumerate(("MFLOP an image", "Milliseconds an image, on one core")):
            axes = both[column]
            for points, names, form, colour, offset, label in series:
                places = points[:, [column, 2]]
                axes.plot(*places.T, form, color=colour, label=label)
                style = {"textcoords": "offset points", "color": colour, "ha": "center", "size": 8}
                for name, place in zip(names, places, strict=True):
                    axes.annotate(str(name), place, MOVED.get(name, offset), **style)
            axes.set(xlabel=cost, xscale="log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter("")
            axes.margins(0.12)
        both[0].set_ylabel("Accuracy, %")
        both[0].legend(loc="lower right")
        sheet.suptitle(TITLES[task])
        return sheet


def main(task: str, /, folders: Path | None = None) -> None:
    """Draw a task's plot.

    Args:
        task: signs.
        folders: accuracy.py's run folders. With them, one run of each is first timed again.
    """
    if folders:
        torch.set_num_threads(1)
        times = {
            name: milliseconds(min(folders.glob(f"{name}-seed*"))) for name in (task, *RIVALS[task])
        }
        save(f"downscaling/{task}", {"milliseconds": times})
    times = json.loads((RESULTS / f"downscaling/{task}.json").read_bytes())["milliseconds"]
    (PICTURES / f"downscaling-{task}.png").write_bytes(rendered(plot(task, times)))


if __name__ == "__main__":
    tyro.cli(main)
