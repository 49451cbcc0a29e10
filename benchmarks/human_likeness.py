"""The runs of comparison.py and imagenette.py, and the `paper` run of accuracy.py, on OSIE."""

from pathlib import Path
from typing import Any

import imagenette
import tyro
from comparison import CIFAR, FAMILY, folder_of
from measuring import RESULTS, report

import eva_agents
from eva_agents.core.hardware import choose_device
from eva_agents.eva.presets import ABLATIONS
from eva_agents.gaze.supervised import split, supervised_scanpaths
from eva_agents.runs.loading import read_result
from eva_gym import gaze
from eva_gym.basics.figures import rendered
from eva_gym.gaze import figures, presentation

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
LENGTH, ROLLOUTS = 7, 3  # the agents for large images make seven fixations
OTHER_SEEDS = {f"eva, seed {seed}": seed for seed in (1, 2)}
MOBILE = "eva-mobile (Imagenette)"
SHOWN = ["eva-cifar10", "eva --preset paper", MOBILE, "saccader-mobile (Imagenette)"]


def folders(runs: Path) -> dict[str, Any]:
    found: dict[str, Any] = {
        "eva-cifar10": "eva-cifar10",
        "eva --preset paper": runs / "paper-seed0",
        "eva": folder_of(CIFAR, "eva", 0, runs),
    }
    found |= {name: folder_of(CIFAR, "eva", seed, runs) for name, seed in OTHER_SEEDS.items()}
    for kind in [*ABLATIONS, *FAMILY[1:], "saccader"]:
        found[kind] = folder_of(CIFAR, kind, 0, runs)
    for agent in imagenette.agents("resnet18"):
        if "--preset" not in agent and "--fixations" not in agent:  # these choose no scanpath
            found[f"{agent.split()[0]} (Imagenette)"] = folder_of(imagenette.ENV, agent, 0, runs)
    return found


def main(root: Path, runs: Path) -> None:
    """Score them beside the gaze-supervised models, and keep the tables and figures.

    Args:
        root: OSIE's folder.
        runs: the folder that those scripts were given.
    """
    found, (training, people) = folders(runs), split(gaze.read_osie(root))
    agents = {name: eva_agents.load(run, device="auto") for name, run in found.items()}
    supervised = supervised_scanpaths(training, people, LENGTH, ROLLOUTS, 0, choose_device("auto"))
    own = {name: gaze.scanpaths_of(x, people, rollouts=ROLLOUTS) for name, x in agents.items()}
    scores = gaze.score(people, supervised | own, LENGTH)

    led = {name: gaze.guided(agents[name], people) for name in SHOWN[:3]}
    (RESULTS / "osie" / "table.md").write_text(f"{presentation.to_markdown(scores)}\n", "utf-8")
    (RESULTS / "osie" / "table.csv").write_text(presentation.to_csv(scores), "utf-8")
    (RESULTS / "osie" / "guided.md").write_text(f"{presentation.guided_table(led)}\n", "utf-8")
    report("osie/differences", [_minus_eva(scores, name) for name in [*OTHER_SEEDS, *ABLATIONS]])

    accuracies = {
        name: ("Imagenette" if "Imagenette" in name else "CIFAR-10", result["test_accuracy"])
        for name, result in zip(found, map(read_result, found.values()), strict=True)
    }
    sheets = {
        "accuracy": figures.accuracy_against_gcs(scores, accuracies),
        "overlays": figures.overlays(
            people, supervised | {name: own[name] for name in SHOWN}, (), LENGTH, photographs=False
        ),
    }
    for name, sheet in sheets.items():
        (PICTURES / f"osie-{name}.png").write_bytes(rendered(sheet))


def _minus_eva(scores: gaze.Scores, name: str) -> dict[str, str]:
    def cell(measure: str) -> str:
        return "{:+.3f} ({:+.3f} to {:+.3f})".format(*scores.interval(name, measure, minus="eva"))

    return {"Agent": name, "GCS, minus eva's": cell("gcs"), "NSS, minus eva's": cell("nss")}


if __name__ == "__main__":
    tyro.cli(main)
