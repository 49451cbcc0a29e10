"""Training commands, and where they run: on this machine's cores, or on Slurm."""

import os
import re
import shlex
import subprocess
import sys
import time
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

POLL = 0.2  # seconds
Outcomes = Generator[tuple["Job", str | None], None, None]  # each with what went wrong, if anything


@dataclass(frozen=True)
class Job:
    name: str  # the agent with its own flags, as the table shows it
    arguments: tuple[str, ...]  # the arguments of `eva-gym train` that decide the result
    env: str
    seed: int
    circumstances: tuple[str, ...]  # flags that may change between attempts
    runs: Path

    @property
    def place(self) -> Path:
        """A readable relative path that is unique to this job's command."""
        digest = zlib.crc32(shlex.join(self.arguments).encode())
        return Path(_slug(self.env), f"{_slug(self.name)[:60]}-{digest:08x}-seed{self.seed}")

    @property
    def folder(self) -> Path:
        return self.runs / self.place

    @property
    def log(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.log")

    @property
    def train_arguments(self) -> list[str]:
        where = ["--env", self.env, "--seed", str(self.seed), "--run-dir", str(self.folder)]
        return [*self.arguments, *self.circumstances, *where, "--resume"]

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-m", "eva_agents", "train", *self.train_arguments]


def run_locally(jobs: Sequence[Job], workers: int, threads: int) -> Outcomes:
    """Run the jobs and yield their outcomes. Closing the generator stops the running jobs."""
    waiting, running = list(jobs), dict[Job, subprocess.Popen]()
    variables = os.environ | {"OMP_NUM_THREADS": str(threads)}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job = waiting.pop(0)
                job.log.parent.mkdir(parents=True, exist_ok=True)
                with job.log.open("ab") as log:
                    process = subprocess.Popen(job.command, env=variables, stdout=log, stderr=log)
                running[job] = process
            time.sleep(POLL)
            for job in [job for job, process in running.items() if process.poll() is not None]:
                status = running.pop(job).returncode
                said = "".join(job.log.read_text("utf-8", "replace").strip().splitlines()[-1:])
                yield job, f"exit {status}: {said} (see {job.log})" if status else None
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.wait()


@dataclass(frozen=True)
class Slurm:
    """Where and how jobs run with --slurm."""

    partition: str | None = None
    """The Slurm partition. The default is the cluster's own."""
    account: str | None = None
    """The Slurm account. The default is the cluster's own."""
    gpus: int = 0
    """The number of GPUs for each job."""
    minutes: int = 240
    """The time limit of each job. Repeat the command to resume a job that ran out of time."""
    memory: int = 8
    """The memory for each job, in gigabytes."""


def run_on_slurm(
    jobs: Sequence[Job], workers: int, threads: int, slurm: Slurm, logs: Path
) -> Outcomes:
    """Submit a job array with at most `workers` at once. Closing the generator cancels it."""
    import submitit
    from submitit.core.utils import FailedJobError

    if submitit.SlurmExecutor.affinity() < 0:
        raise OSError("Slurm's commands are not on the PATH. Use a login node, or drop --slurm.")
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        job_name="eva-gym",
        partition=slurm.partition,
        account=slurm.account,
        time=slurm.minutes,
        mem=f"{slurm.memory}G",
        cpus_per_task=threads,
        gres=f"gpu:{slurm.gpus}" if slurm.gpus else None,
        array_parallelism=workers,
        setup=[f"export OMP_NUM_THREADS={threads}"],
    )
    calls = [submitit.helpers.CommandFunction(job.command) for job in jobs]
    try:
        running = dict(zip(jobs, executor.submit_array(calls), strict=True))
    except FailedJobError as error:
        raise OSError(f"Slurm refused the jobs: {error}. Check the --slurm.* flags.") from error
    try:
        while running:
            time.sleep(POLL)
            for job in [job for job, submitted in running.items() if submitted.done()]:
                submitted = running.pop(job)
                failed = submitted.exception() is not None
                yield job, f"see {submitted.paths.stderr}" if failed else None
    finally:
        for submitted in running.values():
            submitted.cancel(check=False)


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text, flags=re.ASCII).strip("-")
