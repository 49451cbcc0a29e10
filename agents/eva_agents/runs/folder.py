"""Create, lock, checkpoint and finish a run folder during training."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eva_agents.core.episodes import Tensors
from eva_agents.runs import storage
from eva_gym.basics.writing import leftovers, lock_or_refuse

CONFIG, RESULT = "config.json", "result.json"
WEIGHTS, CHECKPOINT = "weights.safetensors", "checkpoint.safetensors"
DIGESTS = "digests.safetensors"
LOCK = ".lock"


@dataclass(frozen=True)
class Checkpoint:
    weights: Tensors
    optimizers: Tensors
    progress: dict[str, Any]
    phase: str | None = None  # the agent's, which may decide how it answers


class Run:
    """An open, locked run folder. `checkpoint` and `result` are what it held when opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint: Checkpoint | None = None
        self.result: dict[str, Any] | None = None
        if (path / RESULT).exists():
            self.result = storage.read_json(path / RESULT)
            return
        record: dict[str, Any] = {"log_sizes": {}, "progress": {"episodes": 0}}
        if (path / CHECKPOINT).exists():
            tensors, record = storage.read_tensors(path / CHECKPOINT)
            weights, optimizers = (_under(name, tensors) for name in ("weights/", "optimizers/"))
            self.checkpoint = Checkpoint(
                weights, optimizers, record["progress"], record.get("phase")
            )
        elif (path / WEIGHTS).exists():
            raise FileNotFoundError(
                f"{path} has weights but no {CHECKPOINT}, so it cannot be resumed. "
                "Restore that file, or train again in a new folder."
            )
        from eva_agents.runs.log import Log  # Only training needs TensorBoard.

        self.log = Log(path, record["log_sizes"], record["progress"]["episodes"])

    def save(self, checkpoint: Checkpoint) -> None:
        tensors = {f"weights/{name}": value for name, value in checkpoint.weights.items()}
        tensors |= {f"optimizers/{name}": value for name, value in checkpoint.optimizers.items()}
        record = {
            "progress": checkpoint.progress,
            "phase": checkpoint.phase,
            "log_sizes": self.log.sizes(),
        }
        storage.write_tensors(self.path / CHECKPOINT, tensors, record)
        storage.write_tensors(self.path / WEIGHTS, checkpoint.weights, {"phase": checkpoint.phase})

    def finish(self, weights: Tensors, phase: str | None, result: dict[str, Any]) -> None:
        """Save the final weights and the result. Any `sensing` that training chose goes in both."""
        record = {"phase": phase} | {key: result[key] for key in ("sensing",) if key in result}
        storage.write_tensors(self.path / WEIGHTS, weights, record)
        storage.write_json(self.path / RESULT, result)
        (self.path / CHECKPOINT).unlink(missing_ok=True)


@contextmanager
def open_run(path: Path, config: dict[str, Any], resume: bool) -> Iterator[Run]:
    """Start a run in a new or empty folder, or with `resume` continue the one that is there.

    The caller has compared `config` with that of a run that it resumes.
    """
    _check_usable(path, resume)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"Cannot make {path}: {error.strerror}. Choose another --run-dir.") from error
    refusal = f"Another process is training in {path}. Stop it, or choose another --run-dir."
    with lock_or_refuse(path / LOCK, refusal):
        _check_usable(path, resume)  # a run may have come and gone before the lock was ours
        for name in (CONFIG, RESULT, WEIGHTS, CHECKPOINT, DIGESTS):
            for leftover in leftovers(path / name):
                leftover.unlink()
        if not (path / CONFIG).exists():
            packages = ("eva-gym", "torch", "numpy", "gymnasium")
            versions = {"versions": {name: version(name) for name in packages}}
            storage.write_json(path / CONFIG, config | versions)
        yield Run(path)


def default_path(name: str, resume: bool) -> Path:
    """Return a new path runs/NAME, runs/NAME-2, ..., or with `resume` the last existing one."""
    latest = None
    name = re.sub(r"[^\w.-]", "_", name)
    for number in itertools.count(1):
        path = Path("runs", name if number == 1 else f"{name}-{number}")
        if not path.exists():
            break
        latest = path
    return latest if resume and latest else path


def _check_usable(path: Path, resume: bool) -> None:
    if path.is_file():
        raise FileExistsError(f"{path} is a file. Choose another --run-dir.")
    if (path / CONFIG).exists():
        if not resume:
            raise FileExistsError(
                f"{path} already holds a run, which is never overwritten. "
                "Continue it with --resume, or choose another --run-dir."
            )
    elif set(path.glob("*")) - {path / LOCK, *leftovers(path / CONFIG)}:
        raise FileExistsError(f"{path} is not empty, and holds no run. Choose another --run-dir.")


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
