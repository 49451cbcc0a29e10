import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

import eva_agents
from data_sets import write_folder
from eva_agents.api import predict as predicting
from eva_agents.cli import main
from eva_agents.exporting.scene import TracedWindows
from eva_gym import Retina, evaluate, gaze
from eva_gym.envs.windows import WindowScene
from eva_gym.sources.views import Whole
from support import QUICK, TINY, UNSEEN, assert_same, noise, preset_run, tiny_eva, tiny_run


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_a_path_an_image_and_an_array_get_the_answer_of_evaluate():
    agent, plan = tiny_eva(start="center")[0], np.full((12, 4, 2), np.nan)
    seen = evaluate(agent, "EvaImages-v0", fixations=plan, **UNSEEN)
    Image.fromarray(pixels := UNSEEN["images"][5]).save("five.png")
    with Image.open("five.png") as opened:
        found = [eva_agents.predict(agent, each) for each in ("five.png", opened, pixels)]
    for each in [*found, eva_agents.predict(agent, UNSEEN["images"])[5]]:
        assert (each.answer, each.size) == (str(seen.predictions[5]), (20, 20))
        assert list(each.probabilities.values()) == pytest.approx(sorted(seen.scores[5, -1])[::-1])
        assert_same(each.fixations, 10 * seen.fixations[5] + 10, 1e-4)


@pytest.mark.parametrize(
    ("fit", "zoom"), [("crop", (20, 20)), ("pad", (60, 60)), ("stretch", (60, 20))]
)
def test_fixations_are_in_the_originals_pixels_however_the_run_fitted_its_pictures(fit, zoom):
    write_folder(Path("images"), count=12)
    how = {"config": TINY, "recipe": replace(QUICK, epochs=1, fixations="grid"), "progress": False}
    options = {"root": "images", "image_size": 20, "fovea": 4, "glimpses": 3, "fit": fit}
    agent = eva_agents.train("eva", "EvaImageFolder-v0", run_dir="run", **how, **options).agent
    square = eva_agents.predict(agent, np.zeros((20, 20), np.uint8)).fixations / 10 - 1
    for each in (agent, "run"):
        wide = eva_agents.predict(each, np.zeros((40, 120, 3), np.uint8))
        assert_same(wide.fixations, square * zoom + (60, 20), 1e-4)
    assert square.any()


def test_the_command_names_what_it_cannot_read_and_writes_scanpaths_for_gaze(monkeypatch):
    tiny_run()
    monkeypatch.setattr(predicting, "suitable_batch", lambda _: 2)
    Path("in/deep").mkdir(parents=True)
    names = ["in/a.png", "in/c.png", "in/deep/é.png", "=sum.png"]
    for name, pixels in zip(names, noise(4, 30, 50)["images"], strict=True):
        Image.fromarray(pixels).save(name)
    Path("in/b.png").write_text("no picture")
    command = ["predict", "run", "in", "=sum.png", "in/a.png", "--out", "o.csv"]
    with pytest.raises(SystemExit, match=r"b\.png is unreadable"):
        main([*command, "--scanpaths", "s.csv"])
    expected, rows = eva_agents.predict("run", names), rows_of("o.csv")
    failed = rows.pop(1)
    assert (failed["image"], failed["class"]) == ("in/b.png", "") and "Pillow" in failed["error"]
    assert not any(row["error"] for row in rows)
    with pytest.warns(UserWarning, match=r"b\.png is unreadable"):
        assert [each.image for each in eva_agents.predict("run", "in")] == names[:3]
    assert [row["image"] for row in rows] == [*names[:3], "'=sum.png"]
    bare = [Path(name).name for name in names]
    paths, _ = gaze.read_csv("s.csv", bare, lambda _: gaze.Frame(1, 1))
    for row, path, each in zip(rows, paths, expected, strict=True):
        assert [row["class"], row["next_class"]] == list(each.probabilities)[:2]
        assert float(row["probability"]) == pytest.approx(each.probability, abs=1e-5)
        assert_same(gaze.Frame(50, 30).from_fixations(path.fixations), each.fixations, 1e-3)
        assert path.forced
    with pytest.raises(SystemExit, match="never overwritten"):
        main(command)


def test_the_command_honours_the_eye():
    tiny_run()
    for name, pixels in zip("ab", UNSEEN["images"], strict=False):
        Image.fromarray(pixels).save(f"{name}.png")
    for out, flags in {"seeing.csv": [], "blind.csv": ["--scotoma", "30"]}.items():
        main(["predict", "run", "a.png", "b.png", "--out", out, *flags])
    distinct = [len({r["probability"] for r in rows_of(f"{n}.csv")}) for n in ("seeing", "blind")]
    assert distinct == [2, 1]


