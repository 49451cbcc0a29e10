"""Time the commands and the functions that users call, each beside its floor (Linux).

Run it on two idle cores. It takes about 30 minutes, and needs CIFAR-10. To show whether a change
has cost time or changed an answer, it runs each case under the last release and then under this
checkout, and prints both. Only this checkout's figures go into the manual.
"""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import tyro
from commands import ROOT, start
from measuring import RESULTS, save
from speed_inputs import write_inputs

RELEASE = "ad5bde8"
CIFAR, SIGNS = "eva-cifar10", "eva-signs"
REPEATED_BELOW = 8  # seconds. A shorter process is run three times, and the median counts.


class Case(NamedTuple):
    what: str
    input: str
    run: str | tuple[Any, ...]  # a command, or a function of speed_calls.py with its arguments
    cores: int = 1
    is_new: bool = False  # whether the release lacks it


FEW, MANY = "--root {inputs}/few", "--root {inputs}/many"
OWN = "--env EvaImageFolder-v0 --image-size 64 --epochs 1 --data-dir cache --run-dir run"
GAZE = "--dataset csv --fixations {inputs}"
CASES = [
    Case("--help", "", "--help"),
    Case("inspect", "32 pictures", f"inspect {FEW} --data-dir cache", is_new=True),
    Case("inspect", "2,000 pictures", f"inspect {MANY} --data-dir cache", is_new=True),
    Case("eval", "10 pictures", "eval {inputs}/run --json"),
    Case("eval", "10,000 images", f"eval {CIFAR} --json"),
    Case("eval --blur 64", "32 pictures", "eval {inputs}/run --split all --blur 64", is_new=True),
    Case("sweep", "10 pictures, 3 values", "sweep {inputs}/run --vary scotoma 0 2 4"),
    Case("sweep", "5,000 images, 3 values", f"sweep {CIFAR} --split val --vary scotoma 0 2 4"),
    Case("look", "a small picture", f"look {CIFAR} {{inputs}}/few/cat/3.jpg"),
    Case("look", "12 megapixels", f"look {SIGNS} {{inputs}}/photographs/cat/3.jpg"),
    Case("gaze", "480 scanpaths", f"gaze {CIFAR} {FEW} {GAZE}/few.csv"),
    Case("gaze", "7,500 scanpaths", f"gaze {CIFAR} {MANY} {GAZE}/many.csv"),
    Case("compare", "one finished run", "compare {inputs}/run --out comparison"),
    Case("compare", "78 records", "compare {inputs}/records --out comparison"),
    Case("report", "20 images", f"report {CIFAR} --images 20"),
    Case("report", "2,000 images", f"report {CIFAR} --images 2000"),
    Case("export", CIFAR, f"export {CIFAR} --out {CIFAR}.onnx"),
    Case("export", SIGNS, f"export {SIGNS} --out {SIGNS}.onnx"),
    Case(
        "export", "a small run of 6 glimpses", "export {inputs}/run --out short.onnx", is_new=True
    ),
    Case("export", "the same with 24", "export {inputs}/long-run --out long.onnx", is_new=True),
    Case("predict", "32 pictures", f"predict {CIFAR} {{inputs}}/few"),
    Case("predict FILE.onnx", "32 pictures", f"predict ../{CIFAR}.onnx {{inputs}}/few", 1, True),
    Case("train --epochs 1", "32 pictures", f"train eva {FEW} {OWN}", 2),
    Case("train --epochs 1", "2,000 pictures", f"train eva {MANY} {OWN}", 2),
    Case("train --epochs 1 --folds 2", "32 pictures", f"train eva {FEW} {OWN} --folds 2", 2, True),
    Case("train --preset quick", "CIFAR-10", "train eva --preset quick --run-dir run", 2),
    Case("train", "EvaDigits-v0", "train eva --env EvaDigits-v0 --run-dir run", 2, is_new=True),
    *(
        case
        for name, unit, many in ((CIFAR, "image", 256), (SIGNS, "scene", 32))
        for count, given in ((1, f"1 {unit}"), (many, f"{many} {unit}s"))
        for case in (
            Case(f"predict, {name}", given, ("predict", name, count)),
            Case(f"predict, {name}.onnx", given, ("predict_by_graph", name, count), is_new=True),
            Case(f"ONNX Runtime, {name}.onnx", given, ("graph", name, count)),
        )
    ),
    Case(f"predict, {CIFAR}", "2,000 files of 500×375", ("predict_folder", CIFAR, "many"), 2),
    Case(f"predict, {CIFAR}", "64 files of 4000×3000", ("predict_folder", CIFAR, "photographs"), 2),
    Case(f"predict, {SIGNS}", "64 files of 1360×800", ("predict_folder", SIGNS, "scenes"), 2),
    Case(f"predict, {SIGNS}", "64 files of 4000×3000", ("predict_folder", SIGNS, "photographs"), 2),
    Case("load", CIFAR, ("load", CIFAR)),
    Case("evaluate", "32 images", ("evaluate", 32)),
    Case("evaluate", "2,000 images", ("evaluate", 2000)),
    Case("controls", "32 images", ("controls", 32)),
    Case("train, one epoch", "1,024 images", ("train", 1024)),
    Case("gaze.score", "480 scanpaths", ("score_gaze", "few")),
    Case("gaze.score", "7,500 scanpaths", ("score_gaze", "many")),
    Case("env.step", "1,200 steps", ("steps", 1)),
    Case("env.step", "1,200 steps of 256", ("steps", 256)),
]


