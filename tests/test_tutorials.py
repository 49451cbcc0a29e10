"""Each tutorial is followed from its own text, with a smaller budget."""

import csv
import glob
import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
import tyro
from torch import nn
from torch.distributions import Normal

import eva_agents
import eva_gym
from eva_agents.cli import main, play
from eva_gym.sources import displays
from support import FORKS, ROOT, metrics, noise

TUTORIALS = ROOT / "docs/tutorials"
NOT_LEARNING = ROOT / "docs/not-learning.md"
BLOCK = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)
pytestmark = FORKS


def follow(page, cuts):
    """Run a page's Python and commands in order, after the replacements. Return its variables."""
    text, variables = page.read_text("utf-8"), {}
    for full, cut in cuts.items():
        assert full in text
        text = text.replace(full, cut)
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, variables)
        else:
            for line in code.splitlines():
                run(line)
    return variables


def run(line):
    words = [each for word in shlex.split(line) for each in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    assert words[0] == "eva-gym"
    if words[1] == "play":  # The server would wait for a person, so only its trials are set up.
        assert play.experiment_of(tyro.cli(play.Flags, args=words[2:])).scored
    else:
        main(words[1:])


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_own_pictures_are_learned_and_the_exported_agent_agrees(capsys):
    found = follow(TUTORIALS / "own-pictures.md", {"range(300)": "range(150)"})
    said, page = capsys.readouterr().out, (TUTORIALS / "own-pictures.md").read_text("utf-8")
    assert re.search(r"Majority baseline.*", page)[0] in said
    answers = {Path(row["image"]).stem: row for row in rows_of("answers.csv")}
    assert [row["class"] for row in answers.values()] == list(answers)
    exported = found["scores"][0, -1, found["classes"].index("triangle")]
    assert exported == pytest.approx(float(answers["triangle"]["probability"]), abs=1e-3)


def test_the_replaced_locator_looks_and_is_compared_at_equal_size():
    # The new locator needs both of its epochs, but EVA is only there to be compared with.
    shorter = '**settings | ({"epochs": 1} if name == "eva" else {}))'
    cuts = {"in (0, 1, 2)": "in (0,)", "**settings)": shorter}
    controls = follow(TUTORIALS / "own-agent.md", cuts)["controls"]
    assert controls["own"]["accuracy"] > controls["swapped"]["accuracy"] + 0.1
    first, second = rows_of("comparison/table.csv")
    assert {first["agent"], second["agent"]} == {"eva", "StepEva"}
    assert first["parameters"] == second["parameters"]


def test_the_searcher_beats_chance_and_the_ideal_is_as_stated(capsys, monkeypatch):
    monkeypatch.setattr(displays, "DISPLAYS", {"train": 9600, "val": 300, "test": 90})
    cuts = {"--preset quick": "--preset quick --batch-size 64 --lr 0.02"}
    follow(TUTORIALS / "visual-search.md", cuts)
    lines = re.findall(r"(.+): \d+% found, (\S+) saccades", capsys.readouterr().out)
    saccades = {name: float(mean) for name, mean in lines}
    assert saccades["ideal"] == pytest.approx(4.5, abs=0.3)
    assert saccades["noise 0"] < saccades["random"]


def test_ppo_learns_from_the_reward_and_stops_early():
    found = follow(TUTORIALS / "stock-rl.md", {"120_000": "50_000"})
    assert found["rollouts"].accuracy > 0.3
    assert found["hasty"].lengths.mean() < 6


def test_the_agent_looks_where_the_viewers_do_and_a_scotoma_hurts_it(capsys):
    # Release 0.2.0's page passed --dataset csv.
    cuts = {"epochs=2": "epochs=1", "--out scores": "--out scores --dataset csv"}
    found = follow(TUTORIALS / "eye-tracking.md", cuts)
    _, low, _ = found["scores"].interval("EVA", "nss", minus="EVA, swapped")
    assert low > 0
    assert np.isfinite(found["scores"].interval("centre", "nss")).all()
    healthy, impaired = map(int, re.findall(r": (\d+)% right", capsys.readouterr().out))
    assert impaired < healthy
    assert Path("scores/overlays.png").exists()


def test_the_page_on_collapse_has_the_measured_recipe_and_real_tags(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script = runpy.run_path(str(ROOT / "benchmarks/remedies.py"))
    assert follow(NOT_LEARNING, {})["recipe"].stages == script["RANDOM_FIRST"]
    rows = json.loads((ROOT / "benchmarks/results/remedies.json").read_bytes())["rows"]
    assert [row["Remedy"] for row in rows] == list(script["REMEDIES"])

    arrays = {"validation": noise(seed=1), **noise()}
    run_dir = eva_agents.train(
        script["TransformerAgent"], "EvaImages-v0", epochs=1, **arrays
    ).run_dir
    logged = {tag for point in metrics(run_dir) for tag in point} | {"scanpaths/val"}
    named = re.findall(
        r"`((?:accuracy|agent|loss|scanpaths)/\w+)`", NOT_LEARNING.read_text("utf-8")
    )
    assert {*script["CURVES"]} <= {*named} <= logged


def test_the_notebook_is_its_tutorial():
    jupytext = pytest.importorskip("jupytext")
    page = TUTORIALS / "own-agent.md"
    notebook = jupytext.read(page.with_suffix(".ipynb"))
    assert [cell.source for cell in notebook.cells] == [c.source for c in jupytext.read(page).cells]


class MaxAgent(eva_agents.Agent):
    """The agent of release 0.2.0's tutorial, which users have copied."""

    def __init__(self, spec):
        super().__init__(spec)
        pixels = spec.scales * spec.channels * spec.fovea**2
        self.encoder = nn.Sequential(nn.Linear(pixels, 192), nn.ReLU(), nn.Linear(192, 192))
        self.classifier = nn.Linear(192, len(spec.classes))
        self.locator = nn.Linear(192, 2)
        self.baseline = nn.Linear(192, 1)

    def initial_state(self, observation):
        return {"memory": observation["time"].new_zeros(len(observation["time"]), 192)}

    def encode(self, observation):
        pixels = torch.cat([observation["fovea"], observation["periphery"]], dim=1).flatten(1)
        return {"what": self.encoder(pixels), "where": observation["location"]}

    def update(self, features, state):
        memory = torch.maximum(state["memory"], features["what"])
        target = features["where"] + self.locator(features["what"])
        return eva_agents.Step(
            logits=self.classifier(memory),
            fixation=Normal(target.clamp(-1, 1), 0.15),
            baseline=self.baseline(memory.detach())[:, 0],
            state={"memory": memory},
        )


def test_the_released_tutorials_agent_still_learns_to_look():
    recipe = eva_agents.Recipe(epochs=2, batch_size=128)
    agent = eva_agents.train(MaxAgent, "EvaDigits-v0", recipe=recipe, test=False).agent
    controls = eva_gym.controls(agent, "EvaDigits-v0", split="val")
    assert controls["own"]["accuracy"] > controls["swapped"]["accuracy"] + 0.1
