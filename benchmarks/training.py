"""The default preset's share of the processor's matrix-multiply rate, and where the rest goes."""

import time
from collections import Counter
from typing import Any

import gymnasium as gym
import torch
from measuring import report, seconds_for
from torch.profiler import ProfilerActivity, profile

import eva_agents
from eva_agents.core.flops import flop_counter
from eva_agents.training.distributed import Team
from eva_agents.training.learner import Learner

UPDATES = 20
# An operation counts for the first kind that has a word of its name.
KINDS = {
    "Convolutions": ("conv",),
    "Matrix products": ("::mm", "::addmm", "::bmm"),
    "Pooling": ("pool",),
    "Copies and gathers": ("copy", "::cat", "index", "fill", "zero", "stack"),
    "Other tensor operations": ("aten::",),
}


class Timed(gym.vector.VectorWrapper):
    seconds = 0.0

    def reset(self, **keywords: Any) -> Any:
        return self._timed(self.env.reset, **keywords)

    def step(self, actions: Any) -> Any:
        return self._timed(self.env.step, actions=actions)

    def _timed(self, call: Any, **keywords: Any) -> Any:
        started = time.perf_counter()
        result = call(**keywords)
        self.seconds += time.perf_counter() - started
        return result


def measure(glimpses: int, fixations: str, peak: float) -> dict[str, float]:
    config, recipe = eva_agents.preset("eva")
    keywords: dict[str, Any] = {"glimpses": glimpses, "augment": recipe.augment}
    envs = Timed(gym.make_vec("EvaCIFAR10-v0", recipe.batch_size, **keywords))
    agent = eva_agents.Eva(eva_agents.Spec.of(envs), config)
    learner = Learner(agent, recipe, torch.device("cpu"), "float32", Team())

    def updates() -> None:
        for _ in range(UPDATES):
            learner.update(envs, fixations, lr_factor=0.3)

    with flop_counter() as counter:
        updates()
    envs.seconds, started = 0, time.perf_counter()
    updates()
    seconds = time.perf_counter() - started
    environment = envs.seconds / seconds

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
    matrix = torch.randn(1024, 1024)
    peak = 2 * 1024**3 / seconds_for(lambda: matrix @ matrix)
    early, late = measure(4, "random", peak), measure(12, "sampled", peak)
    columns = {"4 random glimpses": early, "12 learned glimpses": late}
    report("training", [{"": row} | {k: v[row] for k, v in columns.items()} for row in early])


if __name__ == "__main__":
    main()
