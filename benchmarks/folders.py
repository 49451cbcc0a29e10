"""Ten times the picture files: the time to load them, and the memory of an epoch (Linux)."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import imagehash
import numpy as np
from measuring import report
from PIL import Image, ImageOps

import eva_agents

SIZES, CLASSES = (3_000, 30_000), 10
ENV = "EvaImageFolder-v0"


def own_memory() -> int:
    """In bytes. Mapped files do not count: the system drops their pages when it needs to."""
    return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(count: int) -> dict[str, Any]:
    readings = [0]

    def watch() -> None:
        while True:
            readings.append(own_memory())
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "images")
        write_pictures(root, count)
        places: dict[str, Any] = {"root": root, "data_dir": folder}
        first = seconds(lambda: gym.make(ENV, **places))
        command = ["-m", "eva_agents", "inspect", "--root", str(root), "--data-dir", folder]
        again = seconds(
            lambda: subprocess.run([sys.executable, *command], capture_output=True, check=True)
        )
        how: dict[str, Any] = {"epochs": 1, "glimpses": 1, "test": False, "progress": False}
        eva_agents.train("eva", ENV, preset="compact", run_dir=f"{folder}/run", **how, **places)
        peak = max(readings)
        hashing = seconds(lambda: [imagehash.phash(Image.open(file)) for file in root.glob("*/*")])
    return {
        "Images": count,
        "Decoded, GB": count * 224 * 224 * 3 / 1e9,
        "Peak of the process's own memory, MB": peak / 1e6,
        "First load, s": first,
        "inspect afterwards, s": again,
        "ImageHash's phash alone, s": hashing,
    }


def write_pictures(root: Path, count: int) -> None:
    """Every tenth is a mirrored copy of the one before it."""
    rng = np.random.default_rng(0)
    for number in range(count):
        if number % 10 != 1:
            picture = Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).resize((224, 224))
        path = root / str(number // 2 % CLASSES) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        (picture := ImageOps.mirror(picture)).save(path)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        report("folders", pool.map(measure, SIZES, chunksize=1))


if __name__ == "__main__":
    main()
