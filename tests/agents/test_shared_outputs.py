"""Two commands with one output: one writes all of it, and the other stops with an error."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from data_sets import write_picture
from eva_agents.cli import main
from eva_agents.comparison import output
from eva_agents.runs.folder import default_path, open_run
from eva_gym.basics.writing import new_file, new_files, write_all_new, write_new
from support import contents, tiny_run


@pytest.fixture(params=["hard links", "no hard links"])
def file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def test_the_writer_that_finishes_second_replaces_nothing(file_system):
    with pytest.raises(FileExistsError, match="another command"), new_file(Path("a")) as slow:
        slow.write(b"slow and long")
        write_new(Path("a"), b"quick")
    assert contents(".") == {"a": b"quick"}


@pytest.mark.parametrize("taken", ["a", "b"])
def test_files_that_belong_together_all_appear_or_none(file_system, taken):
    with pytest.raises(FileExistsError), new_files([Path("a"), Path("b")]):
        write_new(Path(taken), b"other")
    assert contents(".") == {taken: b"other"}


def test_a_new_file_has_the_usual_permissions_and_may_have_a_long_name(file_system):
    usual, new = Path("usual"), Path("n" * 250)
    usual.touch()
    write_new(new, b"")
    assert new.stat().st_mode == usual.stat().st_mode


def test_of_many_writers_of_one_folder_exactly_one_succeeds(file_system):
    names, start = ["table.md", "table.csv", "curves.png"], Barrier(8)

    def write(content):
        start.wait()
        write_all_new({Path("out/sweep", name): content for name in names})
        return content

    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(write, bytes([number])) for number in range(8)]
    (winner,) = (each.result() for each in attempts if not each.exception())
    assert sum("another command" in str(each.exception()) for each in attempts) == 7
    assert contents("out/sweep") == dict.fromkeys(names, winner)


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("predict eva-cifar10 a.png", "predictions.csv"),
        ("predict eva-cifar10 a.png --scanpaths paths.csv", "paths.csv"),
        ("look eva-cifar10 a.png", "look.png"),
    ],
)
def test_a_command_that_is_overtaken_stops_and_leaves_nothing(command, taken, monkeypatch):
    write_picture("a.png")
    monkeypatch.setattr(os, "fsync", lambda _: Path(taken).write_text("other"))
    with pytest.raises(SystemExit, match=f"{taken} exists already"):
        main(command.split())
    assert contents(".").keys() == {"a.png", taken} and Path(taken).read_text() == "other"


def test_a_second_comparison_stops_and_a_later_one_tidies_up(monkeypatch):
    monkeypatch.setattr(output, "plots", lambda group: {})
    tiny_run()
    with output.claim(Path("comparison")), pytest.raises(SystemExit, match="Another comparison"):
        Path("comparison/table.md.0123456789ab.partial").touch()
        main(["compare", "run"])
    main(["compare", "run"])
    assert {file.suffix for file in Path("comparison").glob("table.*")} == {".md", ".csv", ".tex"}


def test_of_two_runs_that_pick_one_default_folder_the_second_stops():
    first, second = (default_path("eva", resume=False) for _ in range(2))
    with open_run(first, {"seed": 1}, resume=False):
        before = contents(first)
        with pytest.raises(FileExistsError, match="another --run-dir"):
            tiny_run(second)
        assert contents(first) == before


@pytest.mark.parametrize("leftover", ["config.json.partial", "config.json.0123456789ab.partial"])
def test_what_a_killed_run_left_blocks_nothing_and_is_removed(leftover):
    Path("run").mkdir()
    Path("run", leftover).touch()
    tiny_run()
    Path("run/checkpoint.safetensors.0123456789ab.partial").touch()
    Path("run/predictions.csv.0123456789ab.partial").touch()  # of a command that may be running
    tiny_run(resume=True)
    assert [file.name[:11] for file in Path("run").glob("*.partial")] == ["predictions"]
