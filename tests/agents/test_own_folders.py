"""A run on a user's folder: its splits, a new folder, and one answer for each file."""

import csv
import json
import re
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageOps

import eva_agents
from data_sets import photograph, save
from eva_agents.api.predict import picture_for
from eva_agents.cli import main
from eva_gym import evaluate
from eva_gym.sources import folder
from support import QUICK, ROOT, TINY, noise, tiny_run

ENV = "EvaImageFolder-v0"
SENSING = {"image_size": 16, "fovea": 4, "scales": 2, "glimpses": 2, "data_dir": "data"}


def write_pets(root="own", count=40, first=0, size=(48, 30)):
    for number in range(count):
        save(photograph(first + number, size), f"{root}/{('cat', 'dog')[number % 2]}/{number}.png")


def train(run_dir="run", agent="eva", **changes):
    how = {"config": TINY, "recipe": QUICK, "epochs": 1, "progress": False, "root": "own"}
    how |= {"precision": "float32", **SENSING, **changes}
    return eva_agents.train(agent, ENV, run_dir=run_dir, **how)


@pytest.fixture
def scored(capsys):
    def run(*flags):
        capsys.readouterr()
        main(["eval", "run", "--json", *flags])
        return json.loads(capsys.readouterr().out)

    return run


def scores_on(root, agent=None):
    return evaluate(agent or eva_agents.load("run"), ENV, root=root, data_dir="data").scores


def test_the_runs_own_folder_keeps_its_splits_when_it_is_moved_renamed_and_grown(scored):
    write_pets()
    accuracy, before = train().result["test_accuracy"], scores_on("own")
    Path("own").rename("moved")
    with pytest.raises(SystemExit, match="give --root"):
        scored()
    for path in list(Path("moved").glob("*/*")):
        path.rename(path.with_name(f"new-{path.name}"))
    save(photograph(99), "moved/cat/added.png")
    said = scored("--root", "moved")
    assert (said["split"], said["images"], said["accuracy"]) == ("test", 4, accuracy)
    np.testing.assert_equal(scores_on("moved"), before)


def test_a_new_folder_is_scored_whole_without_what_the_run_trained_on(scored):
    write_pets()
    train()
    write_pets("new", count=30, first=100)
    assert (scored("--root", "new")["images"], len(scores_on("new"))) == (30, 30)
    assert scored("--root", "new", "--split", "test")["images"] == 4
    assert scored("--root", "new", "--controls")["controls"]["fixed"]["images"] == 30
    first, second, *_ = folder.load("own", "train", 16, data_dir="data").files
    shutil.copy(f"own/{first}", "new/cat/copy.png")
    with Image.open(f"own/{second}") as picture:
        ImageOps.mirror(picture).save("new/cat/mirrored.jpg")
    shutil.rmtree("new/dog")
    with pytest.warns(UserWarning, match=r"(?s)copy.png.*mirrored.jpg"):
        assert scored("--root", "new")["images"] == 15


def test_a_new_folder_does_not_get_the_labels_of_the_runs(scored):
    for root, first in (("own", 0), ("elsewhere/new", 100)):
        for number in range(20):
            save(photograph(first + number), f"{root}/{number}.png")
    rows = [f"{number}.png,{'ab'[number % 2]}" for number in range(20)]
    Path("labels.csv").write_text("\n".join(["image,label", *rows]))
    train(labels="labels.csv")
    with pytest.raises(SystemExit, match="has a label"):
        scored("--root", "elsewhere/new")
    shutil.move("own", "elsewhere/moved")
    assert scored("--root", "elsewhere/moved")["images"] == 2


def test_a_made_environment_is_held_to_the_runs_fit_and_loses_its_training_pictures():
    write_pets()
    agent = train(start="center").agent
    with pytest.raises(ValueError, match="fit='pad'"):
        evaluate(agent, gym.make(ENV, root="own", fit="crop", start="center", **SENSING))
    whole = gym.make(ENV, root="own", split="all", start="center", **SENSING)
    with pytest.warns(UserWarning, match="trained on 32 of these 40 images, which are left out"):
        assert len(evaluate(agent, whole).labels) == 8


