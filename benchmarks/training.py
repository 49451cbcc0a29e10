"""The default preset's share of the processor's matrix-multiply rate, and where the rest goes."""

import time
from collections import Counter
from typing import Any

import gymnasium as gym
import torch
from measuring import matrix_multiply_rate, report
from torch.profiler import ProfilerActivity, profile

import eva_agents
from eva_agents.core.flops import flop_counter
from eva_agents.training.distributed import ProcessGroup
from eva_agents.training.learner import Learner

UPDATES = 20
# An operation counts for the first kind that has a word of its name.
KINDS = {
    "Matrix products": ("::mm", "::addmm", "::bmm"),
    "Pooling": ("pool",),
    "Copies and gathers": ("copy", "::cat", "index", "fill", "zero", "stack"),
    "Other tensor operations": ("aten::",),
}


def timed(envs: Any) -> list[float]:
    """The seconds of each later call. A wrapper would not do: training peeks only without one."""
    seconds: list[float] = []

    def with_a_clock(method: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            started = time.perf_counter()
            result = method(*arguments, **keywords)
            seconds.append(time.perf_counter() - started)
            return result

        return call

    for name in ("reset", "step", "peek"):
        setattr(envs, name, with_a_clock(getattr(envs, name)))
    return seconds


def measure(stage: eva_agents.Stage, peak: float) -> dict[str, float]:
    config, recipe = eva_agents.preset("eva")
    envs = gym.make_vec("EvaCIFAR10-v0", recipe.batch_size, augment=recipe.augment)
    agent, in_environment = eva_agents.Eva(eva_agents.Spec.of(envs), config), timed(envs)
    agent.phase, glimpses = stage.phase, stage.glimpses or agent.spec.glimpses
    learner = Learner(agent, recipe, torch.device("cpu"), "float32", ProcessGroup())

    def updates() -> None:
        for _ in range(UPDATES):
            learner.update(envs, glimpses, stage.fixations, lr_factor=0.3)

    with flop_counter() as counter:
        updates()
    in_environment.clear()
    started = time.perf_counter()
    updates()
    seconds = time.perf_counter() - started
    environment = sum(in_environment) / seconds

    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        started = time.perf_counter()
        updates()
        profiled = time.perf_counter() - started
    shares = Counter(dict.fromkeys(KINDS, 0.0))
    for event in profiler.key_averages():
        kinds = (kind for kind, words in KINDS.items() if any(w in event.key for w in words))
        if kind := next(kinds, None):
            shares[kind] += event.self_cpu_time_total / 1e6 / profiled
    spent = {**shares, "The environment": environment}
    spent["Python and autograd"] = 1 - sum(spent.values())
    rate = counter.total / seconds
    return {
        "Images a second": UPDATES * recipe.batch_size / seconds,
        "GFLOP/s": rate / 1e9,
        "GFLOP/s of a 1024³ matrix product": peak / 1e9,
        "Share of that, %": 100 * rate / peak,
        **{f"{kind}, % of the time": 100 * share for kind, share in spent.items()},
    }


def main() -> None:
    peak, (first, *_) = matrix_multiply_rate(), eva_agents.preset("eva").recipe.stages
    early, late = measure(first, peak), measure(eva_agents.Stage(), peak)
    columns = {"The encoder alone": early, "12 learned glimpses": late}
    report("training", [{"": row} | {k: v[row] for k, v in columns.items()} for row in early])


if __name__ == "__main__":
    main()
