import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.distributions import Normal

from eva_agents import Eva
from eva_agents.cli import main
from eva_agents.gaze import supervised
from eva_agents.gaze.models import PathTransformer
from eva_gym import evaluate, gaze
from support import TINY, tiny_eva, tiny_run


@pytest.fixture
def people():
    """Two people look from the centre to the one bright corner of each image."""
    rows, rng = ["image,subject,x,y"], np.random.default_rng(0)
    for number in range(28):
        pixels, (x, y) = np.zeros((20, 20, 3), np.uint8), rng.choice([4, 16], 2)
        pixels[y - 3 : y + 3, x - 3 : x + 3] = 255
        Path(f"images/{number % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"images/{number % 3}/{number}.png")
        for subject in "ab":
            rows += [f"{number}.png,{subject},{place}" for place in ("10,10", f"{x},{y}")]
    Path("gaze.csv").write_text("\n".join(rows))
    return gaze.read_own("images", "gaze.csv")


def test_guidance_replaces_the_first_fixations_and_leaves_the_rest(people):
    class Rightness(Eva):
        """Answers by where its second glimpse fell, and by itself always looks left."""

        def step(self, observation, state):
            step, second = super().step(observation, state), observation["time"] == 0.5
            x = state.get("x", 0) + second * observation["location"][:, :1]
            left = Normal(torch.full_like(observation["location"], -0.5), 1)
            logits = x * torch.tensor([-1, 0, 1])
            return replace(step, logits=logits, fixation=left, state=step.state | {"x": x})

    agent = Rightness(tiny_eva()[0].spec)
    labels = [int(people.labels[image]) for image in people.images]
    data = {"images": people.pixels(people.images, (20, 20)), "labels": labels}
    plan = np.full((28, 4, 2), np.nan)
    plan[:, 0] = 0
    own = evaluate(agent, "EvaImages-v0", fixations=plan, **data)
    looks = {path.image: path.fixations for path in people.scanpaths}
    plan[:, :2] = [looks[image] for image in people.images]
    led = evaluate(agent, "EvaImages-v0", fixations=plan, **data)
    changed = np.mean(led.predictions != own.predictions)
    assert changed > 0
    assert gaze.guided(agent, people, [9]) == [
        {"fixations": 0, "changed": 0, "accuracy": own.accuracy},
        {"fixations": 4, "changed": changed, "accuracy": led.accuracy},
    ]


def test_the_command_writes_scanpaths_that_score_the_same_when_read_back(people, capsys):
    tiny_run()
    command = ["gaze", "--dataset", "csv", "--root", "images", "--fixations", "gaze.csv"]
    main([*command, "run", "--guided", "--conditional", "--out", "out"])
    printed = capsys.readouterr().out
    assert "| another image's human |" in printed
    assert "| run | answers that change | 0.0% |" in printed
    assert "| run − swapped |" in printed
    assert Path("out/table.md").read_text("utf-8") == printed[printed.index("| Scanpaths") :]
    counts = {"images": 11 * 28, "participants": 11 * 2, "conditional": 3 * 56, "differences": 6}
    for name, lines in counts.items():
        assert len(Path(f"out/{name}.csv").read_text().splitlines()) == 1 + lines
    assert Path("out/overlays.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="never overwritten"):
        main([*command, "--out", "out"])
    main([*command, "run", "--models", "out/scanpaths/1-run.csv", "--out", "again"])
    rows = csv.DictReader(Path("again/table.csv").read_text().splitlines())
    *_, exported, direct, winners, as_map = (
        row for row in rows if "swapped" not in row["scanpaths"]
    )
    assert (exported["scanpaths"], direct["scanpaths"]) == ("1-run.csv", "run")
    assert (winners["scanpaths"], as_map["gcs"]) == ("spectral residual", "")
    assert float(as_map["auc"]) > 0.6  # it finds the corner, where half the fixations are
    assert float(exported["gcs"]) == pytest.approx(float(direct["gcs"]), abs=1e-3)


def test_an_experiment_gives_groups_agreement_and_figures_for_print(people, capsys):
    tiny_run()
    _, *rows = Path("gaze.csv").read_text().splitlines()
    rows = [
        f"{row},{kind},0,{n // 4 + 1}" for kind in ("=x", "y") for n, row in enumerate(rows[:24])
    ]
    Path("gaze.csv").write_text("\n".join(["image,subject,x,y,kind,response,rt", *rows]))
    command = "gaze run --dataset csv --root images --fixations gaze.csv --by kind --out out --show"
    with pytest.raises(SystemExit, match="--show: '99' is none of the images"):
        main([*command.split(), "99"])
    main([*command.split(), "3", "--formats", "pdf", "--pixels-per-degree", "2", "--scotoma", "1"])
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("10.0° × 10.0°", "## =x − y", "each other | 1.00"))
    assert "'=x − y,run," in Path("out/groups.csv").read_text("utf-8")
    drawn = {file.stem for file in Path("out").glob("*.pdf") if file.read_bytes()[:4] == b"%PDF"}
    assert drawn == {"overlays", "saccades", "scores", "groups"}


def test_the_supervised_references_beat_the_centre_on_images_that_they_never_saw(
    people, monkeypatch
):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **k: create(name, **k))
    monkeypatch.setattr(supervised, "SIDE", 64)
    training, held_out = supervised.split(people)
    assert (len(held_out.images), set(training.images) & set(held_out.images)) == (8, set())
    models = supervised.supervised_scanpaths(training, held_out, 2, 5, 0, torch.device("cpu"))
    scores = gaze.score(held_out, models, length=2)
    assert [scores.interval(name, "gcs", minus="centre")[0] > 0.1 for name in models] == [True] * 2


@pytest.mark.parametrize("side", [0, 3])
def test_a_forecast_is_the_distribution_from_which_the_agent_draws(side):
    agent, _ = tiny_eva(replace(TINY, priority_side=side, sigma_max=0.3))
    seen = {key: value.numpy() for key, value in agent.blank_observation(20_000).items()}
    actions, _ = agent.predict(seen)
    forecast = agent.forecast(agent.predict({key: x[:1] for key, x in seen.items()})[1], 20)[0]
    counts = np.histogram2d(actions[:, 1], actions[:, 0], 20, [(-1, 1)] * 2)[0]
    assert np.abs(counts / len(actions) - forecast.numpy()).sum() < 0.15


def test_the_transformer_sees_neither_the_future_nor_other_people():
    model, features, paths = (
        PathTransformer(4).eval(),
        torch.rand(1, 4, 14, 14),
        torch.rand(1, 2, 3, 2),
    )
    moved = paths.clone()
    moved[0, 0, 1] = -0.5
    changes = (model.logits(features, paths) - model.logits(features, moved)).abs().amax(dim=2)
    assert (changes[0] > 1e-4).tolist() == [False, True, True, False, False, False]