def test_copies_among_held_out_arrays_are_left_out_of_trainings_score(capsys):
    held_out = noise(seed=1)
    held_out["images"][:5] = noise(24)["images"][:5]
    trained = tiny_run(validation=held_out)
    assert "5 of the 12 validation images are copies" in capsys.readouterr().err
    rest = evaluate(trained.agent, "EvaImages-v0", indices=range(5, 12), **held_out)
    assert trained.result["val_accuracy"] == rest.accuracy


def test_a_run_holds_no_absolute_path_and_moves_with_its_pictures(tmp_path, scored, monkeypatch):
    write_pets("a/own")
    train(tmp_path / "a/run", root=tmp_path / "a/own", data_dir=tmp_path / "a/data")
    pilot = {"config": None, "recipe": None, "root": tmp_path / "a/own", "data_dir": "a/data"}
    config, _ = eva_agents.preset("reinforce")
    pilot["config"] = type(config)(classifier=str(tmp_path / "a/run"))
    train("a/second", "reinforce", **pilot)
    for file in [*Path("a/run").iterdir(), *Path("a/second").iterdir()]:
        assert tmp_path.name.encode() not in file.read_bytes(), file
    Path("a").rename("b")
    monkeypatch.chdir("b")
    assert scored()["images"] == 4
    assert eva_agents.train(run_dir="second", resume=True, progress=False).result["episodes"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fit": "crop", "overview": (8, 12), "contrast": 0.5},
        {"image_size": "native", "overview": 12, "contrast": 1.5},
        {"image_size": "native", "overview": (9, 12)},
    ],
    ids=str,
)
def test_eval_predict_look_and_export_give_a_file_one_answer(options, capsys):
    write_pets()
    kind = {int: "dram", tuple: "eva", type(None): "ram"}[type(options.get("overview"))]
    agent = train(
        agent=kind, preset="labels" if kind == "eva" else None, config=None, **options
    ).agent
    save(photograph(100, (90, 40)), "new/cat/wide.jpg")
    save(photograph(101, (48, 30)), "new/dog/usual.png")
    names, seen = ["new/cat/wide.jpg", "new/dog/usual.png"], scores_on("new")[:, -1]
    found = eva_agents.predict("run", names)
    probabilities = [[each.probabilities[name] for name in ("cat", "dog")] for each in found]
    np.testing.assert_allclose(probabilities, seen, atol=1e-5)
    main(["look", "run", names[0], "--out", "look.svg"])
    assert f"{found[0].answer} ({found[0].probability:.0%})" in capsys.readouterr().out
    main(["export", "run"])
    images = np.stack([picture_for(agent, Path(name)).pixels for name in names])
    session = onnxruntime.InferenceSession("agent.onnx")
    np.testing.assert_allclose(session.run(None, {"image": images})[0][:, -1], seen, atol=1e-4)
    metadata = session.get_modelmeta().custom_metadata_map
    assert (metadata["resize"], metadata["fit"]) == ("bicubic", options.get("fit", "pad"))


@pytest.mark.parametrize("size", [(333, 210), (50, 701)])
def test_the_manuals_recipe_gives_the_pixels_of_predict(size):
    page, scope = (ROOT / "docs/predicting.md").read_text("utf-8"), {"np": np}
    exec(re.search(r"from PIL.*?(?=```)", page, re.DOTALL)[0], scope)
    save(photograph(0, size), "photo.jpg")
    expected = folder.Preparation().read(Path("photo.jpg"), (16, 16)).pixels
    np.testing.assert_equal(scope["padded"]("photo.jpg", 16), expected)


def write_deep(path, top, seed):
    levels = np.random.default_rng(seed).integers(0, top, (16, 16), np.uint16)
    save(Image.fromarray(levels), path)
    return levels


def test_a_run_keeps_the_bit_depth_that_it_inferred():
    for number in range(24):
        write_deep(f"own/{number % 2}/{number}.tif", (4096, 1000)[number % 2], number)
    train()
    shutil.rmtree("own")
    levels, agent = write_deep("new/1/dim.tif", 1000, 99), eva_agents.load("run")
    pixels = picture_for(agent, Path("new/1/dim.tif")).pixels
    np.testing.assert_equal(pixels[..., 0], np.rint(levels / 4095 * 255))
    found = eva_agents.predict(agent, "new/1/dim.tif")
    assert found.probabilities["1"] == pytest.approx(scores_on("new")[0, -1, 1], abs=1e-6)
    write_deep("hot.tif", 65535, 0)
    with pytest.raises(ValueError, match=r"fills 16 bits.*--bit-depth"):
        eva_agents.predict(agent, "hot.tif")
    with pytest.raises(ValueError, match=r"not trained on such files.*--bit-depth"):
        eva_agents.predict(tiny_run("other").agent, "new/1/dim.tif")
    main(["predict", "other", "new", "--bit-depth", "12"])
    assert next(csv.DictReader(Path("predictions.csv").read_text().splitlines()))["class"]


