"""Whole training commands and `predict`, under release 0.1.0 and under this checkout (Linux).

Run it on two idle cores. Each measurement is kept as it ends, and is not repeated.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import tyro
from commands import ROOT, controls_of, start, trained
from measuring import RESULTS, matrix_multiply_rate, save

RELEASE = "91a7558"
SEEDS = (0, 1, 2)
DIGITS = "--env EvaDigits-v0"
# name: flags, seeds and cores. The release's accuracy is not in question, so it has one seed.
RELEASED = {"release-default": ("", (0,), 2), "release-digits": (DIGITS, (0,), 2)}
TODAYS = {
    "quick": ("--preset quick", SEEDS, 2),
    "digits": (DIGITS, SEEDS, 2),
    "default": ("", SEEDS, 2),
    "quick-one-core": ("--preset quick", (0,), 1),
}


def time_training(code: Path, flags: str, seed: int, cores: int, folder: Path) -> dict[str, Any]:
    record: dict[str, Any] = {"flags": flags, "matrix_multiply_rate": matrix_multiply_rate()}
    record |= trained(code, [str(code / "train/eva.py"), *flags.split()], seed, cores, folder)
    if code == ROOT and "--preset" not in flags:
        record["controls"] = controls_of(folder)
    return record


def time_inference(code: Path) -> dict[str, Any]:
    """The default preset's row of that checkout's own benchmark."""
    if start(code, [str(code / "benchmarks/inference.py")], cores=2).wait():
        sys.exit("The inference benchmark failed.")
    return json.loads((code / "benchmarks/results/inference.json").read_bytes())["rows"][0]


def main(runs: Path, only: tuple[str, ...] = ()) -> None:
    """Measure what benchmarks/results/speed lacks.

    Args:
        runs: a folder for the runs, and for the release's worktree.
        only: names of the commands to time, or predict; by default all.
    """
    release = runs.resolve() / "release"
    if not release.exists():
        subprocess.run(["git", "-C", ROOT, "worktree", "add", "-d", release, RELEASE], check=True)
    for code, commands in ((release, RELEASED), (ROOT, TODAYS)):
        for name, (flags, seeds, cores) in commands.items():
            for seed in seeds if name in (only or commands) else ():
                title = f"{name}-seed{seed}"
                if not (RESULTS / f"speed/{title}.json").exists():
                    save(f"speed/{title}", time_training(code, flags, seed, cores, runs / title))
    if "predict" in (only or ["predict"]) and not (RESULTS / "speed/predict.json").exists():
        save("speed/predict", {"release": time_inference(release), "today": time_inference(ROOT)})


if __name__ == "__main__":
    tyro.cli(main)
