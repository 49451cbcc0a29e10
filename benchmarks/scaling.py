"""One epoch on ten times the images: its time, and the process's peak memory (Linux)."""

import multiprocessing
import resource
import tempfile
from typing import Any

import numpy as np
from measuring import report

import eva_agents


def one_epoch(count: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (count, 32, 32, 3), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        trained = eva_agents.train(
            "eva",
            "EvaImages-v0",
            images=images,
            labels=rng.integers(10, size=count),
            epochs=1,
            run_dir=folder,
            progress=False,
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {
        "Images": count,
        "Seconds": trained.result["training_seconds"],
        "Peak memory, MB": peak / 1e6,
        "Without the images, MB": (peak - images.nbytes) / 1e6,
    }


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh_processes:
        small, large = fresh_processes.map(one_epoch, (5120, 51_200), chunksize=1)
    ratios = {name: large[name] / small[name] for name in small} | {"Images": "ratio"}
    report("scaling", [small, large, ratios])


if __name__ == "__main__":
    main()
