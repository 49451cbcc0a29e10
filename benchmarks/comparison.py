"""Every agent under one protocol: a series of `eva-gym compare` commands. Repeat it to go on."""

import contextlib
import shlex
from pathlib import Path

import tyro
from measuring import RESULTS

from eva_agents import cli
from eva_agents.eva.presets import ABLATIONS

CIFAR, CLUTTERED = "EvaCIFAR10-v0", "EvaClutteredMNIST-v0"
EPOCHS = {CIFAR: 2, CLUTTERED: 2}
FULL_EPOCHS = 100
FAMILY = ["eva", "ram", "dram", "mram"]
CONTROLS = [f"eva --fixations {kind}" for kind in ("random", "grid", "center")]
OTHER_ALGORITHMS = ["a2c", "sac", "dqn", "recurrent-ppo"]
ONE_SCALE = [f"{kind} --scales 1" for kind in FAMILY[1:]]
ONLY_ON_CIFAR = [*ABLATIONS, *ONE_SCALE, "resnet18", "mobilenetv3", "vit", "eva-mobile"]
# What fits the costliest agents to two cores, unless the comparison is at full size.
ECONOMIES = {
    **dict.fromkeys([*OTHER_ALGORITHMS, "mobilenetv3"], " --epochs 1"),
    "eva-mobile": " --encoder resnet18 --backbone-side 16 --epochs 1",
}
CLASSIFIER = "classifier"  # its folder, among the runs


def main(runs: Path, out: Path = RESULTS / "comparison", full: bool = False) -> None:
    """Train what is missing, and write the tables and plots.

    Args:
        runs: where to keep the run folders.
        out: where to keep the records, tables and plots.
        full: the paper's sizes for 100 epochs, which is work for a GPU.
    """
    out, epochs = out.resolve(), dict.fromkeys(EPOCHS, FULL_EPOCHS) if full else EPOCHS
    size = " --preset paper" if full else ""

    def compare(env: str, ours: list[str], others: list[str], seeds: str) -> None:
        flags = f"--envs {env} --epochs {epochs[env]} --seeds {seeds} --runs-dir ."
        agents = [agent + size for agent in ours] + others
        agents = agents if full else [agent + ECONOMIES.get(agent, "") for agent in agents]
        cli.main(["compare", *flags.split(), "--out", str(out), "--agents", *agents])

    runs.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(runs):  # so that no record depends on where the runs are
        for env in EPOCHS:
            compare(env, FAMILY + CONTROLS, ["ppo"], "0 1 2")
            compare(
                env, ["saccader", *(ONLY_ON_CIFAR if env == CIFAR else [])], OTHER_ALGORITHMS, "0"
            )

        flags = f"--env {CLUTTERED} --epochs {epochs[CLUTTERED]} --run-dir {CLASSIFIER} --resume"
        cli.main(["train", *shlex.split(f"{CONTROLS[0]}{size} {flags}")])
        for kinds, seeds in ((["reinforce", "ppo"], "0 1 2"), (OTHER_ALGORITHMS, "0")):
            compare(CLUTTERED, [], [f"{kind} --classifier {CLASSIFIER}" for kind in kinds], seeds)
        cli.main(["compare", str(out / "records"), CLASSIFIER, "--out", str(out)])


def folder_of(env: str, agent: str, seed: int = 0, runs: Path = Path()) -> Path:
    """Where `compare` put a run."""
    name = "-".join(word.strip("-") for word in agent.split())
    found = sorted(runs.glob(f"{env}/{name}-{'?' * 8}-seed{seed}"))
    if len(found) != 1:
        raise SystemExit(
            f"{runs / env} should hold one run of {agent!r} with seed {seed}, and has "
            f"{len(found)}. To train it again, delete its record or give another --out."
        )
    return found[0]


if __name__ == "__main__":
    tyro.cli(main)
