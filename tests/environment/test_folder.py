import errno
import json
import os
import pickle
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from data_sets import IMAGENET100, write_coco, write_folder, write_picture
from eva_gym.sources import cache, coco, folder

SMALL = {"image_size": 8, "data_dir": "data"}


def splits(load=folder.load, root="own", **keywords):
    return [load(root, split, **SMALL, **keywords) for split in ("train", "val", "test")]


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are decoded."""
    names, read = [], cache.read_picture
    monkeypatch.setattr(cache, "read_picture", lambda p, *rest: names.append(p) or read(p, *rest))
    return names


@pytest.mark.parametrize(
    ("given", "sizes", "tested_on"),
    [
        (["train", "val", "test"], [20, 20, 20], "test"),
        (["Train", "Valid"], [18, 2, 20], "Valid"),
        (["train", "test"], [18, 2, 20], "test"),
        (["train"], [16, 2, 2], "train"),
        ([""], [16, 2, 2], "cat"),
    ],
)
def test_there_are_always_three_splits_that_share_no_file(given, sizes, tested_on):
    write_folder("own", given)
    parts = splits()
    assert [len(part) for part in parts] == sizes
    assert len({name for part in parts for name in part.files}) == sum(sizes)
    assert [np.bincount(part.labels).tolist() for part in parts] == [[n // 2] * 2 for n in sizes]
    assert parts[2].files[0].startswith(tested_on)
    assert bool(parts[0].note) == (len(given) < 3)
    shutil.copytree("own", "moved")
    assert [part.files for part in splits(root="moved")] == [part.files for part in parts]


def test_a_class_called_train_is_not_a_split():
    write_folder("own", [""], ["bus", "train"])
    assert splits()[0].classes == ["bus", "train"]


def test_litter_is_skipped_and_names_may_be_anything():
    write_folder("own", ["train"], ["caf\u00e9 noir", "th\u00e9"], suffix="JPEG")
    write_folder("own", ["val"], ["cafe\u0301 noir", "the\u0301"], count=1, first_seed=50)
    write_picture("own/val/the\u0301/more/deeper one.PNG", seed=60)
    for name in ("__MACOSX/train/x", "train/.ipynb_checkpoints/a.png", "train/.DS_Store"):
        Path("own", name).parent.mkdir(parents=True, exist_ok=True)
        Path("own", name).write_text("litter")
    for name in (".DS_Store", "._0.JPEG", "Thumbs.db", "notes.txt"):
        Path("own/train/th\u00e9", name).write_text("litter")
    train, _, test = splits()
    assert (train.classes, len(train)) == (["caf\u00e9 noir", "th\u00e9"], 18)
    assert test.labels.tolist() == [0, 1, 1]


def test_one_error_names_every_problem_and_mending_costs_no_decoding(reads):
    write_folder("own")
    Path("own/train/cat/0.png").write_bytes(Path("own/train/cat/0.png").read_bytes()[:200])
    Path("own/val/dog/phone.HEIC").write_text("?")
    Path("own/train/owl").mkdir()
    with pytest.raises(ValueError, match="Fix or remove") as refusal:
        splits()
    for problem in ("cat/0.png is unreadable", "phone.HEIC", "owl is empty"):
        assert problem in str(refusal.value)
    for name in ("train/cat/0.png", "val/dog/phone.HEIC"):
        Path("own", name).unlink()
    Path("own/train/owl").rmdir()
    assert (len(reads), sum(map(len, splits())), len(reads)) == (41, 39, 41)


def test_the_cache_notices_changes_and_never_disturbs_a_reader(reads):
    write_folder("own")
    old = splits()[2]
    before = old[np.arange(20)]
    write_picture("own/val/cat/0.png", seed=99, size=(30, 30))
    write_picture("own/val/dog/new.png", seed=98)
    new = splits()[2]
    assert (len(reads), len(new), new.fingerprint != old.fingerprint) == (42, 21, True)
    assert (new[np.arange(20)] != before).any(axis=(1, 2, 3)).tolist() == [True] + [False] * 19
    write_folder("own", count=11)  # every file is written anew, and the cache with them
    splits()
    assert next(Path("data").rglob("pixels*")).stat().st_size == 45 * 8 * 8 * 3
    np.testing.assert_equal(old[np.arange(20)], before)


@pytest.mark.parametrize("harm", ["interrupted", "lost pixels", "garbled index"])
def test_the_cache_survives(monkeypatch, reads, harm):
    write_folder("own")
    monkeypatch.setattr(cache, "CHUNK_BYTES", 10 * 8 * 8 * 3)
    expected = [part[np.arange(len(part))] for part in splits()]
    index, pixels = (next(Path("data").rglob(name)) for name in ("index*", "pixels*"))
    lines = index.read_text().splitlines(keepends=True)
    if harm == "interrupted":
        index.write_text("".join(lines[:2]) + lines[2][:50])
    elif harm == "garbled index":
        index.write_text("".join([lines[0], "{\n", *lines[2:]]))
    else:
        pixels.write_bytes(b"")
    np.testing.assert_equal([part[np.arange(len(part))] for part in splits()], expected)
    assert len(reads) == 40 + (20 if harm == "interrupted" else 40)


def test_fixations_map_back_and_pickling_copies_no_pixels():
    source = folder.load(write_folder("own"), image_size=200, data_dir="data")
    corners = source.to_original([0], [[[-1, -1], [1, 1], [0, 0]]])
    np.testing.assert_allclose(corners, [[[0, -2], [24, 22], [12, 10]]], atol=1e-9)
    assert len(pickle.dumps(source)) < 10_000


def test_imagenet100_takes_its_classes_alone(reads):
    write_folder("own", classes=[*IMAGENET100, "n01440764"], count=2, suffix="JPEG")
    write_picture("own/test/unlabelled.JPEG")
    assert [len(part) for part in splits(folder.load_imagenet100)] == [100, 100, 200]
    assert len(reads) == 400
    shutil.rmtree(f"own/val/{IMAGENET100[3]}")
    with pytest.raises(ValueError, match=f"val lacks the class {IMAGENET100[3]}"):
        splits(folder.load_imagenet100)


@pytest.mark.parametrize("year", [2014, 2017])
def test_a_coco_image_takes_the_class_that_covers_most(year):
    write_coco("own", year)
    train, val, test = splits(coco.load)
    assert (len(train), len(val), len(test)) == (35, 4, 39)
    assert (test.classes, test.labels[:3].tolist()) == (["person", "car", "dog"], [1, 0, 1])

    trials = [{"name": f"{n:012}.jpg", "task": "car", "subject": 1, "X": [1]} for n in (5, 1006)]
    Path("trials.json").write_text(json.dumps(trials))
    train, val, test = splits(coco.load, search18="trials.json")
    assert [name[-8:] for name in test.files] == ["0005.jpg", "1006.jpg"]
    assert len({*train.files, *val.files} - {*test.files}) == len(train) + len(val) == 38


@pytest.mark.parametrize("env_id", ["EvaImageFolder-v0", "EvaImageNet100-v0", "EvaCOCO-v0"])
@pytest.mark.parametrize("root", [None, "nowhere", "."])
def test_a_wrong_root_is_explained(env_id, root):
    with pytest.raises(
        (ValueError, FileNotFoundError), match=r"--root|must be|class folders|Unpack"
    ):
        gym.make(env_id, root=root)


def test_real_photographs(shared_data):
    source = folder.load(shared_data / "imagenette", "test", **SMALL)
    assert np.bincount(source.labels).tolist() == [50] * 10
    assert source[np.arange(500)].std(axis=(1, 2, 3)).min() > 1


def test_a_complete_cache_is_not_written_to(monkeypatch):
    write_folder("own")
    expected = splits()[0][np.arange(18)]

    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(cache, "FileLock", refuse)
    monkeypatch.setattr(os, "truncate", refuse)
    before = {path: path.stat().st_mtime_ns for path in Path("data").rglob("*")}
    np.testing.assert_equal(splits()[0][np.arange(18)], expected)
    assert {path: path.stat().st_mtime_ns for path in Path("data").rglob("*")} == before
    write_picture("own/train/cat/new.png", seed=99)
    with pytest.raises(OSError, match=r"Could not keep.*data_dir"):
        splits()


def write_mask(path, number):
    pixels = np.zeros((20, 24), np.uint8)
    pixels[number : number + 5, 2:9] = 255
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.mark.parametrize("name", ["{}_mask.png", "{}_mask_1.png", "GT-{}.bmp", "masks/{}.png"])
def test_masks_are_left_out(name):
    write_folder("own", [""])
    for number in range(10):
        write_mask(f"own/cat/{name.format(number)}", number)
    assert sum(map(len, splits())) == 20 and "as masks: 10 files" in splits()[0].note
    assert sum(map(len, splits(masks="keep", groups="none"))) == 30


@pytest.mark.parametrize("name", ["{}.bmp", "{}_manual1.gif", "{}_1stHO.png", "mask{}0.png"])
def test_what_may_be_a_mask_is_asked_about(name):
    write_folder("own", [""])
    for number in range(10):
        write_mask(f"own/cat/{name.format(number)}", number)
    with pytest.raises(ValueError, match="--masks skip"):
        splits()
    assert sum(map(len, splits(masks="skip"))) == 20


def test_photographs_of_masks_are_pictures():
    write_folder("own", [""], ["with_mask", "without_mask"])
    assert sum(map(len, splits())) == 20


def test_a_rare_class_may_be_missing_from_a_split_and_a_misspelt_one_may_not():
    write_folder("own", ["train", "val", "test"])
    write_picture("own/train/dodo/0.png", seed=100)
    write_picture("own/test/kiwi/0.png", seed=101)
    Path("own/val/dodo").mkdir()
    for part in splits():
        assert part.classes == ["cat", "dodo", "dog", "kiwi"]
        assert [part.classes[n] for n in part.labels] == [f.split("/")[1] for f in part.files]
    Path("own/val/dog").rename("own/val/Dogs")
    with pytest.raises(ValueError, match=r"train lacks the class Dogs.*'Dogs=dog'"):
        splits()
    assert np.bincount(splits(merge_classes={"Dogs": "dog"})[1].labels).tolist() == [10, 0, 10]