def run(code: Path, arguments: list[str], cores: int, folder: Path) -> tuple[float, float, str]:
    """Run Python, and return its seconds, its peak memory in bytes, and what it printed.

    The memory is an upper bound, since Linux counts at least this process's own for its child.
    """
    folder.mkdir(parents=True, exist_ok=True)
    out, errors = folder / "stdout", folder / "stderr"
    with out.open("w") as stdout, errors.open("w") as stderr:
        started = time.perf_counter()
        process = start(code, arguments, cores, cwd=folder, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{shlex.join(arguments)} failed under {code}:\n{errors.read_text()[-2000:]}")
    return seconds, 1024 * usage.ru_maxrss, out.read_text()


def time_command(code: Path, arguments: list[str], cores: int, home: Path) -> dict[str, Any]:
    """Each run gets an empty folder. Exported graphs are kept in `home` for the later cases."""
    shutil.rmtree(folder := home / "command", ignore_errors=True)
    seconds, memory, printed = run(code, arguments, cores, folder)
    for graph in folder.glob("*.onnx"):
        shutil.copy(graph, home)
    record: dict[str, Any] = {"seconds": seconds, "memory": memory}
    if (result := folder / "run/result.json").exists():
        trained = json.loads(result.read_bytes())
        record |= {x: trained[x] for x in ("training_seconds", "training_tflop") if x in trained}
        record["answers"] = trained.get("test_accuracy")  # Pooled folds have none.
    elif (table := folder / "predictions.csv").exists():
        record["answers"] = [row["class"] for row in csv.DictReader(table.read_text().splitlines())]
    elif "--json" in arguments:
        record["answers"] = json.loads(printed)["accuracy"]
    return record


def measure(case: Case, code: Path, inputs: Path, home: Path) -> dict[str, Any]:
    if isinstance(case.run, str):
        words = [word.format(inputs=inputs) for word in case.run.split()]
        return time_command(code, ["-m", "eva_agents", *words], case.cores, home)
    script = [str(ROOT / "benchmarks/speed_calls.py"), str(inputs), json.dumps(case.run)]
    _, memory, printed = run(code, script, case.cores, home)
    return json.loads(printed) | {"memory": memory}


def in_turns(*measurements: Callable[[], dict[str, Any]]) -> list[dict[str, Any]]:
    """Return each one's median record. They take turns, since a shared machine's speed drifts."""
    started = time.perf_counter()
    rounds = [[each() for each in measurements]]
    if time.perf_counter() - started < REPEATED_BELOW * len(measurements):
        rounds += [[each() for each in measurements] for _ in range(2)]
    by_time = (sorted(own, key=itemgetter("seconds")) for own in zip(*rounds, strict=True))
    return [own[len(own) // 2] for own in by_time]


def prepare(folder: Path) -> tuple[Path, Path]:
    """Make the release's worktree, the inputs, and two small runs that both checkouts open."""
    release, inputs = folder / "release", folder / "inputs"
    if not release.exists():
        subprocess.run(["git", "-C", ROOT, "worktree", "add", "-d", release, RELEASE], check=True)
    if not inputs.exists():
        write_inputs(inputs)
        shutil.copytree(RESULTS / "table1/records", inputs / "records/EvaCIFAR10-v0")
    for name, glimpses in (("run", 6), ("long-run", 24)):
        if not (inputs / name).exists():
            flags = f"--env EvaImageFolder-v0 --image-size 64 --epochs 1 --glimpses {glimpses}"
            places = ["--root", str(inputs / "few"), "--run-dir", str(inputs / name)]
            run(release, ["-m", "eva_agents", "train", "eva", *flags.split(), *places], 1, folder)
    return release, inputs


def rows(folder: Path, cases: list[Case]) -> Iterator[dict[str, Any]]:
    release, inputs = prepare(folder)
    [torch_alone] = in_turns(partial(time_command, ROOT, ["-c", "import torch"], 1, folder))
    for case in cases:
        ours = partial(measure, case, ROOT, inputs, folder / "now")
        theirs = partial(measure, case, release, inputs, folder / "then")
        then, now = ({}, *in_turns(ours)) if case.is_new else in_turns(theirs, ours)
        answers = [each.pop("answers", None) for each in (then, now)]
        yield {
            **case._asdict(),
            "floors": {"import torch": torch_alone["seconds"]},
            **now,
            "release": {name: value for name, value in then.items() if name != "floors"},
            "same_answers": None if None in answers else answers[0] == answers[1],
        }


def analyses(folder: Path) -> list[dict[str, Any]]:
    """Time the functions of speed_analyses.py, on its small and its large input."""
    release, inputs = prepare(folder)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for size, name in {"small": "few", "large": "many"}.items():
        script = [str(ROOT / "benchmarks/speed_analyses.py"), str(inputs / name)]
        then, now = (json.loads(run(code, script, 1, folder)[2]) for code in (release, ROOT))
        for function, seconds in now.items():
            found[function][size] = {"seconds": seconds, "release": then.get(function)}
            print(compared(f"{function} on the {size} input", seconds, then.get(function)))
    return [{"function": function, **sizes} for function, sizes in found.items()]


def compared(name: str, seconds: float, release: float | None) -> str:
    share = f", {seconds / release:.2f} of the release's {release:.3g} s" if release else ""
    return f"{name}: {seconds:.3g} s{share}"


def main(folder: Path, only: tuple[str, ...] = ()) -> None:
    """Write benchmarks/results/speed.json after each case, and then analyses.json.

    Args:
        folder: a place for the inputs, the outputs and the release's worktree.
        only: time again only the cases whose names start with these words, or the "analyses".
    """
    file = RESULTS / "speed.json"
    before = json.loads(file.read_bytes())["cases"] if only and file.exists() else []
    kept = {(row["what"], row["input"]): row for row in before}
    chosen = [x for x in CASES if f"{x.what} on {x.input}".startswith(only or "")]
    for row in rows(folder.resolve(), chosen):
        kept[row["what"], row["input"]] = row
        save("speed", {"cases": [kept[x[:2]] for x in CASES if x[:2] in kept]})
        name = f"{row['what']} on {row['input']}"
        line = compared(name, row["seconds"], row["release"].get("seconds"))
        print(line + ", WITH OTHER ANSWERS" * (row["same_answers"] is False), flush=True)
    if not only or "analyses" in only:
        save("analyses", {"functions": analyses(folder.resolve())})


if __name__ == "__main__":
    tyro.cli(main)
