"""What users see of a run. The fixtures store it, and the tests compare it with today's."""

import contextlib
import csv
import io
import json
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors.torch import load_file

import eva_agents
import eva_gym
from eva_agents.cli import main

PLACEHOLDER = "<FOLDER>"  # stands for the absolute path that the release stored


def evaluation(run, split, *flags):
    """What `eval --json` prints, and the rollouts that it measured."""
    evaluate, measured = eva_gym.evaluate, []

    def evaluate_and_keep(*arguments, **keywords):
        measured.append(evaluate(*arguments, **keywords))
        return measured[-1]

    with (
        mock.patch.object(eva_gym, "evaluate", evaluate_and_keep),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        main(["eval", str(run), "--json", "--split", split, *flags])
    return json.loads(printed.getvalue()), measured[0]


def prediction(run, picture):
    """With the three likeliest classes."""
    found = eva_agents.predict(run, picture)
    return {
        "answer": found.answer,
        "probabilities": dict(islice(found.probabilities.items(), 3)),
        "fixations": found.fixations.tolist(),
    }


def table(folder):
    return list(csv.DictReader(Path(folder, "table.csv").read_text("utf-8").splitlines()))


def assert_same_table(folder, stored):
    """Columns may be added, and intervals are now cut off at 100."""
    then = table(stored)
    for row in then:
        if row.get("accuracy_high"):
            row["accuracy_high"] = str(min(float(row["accuracy_high"]), 100.0))
    now = [{key: row[key] for key in then[0]} for row in table(folder)]
    assert len(now) == len(then)
    for ours, theirs in zip(now, then, strict=True):
        assert ours == theirs, {key: (ours[key], x) for key, x in theirs.items() if ours[key] != x}


def assert_same_episodes(now, then):
    np.testing.assert_equal(now.labels, then.labels)
    np.testing.assert_allclose(now.scores, then.scores, atol=1e-4)
    np.testing.assert_allclose(now.fixations, then.fixations, atol=1e-4)
    assert now.traces.keys() == then.traces.keys()
    for name, trace in then.traces.items():
        np.testing.assert_allclose(now.traces[name], trace, atol=1e-4)


def assert_ends_unbroken(run, cut):
    """The resumed `run` has come nearly all the way from `cut` to the unbroken run's weights."""
    unbroken = load_file(f"{cut}-unbroken.safetensors")

    def distance(folder):
        weights = load_file(Path(folder, "weights.safetensors"))
        return torch.cat([(weights[key] - x).flatten() for key, x in unbroken.items()]).norm()

    assert distance(run) < 0.05 * distance(cut)
