"""`eva-gym predict RUN PATHS --out FILE.csv`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import tyro
from tqdm import tqdm

from eva_agents.cli.new_file import check_new
from eva_agents.cli.option_flags import given
from eva_agents.cli.run_flags import AgentFlags
from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import new_files

COLUMNS: tuple[str, ...] = (
    "image",
    "class",
    "probability",
    "next_class",
    "next_probability",
    "glimpses",
    "error",
)
COLUMNS += ("deciding_x", "deciding_y")
BLANK_ROW: dict[str, Any] = dict.fromkeys(COLUMNS)
FAILURES_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Flags(AgentFlags):
    """Classify unlabelled pictures, and report where the agent looked.

    RUN may also be a .onnx file from eva-gym export, which is quicker and does not load torch.
    """

    paths: Annotated[
        tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="PATH [PATH ...]")
    ]
    """Picture files, or folders of pictures."""
    out: Path = Path("predictions.csv")
    """A new CSV file for each picture's two most likely classes and their probabilities."""
    scanpaths: Path | None = None
    """A new CSV file for the fixations, in each picture's pixels.
    eva-gym gaze --models can read it.
    """


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym predict")
    check_new(flags.out, ".csv")
    if flags.scanpaths:
        check_new(flags.scanpaths, ".csv", flag="--scanpaths")
        if flags.scanpaths.resolve() == flags.out.resolve():
            raise ValueError("--out and --scanpaths name the same file. Give each its own.")
    if not flags.paths:
        raise ValueError("Name the pictures, or their folder, after the run.")
    from eva_agents.api.predict import Failure, predictions, sources_in

    sources, agent, failures, scanpaths = sources_in(flags.paths), _model(flags), [], 0
    paths = [path for path in (flags.out, flags.scanpaths) if path]
    with new_files(paths) as files, tqdm(sources, "Looking", unit=" pictures", delay=1) as counted:
        for number, found in enumerate(predictions(agent, counted, flags.seed), 1):
            if isinstance(found, Failure):
                failures.append(f"{found.image} is unreadable: {found.cause}.")
                _write(files[0], [BLANK_ROW | {"image": found.image, "error": found.cause}], number)
                continue
            _write(files[0], [BLANK_ROW | _answer(found)], number)
            if flags.scanpaths:
                _write(files[1], _scanpath(found, number), scanpaths := scanpaths + 1)
    done = f"{len(sources) - len(failures):,} of {len(sources):,} pictures"
    print(f"Wrote {' and '.join(map(str, paths))}, for {done}", file=sys.stderr)
    if failures:
        named = "".join(f"\n- {each}" for each in failures[:FAILURES_NAMED])
        raise ValueError(
            f"{len(failures):,} of the files could not be read. Each has a row in {flags.out}, "
            f"with the cause in the column error:{named}"
        )


def _model(flags: Flags) -> Any:
    from eva_agents.api.predict import is_exported, opened

    if not is_exported(flags.run):
        return flags.load()
    if flags.agent or given(flags.eye) or flags.seed or flags.device not in ("auto", "cpu"):
        raise ValueError(
            "An exported model runs on the CPU, just as it was exported. Leave out --agent, "
            "--device, --seed and the options of the eye, or name the run's folder."
        )
    graph = opened(flags.run)
    graph.preparation = graph.preparation.changed(bit_depth=flags.bit_depth, pages=flags.pages)
    return graph


def _write(file: BinaryIO, rows: list[dict[str, Any]], number: int) -> None:
    file.write(as_csv(rows, header=number == 1).encode(errors="surrogateescape"))


def _answer(prediction: Any) -> dict[str, Any]:
    (_, best), (second, next_best) = islice([*prediction.probabilities.items(), ("", 0)], 2)
    row = {"image": prediction.image, "class": prediction.answer, "probability": round(best, 6)}
    rest = {"next_class": second if next_best else None, "next_probability": round(next_best, 6)}
    x, y = (round(each, 1) for each in prediction.deciding_place)
    return row | rest | {"glimpses": len(prediction.fixations), "deciding_x": x, "deciding_y": y}


def _scanpath(prediction: Any, number: int) -> list[dict[str, Any]]:
    from eva_gym.gaze import Frame, Scanpath, csv_format

    frame = Frame(*prediction.size)
    path = Scanpath(prediction.image, "1", frame.to_fixations(prediction.fixations), forced=True)
    rows = csv_format.rows_of(path, frame, number)
    return [row | {"deciding": int(n == prediction.deciding)} for n, row in enumerate(rows)]
