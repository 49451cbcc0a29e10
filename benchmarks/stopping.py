"""Learned stopping at several costs, beside a threshold on the confidence."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from measuring import PICTURES, RESULTS, save

import eva_agents
import eva_gym
from eva_agents.runs.environment import env_id_of, environment_of
from eva_gym.basics.figures import BLUE, ORANGE, figure, panels, rendered
from eva_gym.evaluation.evaluate import held_out_for

# Each task's title, its costs of a glimpse, and the epochs that the stopping head gets.
TASKS = {
    "cluttered": ("Cluttered MNIST", (0.002, 0.01, 0.05), 1),
    "signs": ("Signs", (0.005, 0.03, 0.15), 10),
}
ALL_BUT_THE_HEAD = ("[!s]*", "scout.*")


def timed(agent: Any, envs: Any, **how: Any) -> tuple[eva_gym.Rollouts, float]:
    """With the least processor time of three evaluations, in milliseconds an image."""
    times = []
    for _ in range(3):
        started = time.process_time()
        rollouts = eva_gym.evaluate(agent, envs, **how)
        times.append(1000 * (time.process_time() - started) / len(rollouts.labels))
    return rollouts, min(times)


def measured(task: str, run: str, runs: Path, places: dict[str, Any]) -> dict[str, Any]:
    """The head trains nothing beneath it, so one trained agent serves every cost."""
    (_, costs, epochs), base, env = TASKS[task], eva_agents.load(run), env_id_of(run)
    stages = (eva_agents.Stage(fixations="greedy", frozen=ALL_BUT_THE_HEAD),)
    recipe = replace(eva_agents.preset("eva", env=env).recipe, epochs=epochs, stages=stages)
    every, milliseconds = timed(base, environment_of(run, base, "test", **places))
    learned = []
    for cost in costs:
        agent = eva_agents.Eva(replace(base.spec, stop=True), base.config)
        agent.load_state_dict(base.state_dict(), strict=False)
        how: Any = {"run_dir": runs / f"stopping-{task}-{cost}", "resume": True, "test": False}
        eva_agents.train(agent, env, recipe=recipe, glimpse_cost=cost, **how, **places)
        seen, spent = timed(agent, held_out_for(agent, env, places))
        found = {"accuracy": seen.accuracy, "glimpses": seen.lengths.mean(), "milliseconds": spent}
        learned.append({"cost": cost} | found)
    cut = [eva_gym.stop_early(every, threshold) for threshold in np.linspace(0, 1, 51)]
    whole = {
        "accuracy": every.accuracy,
        "glimpses": base.spec.glimpses,
        "milliseconds": milliseconds,
    }
    return {
        "rows": [{"cost": None} | whole, *learned],
        "thresholds": [[each.glimpses.mean(), each.accuracy] for each in cut],
    }


def draw() -> None:
    with figure(10, 3.8) as sheet:
        for axes, (task, (title, *_)) in zip(panels(sheet, 2, 2), TASKS.items(), strict=True):
            record = json.loads((RESULTS / f"stopping/{task}.json").read_bytes())
            glimpses, accuracy = np.transpose(record["thresholds"])
            axes.plot(glimpses, 100 * accuracy, color=ORANGE, label="a threshold on the confidence")
            points = [(row["glimpses"], 100 * row["accuracy"]) for row in record["rows"][1:]]
            axes.plot(*np.transpose(points), "o", color=BLUE, label="learned, by cost of a glimpse")
            for row, point in zip(record["rows"][1:], points, strict=True):
                style = {"textcoords": "offset points", "color": BLUE, "ha": "right", "size": 8}
                axes.annotate(row["cost"], point, (-3, 5), **style)
            axes.set(title=title, xlabel="Mean glimpses", ylabel="Test accuracy, %")
            axes.set(xlim=(0.5, None), ylim=(min(y for _, y in points) - 6, 100))
        axes.legend(loc="lower right")
    (PICTURES / "stopping.png").write_bytes(rendered(sheet))


def main(cluttered: str, gtsdb: Path, runs: Path) -> None:
    """Teach an agent of each task when to stop, and draw the plot.

    Args:
        cluttered: a run of accuracy.py's experiment of that name.
        gtsdb: GTSDB's folder, for the shipped eva-signs.
        runs: where to put the run folders.
    """
    save("stopping/cluttered", measured("cluttered", cluttered, runs, {}))
    save("stopping/signs", measured("signs", "eva-signs", runs, {"root": gtsdb}))
    draw()


if __name__ == "__main__":
    tyro.cli(main)
