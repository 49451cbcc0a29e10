import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import tyro

import data_sets
from eva_agents.cli import main
from eva_agents.cli.play import Flags, experiment_of
from playing import Player

WITHOUT_TORCH = (
    "import sys; from eva_agents.cli import main; main(); assert 'torch' not in sys.modules"
)


@contextmanager
def command(*flags):
    arguments = [sys.executable, "-c", WITHOUT_TORCH, "play", "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()


def test_a_folder_is_played_without_torch_and_the_command_goes_on_after_a_crash(capsys):
    data_sets.write_folder("own")
    flags = (
        "--root",
        "own",
        "--image-size",
        "32",
        "--fovea",
        "8",
        "--glimpses",
        "3",
        "--trials",
        "2",
    )
    with command(*flags) as (_, link):
        assert link.startswith("http://127.0.0.1:")
        player = Player(link)
        for _ in range(4):
            player.trial()
    with command(*flags) as (server, player.link):
        assert "summary" in player.trial()[-1]
        server.terminate()
        said = server.communicate()[0]
    assert server.returncode == 0
    assert "2 trials by 1 participant, of whom 1 finished" in said
    main(shlex.split(said.splitlines()[-1])[1:])
    assert "on 2 images" in capsys.readouterr().out


def test_a_run_sets_the_task_and_gets_the_same_eye():
    flags = "--run eva-cifar10 --scotoma 2 --trials 2 --practice 1"
    design = experiment_of(tyro.cli(Flags, args=flags.split()))
    assert (design.agent_name, design.core.config.scotoma) == ("eva-cifar10", 2)
    assert design.agent_outcomes.keys() == {*design.scored, *design.practice}


def test_the_flags_of_search_reach_the_environment():
    flags = "--env EvaSearch-v0 --split val --condition serial --items 4 --absent 0.5 --no-stop"
    design = experiment_of(tyro.cli(Flags, args=flags.split()))
    assert (design.classes, design.core.config.stop) == (("present", "absent"), False)
    assert set(design.core.source.factors["condition"]) == {"serial"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env EvaMNIST-v0 --trials 0", "--trials must be"),
        ("--root own --trials 19 --practice 2", "21 different pictures, and the split has 20"),
        ("--agent mine.py:Mine", "Give --run too"),
        ("--run eva-cifar10 --env EvaDigits-v0", "Leave out --env"),
        ("--run eva-cifar10 --glimpses 3", "Leave out --glimpses"),
        ("--classroom=", "this machine's address"),
        ("--env CartPole-v1", "not an eva-gym environment"),
    ],
)
def test_bad_flags_get_a_remedy_and_leave_nothing(flags, message):
    data_sets.write_folder("own")
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        main(["play", "--no-browser", "--port", "0", *flags.split()])
    assert not Path("runs").exists()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="--port"):
        main(["play", "--port", str(taken.getsockname()[1])])
