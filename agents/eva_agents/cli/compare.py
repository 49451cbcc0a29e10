"""`eva-gym compare`."""

import functools
import itertools
import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from eva_agents.api.start import preset_start
from eva_agents.cli import train
from eva_agents.cli.option_flags import given
from eva_agents.comparison.jobs import Job, Outcomes, Slurm, run_locally, run_on_slurm
from eva_agents.comparison.paths import name_without_paths
from eva_agents.core.registry import class_of
from eva_agents.eva.config import EvaConfig
from eva_gym.basics.checks import whole_number
from eva_gym.registration import check_is_vectorized

if TYPE_CHECKING:
    from eva_agents.comparison.records import Record

MAX_JOBS = 10_000
OURS_TO_SET = ("--env", "--seed", "--run-dir", "--resume")
_parse = functools.cache(train.parse)  # cleared for each command: a config file may have changed


@dataclass(frozen=True)
class Flags:
    """Train agents and compare them in tables and plots. Repeat the command to resume it.

    For example: eva-gym compare --agents eva ram "eva --fixations grid" --seeds 0 1 2 --epochs 5
    """

    runs: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="RUN")] = ()
    """Finished run folders to include, or the records folder of an earlier comparison."""
    agents: tuple[str, ...] = ()
    """The agents to train, written as after `eva-gym train`. Quote an agent that has flags."""
    envs: tuple[str, ...] = ("EvaCIFAR10-v0",)
    """The environments on which every agent is trained."""
    seeds: tuple[int, ...] = (0,)
    """The seeds. Every agent is trained once with each."""
    epochs: int | None = None
    """The number of epochs for every agent that does not have its own --epochs."""
    flags: str = ""
    """Further flags for every agent, such as --flags="--preset paper --no-test"."""
    baseline: str | None = None
    """The agent, as the table names it, against which the others are tested seed by seed."""
    out: Path = Path("comparison")
    """The folder for tables, plots and records. A job that has a record there is skipped."""
    runs_dir: Path | None = None
    """Where to keep the run folders. The default is runs/ inside --out."""
    workers: int | None = None
    """The number of jobs to run at once.
    The default is as many as the cores allow, one on a GPU, or all on Slurm.
    """
    threads: int = 1
    """The number of CPU threads for each job."""
    device: str = "auto"
    """The torch device. auto uses cuda if it is available, and otherwise cpu."""
    data_dir: Path | None = None
    """The folder in which data sets are stored."""
    slurm: bool = False
    """Submit the jobs to Slurm, and wait for them."""
    cluster: Annotated[Slurm, tyro.conf.arg(name="slurm")] = field(default_factory=Slurm)


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym compare")
    if not flags.agents and not flags.runs:
        raise ValueError("Name agents to train with --agents, or give finished run folders.")
    if flags.cluster != Slurm() and not flags.slurm:
        raise ValueError("The --slurm.* flags describe a cluster. Add --slurm, or leave them out.")
    if flags.workers is not None:
        whole_number("--workers", flags.workers)
    flags = replace(flags, baseline=flags.baseline and name_without_paths(flags.baseline))
    _parse.cache_clear()
    _config_now.cache_clear()
    jobs = _jobs(flags)
    from eva_agents.comparison import baseline, output

    given = [record for path in flags.runs for record in _given(path)]
    if flags.baseline and not given:  # Given runs get their final names later, in the table.
        baseline.check_baseline(flags.baseline, (name_without_paths(job.name) for job in jobs))
    with output.claim(flags.out):
        _compare(flags, jobs, given)


def _compare(flags: Flags, jobs: list[Job], given: list["Record"]) -> None:
    from eva_agents.comparison import output

    files = {job: flags.out / output.RECORDS / f"{job.place}.json" for job in jobs}
    missing = {job: file for job, file in files.items() if not file.exists()}
    failures = _run(flags, missing) if missing else []
    if records := [_kept(job, file) for job, file in files.items() if file.exists()] + given:
        failed = flags.baseline not in {record.name for record in records} and failures
        print(output.write(flags.out, records, None if failed else flags.baseline))
        print(f"Tables and plots are in {flags.out}", file=sys.stderr)
    if failures:
        raise ValueError("\n".join(["These jobs failed. Repeat the command to retry.", *failures]))


