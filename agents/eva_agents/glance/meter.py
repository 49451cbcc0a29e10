"""Time, count, log and show the progress of the trainer's loops."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor
from tqdm import tqdm

from eva_agents.core.flops import flop_counter
from eva_agents.training.reporter import BAR, LOG_EVERY, Progress, Reporter

Result = TypeVar("Result")


@dataclass
class Meter:
    reporter: Reporter
    progress: Progress
    device: torch.device
    precision: str

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16")

    def repeat(self, title: str, count: int, step: Callable[[int], Result]) -> list[Result]:
        """Return `step(0)` to `step(count - 1)`. FLOPs are extrapolated from the first."""
        started, results = time.perf_counter(), []
        style: dict[str, Any] = {"bar_format": BAR, "mininterval": 1, "delay": 1, "leave": False}
        for number in tqdm(range(count), title, disable=not self.reporter.show, **style):
            if number:
                results.append(step(number))
                continue
            with flop_counter() as counter:
                results.append(step(0))
            self.progress.flops += count * counter.total
        self.progress.seconds += time.perf_counter() - started
        return results

    def descend(
        self,
        name: str,
        optimizer: Any,
        rates: Callable[[float], float],
        updates: int,
        batch_size: int,
        loss_at: Callable[[int], Tensor],
    ) -> None:
        """Minimise a loss. `rates` maps the fraction of training done to the learning rate."""
        losses = []

        def update(number: int) -> None:
            optimizer.param_groups[0]["lr"] = rates(number / updates)
            optimizer.zero_grad()
            (loss := loss_at(number)).backward()
            optimizer.step()
            self.progress.episodes += batch_size
            losses.append(loss.detach())
            if len(losses) == LOG_EVERY or number + 1 == updates:
                if not (mean := torch.stack(losses).mean()).isfinite():
                    raise FloatingPointError(
                        f"The {name}'s loss is no longer finite. Start a new run with a lower --lr."
                    )
                self.log({f"loss/{name.replace(' ', '_')}": mean.item()})
                losses.clear()

        self.repeat(f"Training the {name}", updates, update)

    def log(self, scalars: dict[str, float]) -> None:
        if self.reporter.run:
            self.reporter.run.log.scalars(self.progress.episodes, scalars)
