"""Ten times the picture files: the memory that decoding and an epoch of training take (Linux)."""

import io
import multiprocessing
import re
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
from measuring import report
from PIL import Image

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
        picture = io.BytesIO()
        noise = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
        Image.fromarray(noise).resize((224, 224)).save(picture, "JPEG")
        for number in range(count):
            path = Path(folder, "images", str(number % CLASSES), f"{number}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture.getvalue())
        places: dict[str, Any] = {"root": f"{folder}/images", "data_dir": folder}
        places["groups"] = "none"  # the pictures are all alike
        how: dict[str, Any] = {"epochs": 1, "glimpses": 1, "test": False, "progress": False}
        eva_agents.train("eva", ENV, run_dir=f"{folder}/run", **how, **places)
    return {
        "Images": count,
        "Decoded, GB": count * 224 * 224 * 3 / 1e9,
        "Peak of the process's own memory, MB": max(readings) / 1e6,
    }


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        report("folders", pool.map(measure, SIZES, chunksize=1))


if __name__ == "__main__":
    main()
