"""eva-search, and the commands on real scenes."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

import eva_agents
import eva_gym
from data_sets import write_rooms, write_trials, write_visions
from eva_agents.cli import main
from eva_agents.core.flops import flop_counter, flops_by_glimpse
from eva_agents.runs.loading import SHIPPED, read_curves
from eva_agents.search import trainer
from eva_gym.evaluation.evaluate import held_out_for

ID = "EvaSceneSearch-v0"
LOOK = ["look", "eva-search", "rooms/images/room0.png", "--target", "rooms/templates/cup0.png"]


@pytest.fixture(scope="module")
def shipped():
    return eva_agents.load("eva-search")


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    return f"{stopped.value} {capsys.readouterr().err}"


def test_a_patch_has_the_same_description_alone_as_in_its_picture(shipped):
    picture = torch.rand(1, 3, 40, 50, generator=torch.Generator().manual_seed(0))
    alone = shipped.describer(picture[..., 8:26, 12:30])
    torch.testing.assert_close(alone[..., 0, 0], shipped.describer(picture)[..., 2, 3])


def test_the_shipped_agent_is_small_and_cheap(shipped):
    assert sum(file.stat().st_size for file in (SHIPPED / "eva-search").iterdir()) < 1e6
    with flop_counter() as whole:
        shipped.describer(torch.zeros(1, 3, 768, 1024))
    assert flops_by_glimpse(shipped)[-1] < whole.total / 5


def test_it_stops_on_changed_targets_in_all_of_a_new_folder(capsys):
    write_trials("rooms/trials.csv", write_rooms("rooms"))
    main(["eval", "eva-search", "--root", "rooms", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["split"], report["images"], report["accuracy"]) == ("all", 4, 1)
    assert report["mean_glimpses"] < 4


def test_when_time_is_up_it_goes_back_to_the_best_place():
    write_trials("rooms/trials.csv", write_rooms("rooms"))
    doubtful = eva_agents.load("eva-search")
    doubtful.weights[3] = -1000
    rollouts = eva_gym.evaluate(doubtful, ID, root="rooms", indices=[0])
    assert rollouts.right.all()
    assert rollouts.hits[0, :4].any()
    assert not rollouts.hits[0, 11]


@pytest.mark.parametrize("zoom", [1, 5])
def test_look_finds_a_target_in_a_picture_of_any_size(capsys, zoom):
    write_rooms("rooms", 1)
    Image.open(LOOK[2]).resize((320 * zoom, 240 * zoom)).save(LOOK[2])
    main([*LOOK, *["--target-size", str(72 * zoom)] * (zoom > 1)])
    x, y = map(int, re.search(r"stops at (\d+),(\d+)", capsys.readouterr().out).groups())
    assert (x / zoom, y / zoom) == pytest.approx((166, 56), abs=12)
    assert Path("look.png").exists()


def test_at_a_larger_size_it_gets_a_small_target_whole(shipped):
    write_trials(
        "rooms/trials.csv", [[*write_rooms("rooms", 1)[0][:1], "", 150, 40, 168, 58, 9, 9]]
    )
    sizes = [
        held_out_for(agent, ID, {"root": "rooms"}).unwrapped.task.source.target(0).shape[0]
        for agent in (shipped.at_size(958, 1280), shipped)
    ]
    assert sizes == [72, 58]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (LOOK[:3], "a picture and --target"),
        ([*LOOK[:4], "gone.png"], "gone.png is no file"),
        ([*LOOK, "--target-size", "300"], "Give --target-size"),
        ([*LOOK, "--target-size", "2"], "too small"),
        ([*LOOK, "--margin", "3"], "--margin does nothing with --target"),
        (["look", "eva-cifar10", *LOOK[2:]], "does not search"),
        (["gaze", "eva-cifar10", "--root", "rooms"], "does not search photographs"),
        (["gaze", "eva-search", "--root", "rooms", "--guided"], "--guided does nothing in search"),
        (["gaze", "--root", "rooms", "--limited-eye"], "is for agents"),
        (["gaze", "eva-search", "--root", "rooms", "--dataset", "osie"], "needs targets"),
        (["train", "eva-search", "--env", "EvaSearch-v0"], "searches photographs"),
        (["train", "eva-search", "--root", "rooms", "--overview", "64"], "--overview 192 256"),
        (["train", "eva-search", "--root", "rooms", "--reward", "gain"], "would ignore --reward"),
    ],
)
def test_what_cannot_work_is_refused(capsys, arguments, words):
    write_visions("rooms", {"a": [([(20, 200), (9, 9)], 2)] * 4})
    assert words in refusal(capsys, *arguments)


def test_gaze_scores_search_and_reads_its_own_scanpaths_again(capsys, monkeypatch):
    monkeypatch.setattr("eva_gym.gaze.pairing.RESAMPLES", 20)
    monkeypatch.setattr("eva_gym.gaze.search.limited_eye.PICTURE_SIDE", 128)
    paths = [[(20, 200), (60, 40 * n), (166 + 30 * n, 56 + 40 * (n % 3))] for n in range(4)]
    write_visions("rooms", {subject: [(path, 4) for path in paths] for subject in "ab"})
    how = ["--root", "rooms", "--rollouts", "1", "--deterministic"]
    main(["gaze", "eva-search", *how, "--limited-eye", "--out", "out"])
    text = capsys.readouterr().out
    assert "| people | 0 | 100 | 100 |" in text
    assert "| eva-search | 100 | 100 | 100 |" in text
    assert "eva-search, limited eye, swapped targets" in text
    assert {"found.png", "limited-eye.csv", "table.csv"} <= {x.name for x in Path("out").iterdir()}
    main(["gaze", "--root", "rooms", "--models", "out/scanpaths/1-eva-search.csv"])
    assert "| 1-eva-search.csv | 100 | 100 | 100 |" in capsys.readouterr().out


def test_training_learns_to_match_and_the_run_keeps_its_splits(monkeypatch, capsys):
    monkeypatch.setattr(trainer, "UPDATES", 60)
    write_trials("rooms/mine.csv", write_rooms("rooms", 5))
    config, recipe = eva_agents.preset("eva-search")
    small = {"config": replace(config, width=4), "recipe": replace(recipe, epochs=1, batch_size=2)}
    sensing = {"image_size": (240, 320), "overview": (60, 80), "glimpses": 3}
    how = {"run_dir": "run", "progress": False, "precision": "float32"}
    eva_agents.train("eva-search", root="rooms", trials="mine.csv", **small, **sensing, **how)
    losses = [point["loss/describer"] for point in read_curves("run") if "loss/describer" in point]
    assert losses[-1] < losses[0] - 0.5
    Path("rooms").rename("moved")
    main(["eval", "run", "--root", "moved", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["split"], report["images"]) == ("test", 1)
    assert eva_agents.load("run").weights.isfinite().all()
