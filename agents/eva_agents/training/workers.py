"""A process for each core of a CPU, forked from this one.

A small agent spends its time in Python and in operations too short to share between threads. As
forks, the workers start at once, need nothing pickled, and exchange gradients in shared memory.
"""

import mmap
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import joblib
import torch
from torch import Tensor

from eva_agents.core.recipe import Recipe
from eva_agents.training.distributed import ProcessGroup

T = TypeVar("T")
SMALLEST_SHARE = 64  # episodes; with fewer, a process does little but wait
EXCHANGED = 2**20  # numbers at a time


class ProcessGoneError(ChildProcessError):
    pass


def usable_processes(recipe: Recipe, device: torch.device) -> int:
    """Return how many processes to use. OMP_NUM_THREADS limits them, as it limits threads."""
    # Forking is unsafe outside Linux, and autograd refuses it once it has a GPU's threads.
    safe = sys.platform == "linux" and device.type == "cpu" and not torch.cuda.is_available()
    if not safe or multiprocessing.current_process().daemon:
        return 1
    cores = min(torch.get_num_threads(), joblib.cpu_count())
    most = max(1, min(recipe.max_processes, cores, recipe.batch_size // SMALLEST_SHARE))
    return max(count for count in range(1, most + 1) if recipe.batch_size % count == 0)


@dataclass(kw_only=True)
class ForkedGroup(ProcessGroup):
    pipes: list[Connection]  # rank 0 has one to each worker, and a worker its one to rank 0
    shared: Tensor  # (2, world size, EXCHANGED), used in turn: one may still be being read
    turn: int = 0

    @contextmanager
    def others_waiting(self) -> Iterator[None]:
        if self.rank == 0:
            torch.set_num_threads(self.world_size)
        try:
            yield
        finally:
            torch.set_num_threads(1)

    def broadcast(self, value: T) -> T:
        with _noticing_the_dead():
            if self.rank:
                return self.pipes[0].recv()
            for pipe in self.pipes:
                pipe.send(value)
            return value

    def _all_reduce(self, flat: Tensor) -> None:
        for part in flat.split(EXCHANGED):
            self.turn = 1 - self.turn
            rows = self.shared[self.turn, :, : len(part)]
            rows[self.rank] = part
            self._barrier()
            part.copy_(rows.sum(dim=0))

    def _barrier(self) -> None:
        with _noticing_the_dead():
            for pipe in self.pipes:
                pipe.recv() if self.rank == 0 else pipe.send(None)
        self.broadcast(None)


@contextmanager
def forked(world_size: int, work: Callable[[ProcessGroup], Any]) -> Iterator[ProcessGroup]:
    """Fork workers that call `work`, and yield rank 0's group. Each process has one thread."""
    memory = mmap.mmap(-1, 2 * world_size * EXCHANGED * 4)
    shared = torch.frombuffer(memory, dtype=torch.float32).view(2, world_size, EXCHANGED)
    context, threads = multiprocessing.get_context("fork"), torch.get_num_threads()
    pipes: list[Connection] = []
    workers = []
    torch.set_num_threads(1)
    try:
        for rank in range(1, world_size):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            group = ForkedGroup(rank, world_size, pipes=[theirs], shared=shared)
            worker = context.Process(target=_serve, args=(work, group, pipes), daemon=True)
            worker.start()
            workers.append(worker)
            theirs.close()
        yield ForkedGroup(0, world_size, pipes=pipes, shared=shared)
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
        for pipe in pipes:
            pipe.close()
        torch.set_num_threads(threads)


def _serve(work: Callable[[ProcessGroup], Any], group: ProcessGroup, others: list[Any]) -> None:
    """Run a worker. Rank 0 handles signals and a diverged loss, and its exit closes the pipe."""
    for sent in (signal.SIGINT, signal.SIGTERM):
        signal.signal(sent, signal.SIG_IGN)
    for pipe in others:
        pipe.close()
    with suppress(ProcessGoneError, FloatingPointError):
        work(group)


@contextmanager
def _noticing_the_dead() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise ProcessGoneError(
            "A training process has ended early, perhaps for lack of memory. The last checkpoint "
            "is intact: go on with --resume, and with --max-processes 1 if it happens again."
        ) from error
