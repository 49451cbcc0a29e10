"""The tables of docs/leaderboard.md. Run it to draw that page's curves.

That page also quotes PPO on the plain ids. Its records, in results/plain-ids, are those of

    eva-gym compare --agents ppo --envs EvaCIFAR10-v0 EvaClutteredMNIST-v0 --epochs 2 --seeds 0 1 2

They were made with release 0.1.0, on one core of an AMD EPYC (AVX2).
"""

from typing import Any

import numpy as np
from measuring import PICTURES
from records import mean, percent, runs

from eva_agents.sb3.configs import ALGORITHMS
from eva_gym import EnvConfig
from eva_gym.basics.figures import figure, panels, rendered
from eva_gym.registration import VARIANTS

GLIMPSES = {
    task: VARIANTS[f"Eva{task}Easy-v0"].get("glimpses", EnvConfig.glimpses)
    for task in ("MNIST", "ClutteredMNIST", "CIFAR10")
}
STOCK = {
    "stock-mnist": "Default PPO on `EvaMNISTEasy-v0`",
    "stock-digits": "Default PPO on `EvaDigitsEasy-v0`",
    "single-file-mnist": "`train/ppo.py` on `EvaMNISTEasy-v0`",
}
PEER = {
    "circling": "Circling",
    "circling-augmented": "Circling, with flips and shifts",
    "eva-steps": "EVA, 3 epochs",
    "eva-minutes": "EVA, 28 epochs",
    "eva-mnist": "EVA on MNIST, 2 epochs",
}
TIMED_ON = ("AMD EPYC", "AVX512")  # times from different processors don't compare


def _entries(task: str) -> dict[str, str]:
    """Each label, with its experiment in accuracy.py."""
    names: dict[str, str] = {each: f"{each}-{task.lower()}" for each in ALGORITHMS}
    names["ppo --reward final --gamma 1"] = f"ppo-{task.lower()}-final"
    return {label: name for label, name in names.items() if runs(name)}


def easy() -> list[dict[str, Any]]:
    return [
        {
            "`--env`": f"`Eva{task}Easy-v0`",
            "`--algo`": f"`{label}`",
            "Test accuracy, %": percent(name),
            "Seeds": len(runs(name)),
            "Million steps": mean(name, "episodes") * glimpses / 1e6,
            "Minutes": _minutes(name),
        }
        for task, glimpses in GLIMPSES.items()
        for label, name in _entries(task).items()
    ]


def _minutes(name: str) -> float | None:
    timed = [run for run in runs(name) if (run["processor"], run["instructions"]) == TIMED_ON]
    seconds = [run["wall_seconds"] for run in timed if run["cores"] == 1]
    return float(np.mean(seconds)) / 60 if seconds else None


def stock() -> list[dict[str, Any]]:
    return [
        {
            "Algorithm": label,
            "Test accuracy, %": percent(name),
            "Seeds": len(runs(name)),
            "Steps": runs(name)[0]["curve"][-1][0],
            "Minutes": mean(name, "wall_seconds") / 60,
        }
        for name, label in STOCK.items()
        if runs(name)
    ]


def peer() -> list[dict[str, Any]]:
    return [
        {
            "Agent": label,
            "Training split, %": percent(name, "train_accuracy"),
            "Test split, %": percent(name),
            "Training episodes": runs(name)[0]["episodes"],
            "Minutes": _minutes(name),
        }
        for name, label in PEER.items()
        if runs(name)
    ]


def _draw_curve(axes: Any, name: str, label: str, steps_each: int) -> None:
    """The mean over seeds, in a band from the worst to the best."""
    curves = np.array([run["curve"] for run in runs(name)])
    steps, accuracies = curves[0, :, 0] * steps_each / 1e6, 100 * curves[:, :, 1]
    (line,) = axes.plot(steps, accuracies.mean(axis=0), ".-", label=label)
    band = accuracies.min(axis=0), accuracies.max(axis=0)
    axes.fill_between(steps, *band, color=line.get_color(), alpha=0.2, linewidth=0)


def main() -> None:
    with figure(10, 6.4) as sheet:
        *tuned, plain = panels(sheet, 4, 2)
        for axes, (task, glimpses) in zip(tuned, GLIMPSES.items(), strict=True):
            axes.set_title(f"train/sb3.py on Eva{task}Easy-v0")
            for label, name in _entries(task).items():
                _draw_curve(axes, name, label.removesuffix(" --gamma 1"), glimpses)
        plain.set_title("train/ppo.py on EvaMNISTEasy-v0")
        _draw_curve(plain, "single-file-mnist", "ppo", 1)
        for axes in (*tuned, plain):
            axes.set(xlabel="Million steps", ylabel="Validation accuracy, %", xlim=(0, None))
            axes.legend(loc="lower right")
    (PICTURES / "leaderboard.png").write_bytes(rendered(sheet))


TABLES = (easy, stock, peer)

if __name__ == "__main__":
    main()
