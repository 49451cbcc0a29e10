"""The agent for large pictures, on a backbone with random weights."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from PIL import Image

import eva_agents
import eva_gym
from eva_agents.analysis.scene import label_places
from eva_agents.cli import main
from eva_agents.core.flops import flops_by_glimpse
from eva_agents.glance.calibration import calibrate
from eva_agents.glance.config import GlanceConfig, GlanceRecipe
from eva_agents.glance.locator import peaks_of
from eva_agents.glance.shrink import Shrink
from eva_agents.glance.sizes import working_size
from eva_agents.runs.environment import environment_of
from eva_gym.envs.scene import area_weights

CONFIG = GlanceConfig(pretrained=False, answer_pixels=32 * 48, reader_side=32)
SHORT = GlanceRecipe(epochs=1, batch_size=8)
SENSING = {"overview": (48, 64), "fovea": 32, "glimpses": 3}
SIZES = [(144, 192), (144, 192), (150, 190)]


def write_scenes(root, count):
    """Half have a spot, whose stripes run across or down. The overview cannot tell which."""
    rng, rows = np.random.default_rng(0), ["image,x,y,width,height"]
    stripes = np.tile(np.uint8([255, 90]).repeat(3), (16, 3))[:, :16]
    for number in range(count):
        label, size = ("across", "down", "none", "none")[number % 4], SIZES[number % 3]
        image, name = rng.integers(20, 40, size, np.uint8), f"{label}/{number}.png"
        if label != "none":
            y, x = rng.integers(8, np.subtract(size, 24))
            image[y : y + 16, x : x + 16] = stripes if label == "down" else stripes.T
            rows.append(f"{name},{x},{y},16,16")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / name, compress_level=0)
    (root.parent / "boxes.csv").write_text("\n".join(rows))
    return root


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("glance") / "scenes", 120)


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("few") / "scenes", 24)


def train(root, run_dir="run", **changes):
    arguments = {"config": CONFIG, "recipe": SHORT, "progress": False, **SENSING} | changes
    return eva_agents.train("eva", root=root, run_dir=run_dir, **arguments)


@pytest.fixture(scope="module")
def trained(scenes):
    recipe = GlanceRecipe(epochs=4, batch_size=16, good_enough=1.1)
    return train(scenes, scenes.parent / "run", recipe=recipe, fovea=40, precision="float32")


def test_from_labels_alone_it_finds_the_spot_and_reads_it(trained, scenes):
    assert trained.agent.spec.classes[trained.agent.nothing] == "none"
    looking = trained.result["looking"]
    assert looking["agent"]["accuracy"] >= 0.9 and looking["swapped"]["lead"] >= 0.3
    assert looking["majority"]["accuracy"] == 0.5

    boxes = {
        row["image"]: row
        for row in csv.DictReader((scenes.parent / "boxes.csv").read_text().splitlines())
    }
    found = eva_agents.predict(trained.run_dir, [scenes / name for name in boxes])
    centres = [(int(row["x"]) + 8, int(row["y"]) + 8) for row in boxes.values()]
    misses = np.abs(np.subtract([each.deciding_place for each in found], centres)).max(axis=1)
    assert np.mean(misses < 20) >= 0.9  # The glimpse holds the spot's centre.

    # The trainer reads the pictures itself, and must see what the environment shows.
    loaded = eva_agents.load(trained.run_dir)
    validation = eva_gym.evaluate(loaded, environment_of(trained.run_dir, loaded, "val"))
    assert validation.accuracy == trained.result["val_accuracy"]

    main(["predict", str(trained.run_dir), str(scenes / "down/1.png"), "--scanpaths", "paths.csv"])
    (answer,), paths = (
        list(csv.DictReader(Path(n).read_text().splitlines()))
        for n in ("predictions.csv", "paths.csv")
    )
    (deciding,) = (row for row in paths if row["deciding"] == "1")
    assert float(answer["deciding_x"]) == pytest.approx(float(deciding["x"]), abs=0.1)
    main(
        [
            "look",
            str(trained.run_dir),
            str(scenes / "down/1.png"),
            "--boxes",
            str(scenes.parent / "boxes.csv"),
        ]
    )
    assert np.asarray(Image.open("look.png")).std() > 20

    eva_agents.export(trained.run_dir, "agent.onnx")
    session = onnxruntime.InferenceSession("agent.onnx")
    pictures = [Image.open(scenes / name).convert("RGB") for name in ("across/0.png", "down/5.png")]
    pictures.append(pictures[0].resize(loaded.image_size[::-1]))  # which the graph does not resize
    for pixels in map(np.asarray, pictures):
        scores, _ = session.run(None, {"image": pixels[None]})
        expected = eva_agents.predict(loaded, pixels).probabilities
        assert scores[0, -1].tolist() == pytest.approx(
            [expected[c] for c in loaded.spec.classes], abs=0.02
        )


def test_one_command_chooses_the_rest_and_says_whether_looking_paid(few, capsys):
    flags = f"--root {few} --no-pretrained --epochs 1 --batch-size 4".split()
    flags += ["--reader-side", "16", "--image-size", "192"]
    main(["train", "eva", *flags])
    out, err = capsys.readouterr()
    assert "pictures of 192×192 pixels" in err and "glimpses of" in err
    assert "The overview alone" in out and "another picture's scanpath" in out
    (run,) = Path("runs").iterdir()
    result, loaded = json.loads((run / "result.json").read_bytes()), eva_agents.load(run)
    assert result.get("sensing", {}).items() <= loaded.sensing.items()
    assert f"{loaded.spec.glimpses} glimpses of {loaded.spec.fovea}×" in err

    main(["eval", str(run), "--json"])
    assert json.loads(capsys.readouterr().out)["looking"] == result["looking"]
    main(["train", "eva", "--env", "EvaImageFolder-v0", *flags, "--resume"])
    assert "is finished already" in capsys.readouterr().err


def test_a_run_that_is_cut_off_resumes_to_the_same_weights(few):
    def cut(stage, metrics):
        if stage == 3:
            raise KeyboardInterrupt

    whole = train(few, "whole", precision="bfloat16").result["checksum"]
    with pytest.raises(KeyboardInterrupt):
        train(few, "cut", callbacks=[cut], precision="bfloat16")
    assert eva_agents.train(run_dir="cut", resume=True, progress=False).result["checksum"] == whole


def test_boxes_teach_it_where_they_are_given(few, capsys):
    plain = train(few, "plain").result["checksum"]
    assert train(few, boxes=few.parent / "boxes.csv", progress=True).result["checksum"] != plain
    assert "learns from the boxes" in capsys.readouterr().err


def test_folds_test_each_picture_once_and_keep_copies_together(few, capsys):
    root = shutil.copytree(few, "own")
    for number in range(4):
        shutil.copy(f"{root}/down/1.png", f"{root}/down/copy{number}.png")
    main(f"train downscaled --root {root} --no-pretrained --epochs 1 --folds 3 --run-dir f".split())
    assert "on all 28 pictures" in capsys.readouterr().out
    runs = sorted(Path("f").glob("fold-*"))
    tested = [environment_of(run, eva_agents.load(run)).task.source.files for run in runs]
    assert len({name for fold in tested for name in fold}) == sum(map(len, tested)) == 28
    assert sorted(sum("copy" in name for name in fold) for fold in tested) == [0, 0, 4]
    with pytest.raises(ValueError, match="too few for 7 folds"):
        eva_agents.cross_validate("downscaled", root=root, folds=7)


def test_small_images_keep_the_small_network(few):
    how = {"image_size": 32, "epochs": 1, "glimpses": 2, "progress": False}
    agent = eva_agents.train("eva", root=few, **how).agent
    assert type(agent) is eva_agents.Eva and agent.spec.fovea == 8


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"stop": True}, "would ignore --stop"),
        ({"scales": 2, "reward": "dense"}, "would ignore --scales and --reward"),
        ({"glimpses": 1}, "--glimpses 2 or more"),
        ({"split": "train+val"}, "validation split"),
        ({"image_size": "native"}, "differ in size"),
    ],
)
def test_what_it_cannot_use_is_refused(few, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        train(few, **keywords)
    assert not Path("run").exists()


def test_without_the_weights_training_stops_with_the_remedy(few, monkeypatch):
    def offline(name, pretrained, pretrained_cfg_overlay):
        assert pretrained and len(pretrained_cfg_overlay["hf_hub_id"].partition("@")[2]) == 40
        raise OSError("no network")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(SystemExit, match="Connect once"):
        main(["train", "eva", "--root", str(few)])


def test_its_cost_does_not_grow_with_the_picture():
    def flops(size):
        spec = eva_agents.Spec(("a", "b"), 3, size, scales=1, **SENSING)
        return flops_by_glimpse(eva_agents.core.registry.class_of("eva-glance")(spec, CONFIG))

    assert flops((480, 640)) == flops((2400, 3200))


def test_the_working_size_keeps_the_shape_within_a_budget():
    Path("big").mkdir()
    Image.new("L", (4200, 2800)).save("big/a.jpg")
    height, width = working_size(Path("big"), None)
    assert width / height == pytest.approx(1.5, abs=0.01) and 1e6 < width * height <= 1.1e6


def test_a_peak_is_placed_between_cells_and_its_flanks_come_last():
    maps = torch.full((1, 5, 7), -20.0)
    maps[0, 1, 4:6], maps[0, 4, 0] = torch.tensor([3.0, 2.99]), -1
    logits, places = peaks_of(maps)
    first, second = places[0, logits[0].topk(2).indices].tolist()
    assert first == pytest.approx([5, 1.5], abs=0.01) and second == pytest.approx(
        [0.5, 4.5], abs=0.01
    )


def test_validation_weighs_what_tells_and_moves_the_threshold_for_a_rare_class():
    generator, labels = torch.Generator().manual_seed(0), (torch.arange(400) < 20).long()
    terms = torch.zeros(400, 2, 2)
    terms[:, :, 1] = torch.randn(400, 2, generator=generator)
    terms[:, 1, 1] += 6 * labels - 7  # It tells the classes apart, but favours the first.
    found = calibrate(terms, labels, labels)
    assert found.weights[1] > 2 * found.weights[0] and found.balanced_accuracy(labels) > 0.95


def test_no_number_is_drawn_in_any_glimpse():
    points, sides = np.array([[500, 400], [520, 350], [545, 410], [10, 10]]), np.array([64, 64])
    places = label_places(points, sides, np.array([1360, 800]))
    assert (np.abs(places[:, None] - points).max(axis=2) > 32).all() and (places > 0).all()


def test_shrinking_averages_by_area():
    pixels = torch.rand(2, 3, 30, 50, generator=torch.Generator().manual_seed(0))
    down, across = (torch.tensor(area_weights(*sides, 0)) for sides in ((17, 30), (16, 50)))
    torch.testing.assert_close(Shrink((30, 50), (17, 16))(pixels), down @ pixels @ across.T)