def _jobs(flags: Flags) -> list[Job]:
    """List the jobs, seed by seed. Check their flags now, so that none fails hours later."""
    whole_number("--threads", flags.threads)
    if len(flags.agents) * len(flags.envs) * len(flags.seeds) > MAX_JOBS:
        raise ValueError(f"This comparison has over {MAX_JOBS:,} jobs. Split it into smaller ones.")
    common = _words(flags.flags)
    common += [] if flags.epochs is None else ["--epochs", str(flags.epochs)]
    circumstances = ["--device", flags.device]
    circumstances += ["--data-dir", str(flags.data_dir)] if flags.data_dir else []
    runs, jobs = flags.runs_dir or flags.out / "runs", []
    for seed, env, agent in itertools.product(flags.seeds, flags.envs, flags.agents):
        words = _words(agent)
        arguments = (*words[:1], *common, *words[1:])
        if any(word.partition("=")[0] in OURS_TO_SET for word in arguments):
            raise ValueError(
                f"compare sets {', '.join(OURS_TO_SET)} itself. Leave them out, and use --envs "
                "and --seeds."
            )
        seed = whole_number("a seed", seed, least=0)
        jobs.append(Job(_name(words), arguments, env, seed, tuple(circumstances), runs))
        check_is_vectorized(env)
        _parsed(jobs[-1])
    return list({job.place: job for job in jobs}.values())


def _words(text: str) -> list[str]:
    """Split text into words as a shell does, but keep the backslashes of a Windows path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt" or not re.search(r"\\[\s'\"]", text):
        lexer.escape = ""
    return list(lexer)


def _parsed(job: Job) -> tuple[Any, Any]:
    """Parse the job's agent and flags with today's defaults, ignoring its seed."""
    return _parse((*job.arguments, *job.circumstances, "--env", job.env))


def _name(words: list[str]) -> str:
    """Return the agent's name in the tables, without any --classifier folder."""
    return re.sub(r" --classifier[ =]('[^']*'|\S+)", "", shlex.join(words))


def _kept(job: Job, file: Path) -> "Record":
    """Read a job's record, and warn if it is outdated. The job is not retrained automatically."""
    from eva_agents.comparison.outdated import checked
    from eva_agents.comparison.records import Record

    agent, now = _config_now(replace(job, seed=0))
    record = checked(Record.read(file, agent), agent, now, _parsed(job)[1].run.precision)
    if record.outdated:
        print(
            f"warning: {job.name} on {job.env}, seed {job.seed}, is outdated: {record.outdated}. "
            f"To train it again, delete {file} and {job.folder}, or choose another --out.",
            file=sys.stderr,
        )
    return record


@functools.cache
def _config_now(job: Job) -> tuple[Any, dict[str, Any]]:
    """Return the job's agent class, and the config that the job would store if it started now."""
    from eva_agents.comparison.outdated import environment_now

    agent, flags = _parsed(job)
    model, keywords = getattr(flags, "model", None), given(flags.environment)
    start = preset_start(
        agent, flags.run.preset, job.env, keywords, not isinstance(model, EvaConfig)
    )
    agent = class_of(start.agent) if isinstance(agent, str) else agent
    recipe, keywords = start.recipe_with(flags.recipe, keywords), start.keywords_with(keywords)
    now = {"agent": model and asdict(model), "recipe": asdict(recipe)}
    try:
        now |= environment_now(agent, job.env, keywords, recipe.augment, flags.run.test)
    except (OSError, ValueError) as error:
        print(f"warning: cannot make {job.env} to check {job.name}: {error}", file=sys.stderr)
    return agent, now


def _given(path: Path) -> list["Record"]:
    from eva_agents.comparison.output import RECORDS
    from eva_agents.comparison.records import Record

    kept = sorted(path.glob("*/*-seed*.json")) if path.name == RECORDS else []
    files = [path] if path.is_file() else kept
    records = [replace(Record.read(file), origin=file.stem) for file in files]
    return records or [replace(Record.of_run(path), origin=path.resolve().name)]


def _run(flags: Flags, files: dict[Job, Path]) -> list[str]:
    """Run the jobs, keep each one's record as it ends, and return the failures."""
    from eva_agents.comparison.records import Record

    jobs, failures = list(files), []
    watch = f"tensorboard --logdir {shlex.quote(str(jobs[0].runs))}"
    print(f"Jobs to run: {len(jobs)}. Watch them with: {watch}", file=sys.stderr)
    with closing(_start(flags, jobs)) as outcomes:
        for number, (job, trouble) in enumerate(outcomes, 1):
            title = f"{job.name} on {job.env}, seed {job.seed}"
            if trouble is None:
                try:
                    Record.of_run(job.folder, job.name).write(files[job])
                except ValueError as error:
                    trouble = str(error)
            failures += [f"{title}: {trouble}"] if trouble else []
            news = "failed" if trouble else "done"
            print(f"[{number}/{len(jobs)}] {title}: {news}", file=sys.stderr)
    return failures


def _start(flags: Flags, jobs: list[Job]) -> Outcomes:
    import joblib

    from eva_agents.core.hardware import choose_device

    if flags.slurm:
        workers = flags.workers or len(jobs)
        return run_on_slurm(jobs, workers, flags.threads, flags.cluster, jobs[0].runs / "slurm")
    on_cpu = choose_device(flags.device).type == "cpu"
    room = max(1, joblib.cpu_count() // flags.threads) if on_cpu else 1
    return run_locally(jobs, flags.workers or room, flags.threads)
