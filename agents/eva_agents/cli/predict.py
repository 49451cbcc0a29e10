"""`eva-gym predict RUN PATHS --out FILE.csv`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import tyro
from tqdm import tqdm

from eva_agents.cli.new_file import check_new
from eva_agents.cli.run_flags import AgentFlags
from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import new_file


@dataclass(frozen=True, kw_only=True)
class Flags(AgentFlags):
    """Classify pictures that have no labels, and say where the agent looked."""

    paths: Annotated[
        tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="PATH [PATH ...]")
    ]
    """Pictures, and folders of them."""
    out: Path = Path("predictions.csv")
    """A new CSV file for each picture's class and the next best, with their probabilities."""
    scanpaths: Path | None = None
    """A new CSV file for the fixations, in each picture's pixels. gaze --models reads it."""


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym predict")
    check_new(flags.out, ".csv")
    if flags.scanpaths:
        check_new(flags.scanpaths, ".csv", flag="--scanpaths")
        if flags.scanpaths.resolve() == flags.out.resolve():
            raise ValueError("--out and --scanpaths name the same file. Give each its own.")
    if not flags.paths:
        raise ValueError("Name the pictures, or their folder, after the run.")
    from eva_agents.api.predict import predictions, sources_in

    sources, agent, done = sources_in(flags.paths), flags.load(), 0
    tables = {flags.out: _answer, flags.scanpaths: _scanpath}
    with ExitStack() as stack:
        files = {stack.enter_context(new_file(path)): rows for path, rows in tables.items() if path}
        counted = stack.enter_context(tqdm(sources, "Looking", unit=" pictures", delay=1))
        for done, prediction in enumerate(predictions(agent, counted, flags.seed), 1):
            for file, rows in files.items():
                text = as_csv(rows(prediction, done), header=done == 1)
                file.write(text.encode(errors="surrogateescape"))
        if not done:
            raise ValueError("None of the pictures could be read, so nothing was written.")
    names = " and ".join(str(path) for path in tables if path)
    print(f"Wrote {names}, for {done:,} of {len(sources):,} pictures", file=sys.stderr)


def _answer(prediction: Any, _number: int) -> list[dict[str, Any]]:
    (_, best), (second, next_best) = islice([*prediction.probabilities.items(), ("", 0)], 2)
    row = {"image": prediction.image, "class": prediction.answer, "probability": round(best, 6)}
    rest = {"next_class": second if next_best else None, "next_probability": round(next_best, 6)}
    return [row | rest | {"glimpses": len(prediction.fixations)}]


def _scanpath(prediction: Any, number: int) -> list[dict[str, Any]]:
    from eva_gym.gaze import Frame, Scanpath, csv_format

    frame = Frame(*prediction.size)
    path = Scanpath(prediction.image, "1", frame.to_fixations(prediction.fixations), forced=True)
    return csv_format.rows_of(path, frame, number)
