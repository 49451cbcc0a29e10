"""Whole training commands and `predict`, under release 0.1.0 and under this checkout (Linux).

Run it on two idle cores. Each measurement is kept as it ends, and is not repeated.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil
import tyro
from measuring import RESULTS, matrix_multiply_rate, save

ROOT = Path(__file__).parents[1]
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


def start(code: Path, arguments: list[str], cores: int, **keywords: Any) -> psutil.Popen:
    """Python, with the packages of the checkout `code`, on the first `cores` cores."""
    variables = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{code / 'agents'}"}
    variables.pop("OMP_NUM_THREADS", None)
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "--cpu-list", allowed, sys.executable, *arguments]
    return psutil.Popen(command, env=variables, **keywords)


def resident_bytes(process: psutil.Popen) -> int:
    """With its children's. Pages that they share count for each, so this is an upper bound."""
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(True)])
    except psutil.NoSuchProcess:
        return 0


def time_training(code: Path, flags: str, seed: int, cores: int, folder: Path) -> dict[str, Any]:
    command = [str(code / "train/eva.py"), *flags.split(), "--seed", str(seed)]
    rate, peak, started = matrix_multiply_rate(), 0, time.perf_counter()
    process = start(code, [*command, "--run-dir", str(folder)], cores)
    while process.poll() is None:
        peak = max(peak, resident_bytes(process))
        time.sleep(0.25)
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"Training failed. Delete {folder} before trying again.")
    return {
        "flags": flags,
        "seed": seed,
        "cores": cores,
        **json.loads((folder / "result.json").read_bytes()),
        "wall_seconds": seconds,
        "peak_memory_bytes": peak,
        "matrix_multiply_rate": rate,
    }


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
