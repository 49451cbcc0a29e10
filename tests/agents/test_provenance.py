"""A run knows its data."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import eva_agents
from data_sets import write_folder, write_picture
from eva_agents.cli import main
from eva_agents.comparison.groups import grouped
from eva_agents.comparison.records import Record
from eva_agents.runs import storage
from eva_gym import evaluate
from eva_gym.sources import folder
from eva_gym.sources.source import ArraySource
from support import QUICK, TINY, noise, tiny_run

CLASSES = ["ant", "bee", "cat"]
FOLDER = {"root": "own", "image_size": 16, "fovea": 4, "glimpses": 2, "data_dir": "data"}


def folder_run(run_dir="run", **changes):
    how = {"config": TINY, "recipe": QUICK, "epochs": 1, "progress": False, **FOLDER}
    return eva_agents.train("eva", "EvaImageFolder-v0", run_dir=run_dir, **how | changes)


def test_other_classes_sizes_and_images_never_pass_in_silence():
    agent, other = tiny_run(classes=CLASSES).agent, noise(seed=5)
    assert evaluate(agent, "EvaImages-v0", **noise(seed=5, classes=2)).classes == tuple(CLASSES)
    with pytest.warns(
        UserWarning, match="classes bee, cat, and is scored as if they were dog, eel"
    ):
        evaluate(agent, "EvaImages-v0", **other, classes=["ant", "dog", "eel"])
    with pytest.raises(ValueError, match="another order"):
        evaluate(agent, "EvaImages-v0", **other, classes=CLASSES[::-1])
    with pytest.raises(ValueError, match=r"knows 3 classes .*classes=policy.spec.classes"):
        evaluate(agent, gym.make("EvaImages-v0", **noise(seed=5, classes=2), glimpses=3))
    with pytest.warns(UserWarning, match=r"size \(20, 20\), and these have \(20, 30\)"):
        evaluate(agent, "EvaImages-v0", **noise(width=30, seed=5))
    other["images"][:4] = noise(24)["images"][-4:]
    with pytest.warns(UserWarning, match="trained on 4 of these 12"):
        evaluate(eva_agents.load("run"), "EvaImages-v0", **other)
    Path("run/result.json").unlink()
    with pytest.warns(UserWarning, match="run is not finished"):
        evaluate(eva_agents.load("run"), "EvaImages-v0", **noise(seed=5))


def test_resuming_goes_by_the_content_of_every_split_in_any_container():
    data, held_out = noise(600, 8, 8), noise(12, 8, 8, seed=1)
    how = {"epochs": 1, "recipe": eva_agents.Recipe(batch_size=300), "validation": held_out}
    first = tiny_run(**data, **how).result
    tensors = {name: torch.tensor(each) for name, each in data.items()}
    assert tiny_run(**tensors, **how, resume=True).result == first
    one_pixel, swapped = data["images"].copy(), data["labels"].copy()
    one_pixel[301, 3, 3, 0] ^= 1
    swapped[[1, 3]] = swapped[[3, 1]]
    for change, split in (
        ({"images": torch.tensor(one_pixel)}, "train"),
        ({"labels": swapped}, "train"),
        ({"validation": noise(12, 8, 8, seed=2)}, "val"),
    ):
        with pytest.raises(ValueError, match=f"The data has changed .*the {split} split was"):
            tiny_run(**data | how | change, resume=True)


def test_a_source_that_draws_at_random_is_known_by_its_labels():
    class Noisy(ArraySource):
        def __getitem__(self, indices):
            return self.images[indices] ^ np.random.randint(
                2, size=(len(indices), 20, 20, 3), dtype="u1"
            )

    how = {"images": Noisy(**noise(24)), "labels": None, "validation": None, "epochs": 1}
    assert tiny_run(**how).result == tiny_run(**how, resume=True).result


def test_a_folder_that_has_changed():
    write_folder("own", [""], count=30, suffix="bmp")
    folder_run()
    shutil.copytree("own", "moved")
    assert folder_run(root="moved", resume=True).result["test_accuracy"] is not None
    write_picture("moved/cat/0.bmp", seed=999)
    with pytest.raises(ValueError, match="The data has changed"):
        folder_run(root="moved", resume=True)
    write_picture("own/cat/new.bmp", seed=998)
    with pytest.raises(ValueError, match="The data has changed"):
        folder_run(resume=True)
    Path("own", folder.load("own", "test", 16, data_dir="data").files[0]).unlink()
    with pytest.warns(UserWarning, match="data has changed .* was 6 images.* now 5 images"):
        main(["eval", "run"])


def test_a_comparison_parts_test_sets_and_flags_a_changed_folder(capsys):
    write_folder("own", ["train", "val", "test"], count=4, suffix="bmp")
    flags = "--root own --image-size 16 --fovea 4 --glimpses 2 --data-dir data --batch-size 8"
    command = ["compare", "--agents", "ram", "--envs", "EvaImageFolder-v0", "--epochs", "1"]
    main([*command, f"--flags={flags}"])
    assert "outdated" not in capsys.readouterr().out
    folder_run("before")
    write_picture("own/test/cat/0.bmp", seed=999)
    main([*command, f"--flags={flags}"])
    assert "the data has changed since (the test split" in capsys.readouterr().err
    folder_run("after", seed=1)
    groups = grouped(Record.of_run(Path(run)) for run in ("before", "after"))
    assert [len(group.rows[0].records) for group in groups] == [1, 1]
    assert [group.task for group in groups] == [
        f"own: 8 test images in 2 classes (set {number})" for number in (1, 2)
    ]
    shutil.rmtree("own")
    main([*command, f"--flags={flags}"])
    assert "could not be checked" in capsys.readouterr().out


def test_a_run_in_bfloat16_goes_on_where_that_is_not_to_be_had(monkeypatch, capsys):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tiny_run(callbacks=[stop])
    config = json.loads(Path("run/config.json").read_text())
    config |= {"precision": "bfloat16", "hardware": config["hardware"] | {"name": "another"}}
    storage.write_json(Path("run/config.json"), config)
    monkeypatch.setattr(eva_agents.core.hardware, "has_bfloat16", lambda _: False)
    assert tiny_run(resume=True, precision="auto", progress=True).result["episodes"] == 48
    assert "Resuming" in (said := capsys.readouterr().err) and "float32" in said
