"""PPO as it comes: Stable-Baselines3's with every default, and train/ppo.py."""

import re
import subprocess
import sys
import tempfile
import time
from typing import Any

import gymnasium as gym
import tyro
from commands import ROOT
from measuring import save
from stable_baselines3 import PPO

import eva_gym

STEPS, POINTS = 100_000, 6


def stock(env: str, seed: int) -> dict[str, Any]:
    model, curve = PPO("MultiInputPolicy", gym.make(env), seed=seed), []
    for _ in range(POINTS):  # each is rounded down to whole rollouts
        steps = STEPS // POINTS // model.n_steps * model.n_steps
        model.learn(steps, reset_num_timesteps=False)
        curve.append([model.num_timesteps, eva_gym.evaluate(model, env, split="val").accuracy])
    return {"test_accuracy": eva_gym.evaluate(model, env).accuracy, "curve": curve}


def single_file(env: str, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as logs:
        flags = ["--env-id", env, "--seed", str(seed), "--log-dir", logs]
        text = subprocess.check_output([sys.executable, ROOT / "train/ppo.py", *flags], text=True)
    *points, (_, test) = re.findall(r"([\d,]*): ?[a-z ]*([\d.]+)%", text)
    curve = [[int(steps.replace(",", "")), float(share) / 100] for steps, share in points]
    return {"test_accuracy": float(test) / 100, "curve": curve}


EXPERIMENTS = {
    "stock-mnist": (stock, "EvaMNISTEasy-v0"),
    "stock-digits": (stock, "EvaDigitsEasy-v0"),
    "single-file-mnist": (single_file, "EvaMNISTEasy-v0"),
}


def main(name: str, /, seed: int = 0) -> None:
    """Train one of EXPERIMENTS, and keep its result in benchmarks/results/stock."""
    (train, env), started = EXPERIMENTS[name], time.perf_counter()
    record = {"seed": seed, **train(env, seed), "wall_seconds": time.perf_counter() - started}
    save(f"stock/{name}-seed{seed}", record)


if __name__ == "__main__":
    tyro.cli(main)