def test_inspect_shows_the_classes_groups_and_boxes_and_then_the_faults(capsys):
    write_pets()
    shutil.copy("own/cat/0.png", "own/cat/again.png")
    rows = [f"cat/{number}.png,6,3,18,15" for number in range(0, 40, 2)]
    Path("boxes.csv").write_text("\n".join(["image,left,top,right,bottom", *rows]))
    command = "inspect --root own --boxes boxes.csv --image-size 16 --data-dir data"
    main([*command.split(), "--out", "sheet.png"])
    said = capsys.readouterr().out
    for line in (
        "| dog | 16 | 2 | 2 |",
        "48×30 (41)",
        "| cat | 20 | 20 | 12×12 | 4×4 |",
        "again.png",
    ):
        assert line in said
    with Image.open("sheet.png") as sheet:
        assert (np.abs(np.array(sheet.convert("RGB")) - (255, 225, 0)).max(axis=2) < 40).any()
    Path("own/dog/broken.png").write_text("?")
    with pytest.raises(SystemExit, match=r"broken\.png is unreadable"):
        main(command.split())
    assert "| dog | 16 | 2 | 2 |" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="has a label"):
        main(["inspect", "--root", "own/cat"])
    assert "21 .png" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="--screen describes gaze"):
        main([*command.split(), "--screen", "1", "1"])


def test_inspect_states_the_size_that_training_chooses(capsys):
    write_pets()
    main(["inspect", "--root", "own", "--data-dir", "data"])
    trained = eva_agents.train("eva", root="own", data_dir="data", epochs=1, progress=False)
    assert trained.agent.image_size == (48, 48)
    assert "gets each picture at 48×48" in capsys.readouterr().out


def test_a_new_folder_loses_the_patients_that_the_run_trained_on(scored):
    for root, first in (("own", 0), ("new", 100)):
        write_pets(root, first=first)
        rows = [f"{n}.png,P{n // 2 + first * (n > 1)}" for n in range(40)]
        Path(root, "patients.csv").write_text("\n".join(["image,patient_id", *rows]))
    train()
    assert "cat/0.png" in folder.load("own", "train", 16, data_dir="data").files
    with pytest.warns(UserWarning, match="is of patient_id p0"):
        assert scored("--root", "new")["images"] == 38


def test_a_converted_copy_of_the_runs_folder_is_never_scored_whole(scored):
    write_pets()
    train()
    for path in Path("own").glob("*/*"):
        with Image.open(path) as picture:
            save(picture, Path("lossless", *path.parts[1:]).with_suffix(".bmp"))
            save(picture, Path("lossy", *path.parts[1:]).with_suffix(".jpg"), quality=95)
    np.testing.assert_equal(scores_on("lossless"), scores_on("own"))
    with pytest.warns(UserWarning, match="32 held-out pictures"):
        assert scored("--root", "lossy")["images"] == 8
    shutil.rmtree("own")
    with pytest.raises(SystemExit, match="names of the run's own"):
        scored("--root", "lossy")


def test_a_new_folder_may_hold_only_held_out_splits(scored):
    write_pets()
    train()
    write_pets("new/val", 4, first=100), write_pets("new/test", 6, first=200)
    assert scored("--root", "new")["images"] == 10


@pytest.mark.parametrize(
    "classes", [["dog", "owl", "cat"], {"dog": "Hund", "cat": "Katze"}], ids=str
)
def test_a_run_with_its_own_classes_is_evaluated_and_resumed_by_the_command(classes, scored):
    write_pets()
    assert train(classes=classes).result["test_accuracy"] == scored()["accuracy"]
    main(["train", "eva", "--run-dir", "run", "--resume"])
