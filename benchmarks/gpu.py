"""Everything that needs a GPU, in under ten minutes and with no download. It writes one file.

Needs: pip install -e ".[dev]"
"""

import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from commands import ROOT
from measuring import machine
from PIL import Image

import eva_agents
import eva_gym
from eva_agents.core.hardware import choose_device, describe
from eva_agents.core.registry import BUILT_IN
from eva_agents.runs.environment import environment_of
from eva_agents.runs.loading import read_curves, read_result

NEEDS_DOWNLOAD = ("eva-photo",)  # whose backbones cannot be random
ON_FILES = ("eva-glance", "downscaled", "eva-search")
TOLERANCE = 2e-3  # of a probability, and of a loss relative to its size
PRESETS = ("quick", "default", "paper")
TRAINING_IMAGES = 45_000  # of CIFAR-10, to which the timings are scaled
Outcome = dict[str, Any]


def noise(count: int, seed: int, side: int = 32) -> dict[str, np.ndarray]:
    images = np.random.default_rng(seed).integers(0, 256, (count, side, side, 3), np.uint8)
    return {"images": images, "labels": np.arange(count) % 10}


def write_pictures(folder: Path) -> Path:
    """Return a folder of two classes of smooth random pictures."""
    for number, pixels in enumerate(noise(40, 0, 24)["images"]):
        (file := folder / "ab"[number % 2] / f"{number}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pixels).resize((320, 240), Image.Resampling.BICUBIC).save(file)
    return folder


def cuda_tests() -> Outcome:
    command = [sys.executable, "-m", "pytest", "-q", "--cuda", "tests/agents/test_cuda.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    return {"passed": done.returncode == 0, "output": done.stdout[-20_000:]}


def against_the_processor(kind: str, device: str, scratch: Path) -> Outcome:
    """Train for a few updates. The weights must answer alike on the device and the processor.

    The two draw different random numbers. So only an agent of our loop can also be trained on both,
    on a fixed grid of fixations, and its losses must then agree.
    """
    config, recipe = eva_agents.preset(kind, env="EvaImages-v0")
    config = replace(config, **{x: False for x in ("pretrained", "frozen") if hasattr(config, x)})
    is_ours = isinstance(recipe, eva_agents.Recipe)
    how: Any = {"config": config, "precision": "float32", "progress": False}
    data: Any = {"env": "EvaImages-v0", **noise(32, 0), "validation": noise(16, 1)}
    if is_on_files := kind in ON_FILES:
        data = {"root": scratch / "pictures", "data_dir": scratch / "cache"}

    if kind == "reinforce":  # It only moves the eye, and another run answers.
        other = eva_agents.train(
            "ram", run_dir=scratch / "answers", epochs=1, progress=False, **data
        )
        how["config"] = replace(config, classifier=str(other.run_dir))

    def train(name: str, on: str, **changes: Any) -> Path:
        short = replace(recipe, epochs=1, batch_size=8, **changes)
        return eva_agents.train(
            kind, run_dir=scratch / kind / name, device=on, recipe=short, **how, **data
        ).run_dir

    def first_answers(run: Path, on: str) -> np.ndarray:
        """Later ones may differ by more, since a tie may be broken the other way."""
        agent = eva_agents.load(run, device=on)
        if is_on_files:
            seen = eva_gym.evaluate(agent, environment_of(run, agent, "test"))
        else:
            seen = eva_gym.evaluate(agent, data["env"], **data["validation"])
        return seen.scores[:, 0] if seen.classes else np.nan_to_num(seen.fixations[:, 1])

    run = train("own", device)
    found = {"answers": float(np.abs(first_answers(run, device) - first_answers(run, "cpu")).max())}
    if is_ours:
        grid = {"fixations": "grid", "stages": (eva_agents.Stage(),), "max_processes": 1}
        there, here = (
            read_curves(train(name, on, **grid))[0]["loss/total"]
            for name, on in (("device", device), ("processor", "cpu"))
        )
        found["loss"] = abs(there / here - 1)
    return {"passed": all(each < TOLERANCE for each in found.values()), "differences": found}


def kill_and_resume(device: str, scratch: Path) -> Outcome:
    """A command that is killed after its first checkpoint must go on to the end of its run."""
    run = scratch / "killed"
    flags = f"--env EvaDigits-v0 --glimpses 2 --epochs 3 --batch-size 1000 --device {device}"
    command = [sys.executable, "-m", "eva_agents", "train", "ram", *flags.split()]
    command += ["--max-processes", "1", "--run-dir", str(run), "--resume"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not (run / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        first.kill()
    was_cut = not (run / "result.json").exists()
    second = subprocess.run(command, capture_output=True, text=True, timeout=240)
    is_whole = second.returncode == 0 and read_result(run)["episodes"] == 3 * 24_000
    return {
        "passed": was_cut and is_whole and "Resuming" in second.stderr,
        "output": second.stderr[-2000:],
    }


def timing(preset: str, device: str, scratch: Path, images: int) -> Outcome:
    """Train a preset of CIFAR-10 on fewer images of noise. The first updates are in the time."""
    data: Any = {**noise(images, 0), "validation": noise(1000, 1)}
    config, recipe = eva_agents.preset("eva", preset)
    how = {"config": config, "recipe": recipe, "device": device, "progress": False}
    result = eva_agents.train("eva", "EvaImages-v0", run_dir=scratch / preset, **how, **data).result
    return {
        "passed": True,
        "episodes_a_second": result["episodes"] / result["training_seconds"],
        "tflop_a_second": result["training_tflop"] / result["training_seconds"],
        "seconds_scaled_to_cifar10": result["training_seconds"] * TRAINING_IMAGES / images,
        "inference_ms": result["inference_ms"],
    }


def attempted(check: Callable[[], Outcome]) -> Outcome:
    """One failure must not keep the other checks from running."""
    started = time.perf_counter()
    try:
        outcome = check()
    except Exception:
        outcome = {"passed": False, "output": traceback.format_exc()}
    return outcome | {"seconds": time.perf_counter() - started}


def main(
    out: Path = Path("gpu.json"),
    device: str = "auto",
    only: tuple[str, ...] = (),
    images: int = 4096,
) -> None:
    """Check a device against the processor, and time it. Please send us the file.

    Args:
        out: a new file, which is rewritten after each check.
        device: a torch device. With cpu, the script only checks itself.
        only: the names of some checks, such as tests, eva, resume or time-quick.
        images: how many to train on in each timing.
    """
    if out.exists():
        sys.exit(f"error: {out} exists. Give --out a new file.")
    device = str(chosen := choose_device(device))
    found = dict[str, Outcome]()
    with tempfile.TemporaryDirectory() as folder:
        write_pictures((scratch := Path(folder)) / "pictures")
        checks: dict[str, Callable[[], Outcome]] = (
            {"tests": cuda_tests} if chosen.type == "cuda" else {}
        )
        checks |= {
            kind: partial(against_the_processor, kind, device, scratch)
            for kind in BUILT_IN
            if kind not in NEEDS_DOWNLOAD
        }
        checks["resume"] = partial(kill_and_resume, device, scratch)
        checks |= {f"time-{x}": partial(timing, x, device, scratch, images) for x in PRESETS}
        if unknown := set(only) - checks.keys():
            sys.exit(f"error: There is no check {min(unknown)}. Use: {', '.join(checks)}.")
        for name in only or checks:
            torch.backends.cudnn.allow_tf32 = name.startswith("time-")  # as in any user's run
            found[name] = outcome = attempted(checks[name])
            verdict = "passed" if outcome["passed"] else "FAILED"
            print(f"{name}: {verdict}, {outcome['seconds']:.0f} s", flush=True)
            record = {**machine(), "device": describe(chosen), "checks": found}
            out.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    sys.exit(not all(outcome["passed"] for outcome in found.values()))


if __name__ == "__main__":
    tyro.cli(main)
