import multiprocessing
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import eva_agents
from eva_agents import Recipe, Stage
from eva_agents.training import workers
from support import FORKS, QUICK, tiny_run

SHARED = replace(QUICK, epochs=3, max_processes=2)
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    FORKS,
]


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "SMALLEST_SHARE", 4)
    monkeypatch.setattr(workers, "EXCHANGED", 1000)  # so that the gradients go in several parts
    monkeypatch.setattr(workers.joblib, "cpu_count", lambda: 2)
    torch.set_num_threads(2)
    yield
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    assert (threads, multiprocessing.active_children()) == (2, [])


def test_two_processes_learn_what_one_does(capsys):
    recipe = replace(SHARED, fixations="grid")  # nothing is sampled
    two = tiny_run("two", recipe=recipe, progress=True)
    assert "2 processes" in capsys.readouterr().err
    one = tiny_run("one", recipe=replace(recipe, max_processes=1))
    torch.testing.assert_close(two.agent.state_dict(), one.agent.state_dict(), atol=1e-3, rtol=0)
    assert two.result["episodes"] == one.result["episodes"]


def test_a_run_resumes_to_the_same_weights_and_also_on_fewer_cores():
    stages = (Stage(glimpses=2, fixations="random", phase="encoder"), Stage(epochs=1))
    recipe = replace(SHARED, stages=stages)
    for run in ("run", "moved"):
        with pytest.raises(ZeroDivisionError):
            tiny_run(run, recipe=recipe, callbacks=[lambda *_: 1 / 0])
    whole = tiny_run("whole", recipe=recipe).result
    assert tiny_run(recipe=recipe, resume=True).result["checksum"] == whole["checksum"]
    alone = replace(recipe, max_processes=1)
    assert tiny_run("moved", recipe=alone, resume=True).result["episodes"] == whole["episodes"]


def test_a_callback_runs_once_and_stops_every_process():
    def stop(epoch, metrics):
        with Path("calls").open("a") as file:
            file.write(f"{epoch}")
        return False

    assert tiny_run(recipe=SHARED, callbacks=[stop]).result["episodes"] == 24
    assert Path("calls").read_text() == "1"


def test_a_worker_that_is_killed_is_an_error_and_no_hang():
    def kill(epoch, metrics):
        (worker,) = multiprocessing.active_children()
        os.kill(worker.pid, signal.SIGKILL)

    with pytest.raises(ChildProcessError, match="--resume"):
        tiny_run(recipe=SHARED, callbacks=[kill])
    assert eva_agents.load("run").spec.glimpses == 3


@pytest.mark.parametrize(("batch", "most", "count"), [(8, 4, 2), (8, 1, 1), (9, 2, 1), (6, 2, 1)])
def test_each_process_gets_a_core_and_an_equal_share_worth_having(batch, most, count):
    recipe = Recipe(batch_size=batch, max_processes=most)
    assert workers.usable_processes(recipe, torch.device("cpu")) == count