@pytest.mark.parametrize("wrong", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), None])
def test_what_is_no_picture_is_refused(wrong):
    with pytest.raises(ValueError, match="uint8 array"):
        eva_agents.predict(tiny_eva()[0], wrong)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (
            "eva",
            {
                "moves": "relative",
                "max_step": 0.4,
                "stop": True,
                "glimpses": 2,
                "scotoma": 1,
                "contrast": 0.5,
            },
        ),
        ("ram", noise(24, channels=1) | {"validation": noise(channels=1, seed=1)}),
    ],
)
def test_the_exported_graph_agrees_with_predict(kind, options):
    preset_run(kind, epochs=1, **options)
    main(["export", "run", "--out", "agent.onnx"])
    assert b"site-packages" not in Path("agent.onnx").read_bytes()
    session = onnxruntime.InferenceSession("agent.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    outputs = session.run(["scores", "fixations"], {"image": UNSEEN["images"]})
    for scores, path, each in zip(
        *outputs, eva_agents.predict("run", UNSEEN["images"]), strict=True
    ):
        assert dict(zip(classes, scores[-1], strict=True)) == pytest.approx(
            each.probabilities, abs=1e-4
        )
        assert_same(10 * path[~np.isnan(path[:, 0])] + 10, each.fixations, 1e-3)


@pytest.mark.parametrize("shape", [(9, 13), (20, 12)])
def test_the_graphs_overview_of_a_large_scene_is_the_environments_to_the_level(shape):
    images, retina = noise(1, 40, 68)["images"], Retina(4, 1)
    expected = WindowScene(retina, [Whole(images[0])], 3, None).overview(shape, False)
    assert_same(TracedWindows(retina, torch.tensor(images), 1).overview(shape, False), expected)


def test_the_graph_makes_no_step_after_every_episode_has_stopped():
    agent = tiny_eva(glimpses=6, stop=True)[0]
    with torch.no_grad():
        agent.stopper.cues[-1].bias += 100
    eva_agents.export(agent, "agent.onnx")
    model = onnx.load("agent.onnx")
    model.graph.output.add(name="scores_steps")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    scores, fixations, steps = session.run(None, {"image": UNSEEN["images"]})
    assert len(steps) == 1
    assert (scores == steps[0][:, None]).all()
    assert (np.isnan(fixations[..., 0]) == (np.arange(6) > 0)).all()


def test_predict_takes_an_exported_file_and_does_not_import_torch():
    preset_run("eva", epochs=1)
    main(["export", "run"])
    Path("new").mkdir()
    for number, pixels in enumerate(noise(3, 31, 47)["images"]):
        Image.fromarray(pixels).save(f"new/{number}.png")
    Path("new/3.png").write_text("no picture")
    program = "import sys; from eva_agents.cli import main\ntry: main(sys.argv[1:])\n"
    program += "except SystemExit as error: print('torch' in sys.modules, error)"
    command = [sys.executable, "-c", program, "predict", "agent.onnx", "new", "--out", "graph.csv"]
    assert subprocess.check_output(command, text=True).startswith("False error: 1 of the files")
    with pytest.raises(SystemExit, match="1 of the files"):
        main(["predict", "run", "new", "--out", "run.csv"])
    rows = (csv.reader(Path(f"{name}.csv").read_text().splitlines()) for name in ("graph", "run"))
    for ours, theirs in zip(*rows, strict=True):
        for one, other in zip(ours, theirs, strict=True):
            assert one == other or float(one) == pytest.approx(float(other), abs=1e-4)
    with pytest.raises(SystemExit, match="just as it was exported"):
        main(["predict", "agent.onnx", "new", "--scotoma", "2"])
    Path("other.onnx").write_text("no graph")
    with pytest.raises(ValueError, match="Export the run again"):
        eva_agents.predict("other.onnx", "new/0.png")


def test_an_agent_that_cannot_be_exported_is_told_why():
    preset_run("ppo", epochs=1)
    with pytest.raises(SystemExit, match="cannot be exported: only EVA"):
        main(["export", "run"])
    with pytest.raises(ValueError, match="random errors"):
        eva_agents.export(tiny_eva(saccade_noise=0.1)[0], "agent.onnx")
    assert not Path("agent.onnx").exists()
