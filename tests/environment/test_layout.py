import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_sets import IMAGENET100, write_folder, write_picture
from eva_gym.sources import folder

SMALL = {"image_size": 8, "data_dir": "data"}


def splits(load=folder.load, **keywords):
    return [load("own", split, **SMALL, **keywords) for split in ("train", "val", "test")]


def flat(place, count=20, first=0):
    for number in range(count):
        write_picture(f"own/{place}/{number}.jpg", 500 + first + number)


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        (["seg_train/seg_train", "seg_test/seg_test"], [18, 2, 20]),
        (["train", "dev", "test"], [20, 20, 20]),
        (["archive/TrainingSet", "archive/ValidationSet"], [18, 2, 20]),
        (["pets/train2017", "pets/val2017", "pets/test2017"], [20, 20, 20]),
        (["train_1", "train_2", "val"], [36, 4, 20]),
        (["images"], [16, 2, 2]),
    ],
)
def test_split_folders_under_other_names(given, sizes):
    write_folder("own", given)
    assert [(len(part), part.classes) for part in splits()] == [(n, ["cat", "dog"]) for n in sizes]


def test_classes_that_sound_like_splits_stay_classes():
    write_folder("own", [""], ["bullet_train", "test_tube"])
    assert splits()[0].classes == ["bullet_train", "test_tube"]


def test_folders_that_may_be_either_are_settled_by_a_keyword():
    write_folder("own", ["lernen", "pruefen"])
    with pytest.raises(ValueError, match=r"splits or classes.*--splits none"):
        splits()
    assert splits(splits="none")[0].classes == ["lernen", "pruefen"]
    train, _, test = splits(splits="train=lernen, test=pr*")
    assert (train.classes, test.files[0]) == (["cat", "dog"], "pruefen/cat/0.png")
    for wrong in ("test=lernen", "train=nowhere", "train=lernen,val=lernen", "lernen"):
        with pytest.raises((ValueError, FileNotFoundError), match="splits"):
            splits(splits=wrong)


def test_a_folder_that_is_not_used_is_named():
    write_folder("own", ["train", "train_augmented", "test", "extra"])
    with pytest.warns(UserWarning, match="extra, train_augmented is not used"):
        assert len(splits()[0]) == 18


@pytest.mark.parametrize("place", ["test", "test/unknown"])
def test_an_unlabelled_test_folder_is_left_out(place):
    write_folder("own", ["train"])
    flat(place, 3)
    parts = splits()
    assert [len(part) for part in parts] == [16, 2, 2] and "left out" in parts[0].note


def test_kaggles_imagenet100_and_imagenets_flat_val():
    for number, name in enumerate(IMAGENET100):
        for seed, place in enumerate([f"train.X{number % 4 + 1}"] * 2 + ["val.X"]):
            write_picture(f"own/{place}/{name}/{seed}.png", 3 * number + seed, (4, 4))
    for load in (folder.load, folder.load_imagenet100):
        assert [(len(p), len(p.classes)) for p in splits(load)] == [(100, 100)] * 3
    shutil.rmtree("own/val.X"), shutil.rmtree("data"), flat("val", 2)
    with pytest.raises(ValueError, match="val has no class folders"):
        splits(folder.load_imagenet100)
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("filename,label", "{n}.jpg,{c}"),
        ("Eggs, May\n\nKind;Photo", "{c};images/{n}.JPG"),
        ("", "{n}.jpg\t{c}"),
        (",id,weight,Class", "{m},{n},6{n},{c}"),
        ("id kind", '"{m}" {n}.jpg {c}'),
    ],
)
def test_labels_from_a_table(head, row):
    flat("images", 21)
    rows = [row.format(n=n, m=19 - n, c=("clear", "fertile")[n % 2]) for n in range(20)]
    Path("own/eggs.csv").write_text("\n".join([head, *rows]))
    parts = splits()
    assert [len(part) for part in parts] == [16, 2, 2] and "no label: 1 " in parts[0].note
    for part in parts:
        assert part.classes == ["clear", "fertile"]
        assert part.labels.tolist() == [int(Path(name).stem) % 2 for name in part.files]


def test_a_competitions_tables_and_a_column_of_splits():
    flat("train"), flat("test", first=50)
    rows = "".join(f"\n{n},{n % 2},{'ab'[n % 3 > 0]}" for n in range(20))
    Path("own/train.csv").write_text(f"id,ill,ward{rows}")
    Path("own/sample_submission.csv").write_text(f"id,ill,ward{rows}")
    Path("own/test.csv").write_text(
        "id,ward\n0,a\n1,b".replace(",a", ",a,1").replace(",b", ",b,2").replace("ward", "ward,age")
    )
    with pytest.raises(ValueError, match=r"--label-column.*ill, ward"):
        splits()
    parts = splits(label_column="ILL")
    assert {name[:6] for part in parts for name in part.files} == {"train/"}
    assert sum(part.labels.sum() for part in parts) == 10

    rows = [
        f"train/{n}.jpg,{n % 2},{('train', 'train', 'valid', 'test')[n // 5]}" for n in range(20)
    ]
    Path("all.csv").write_text("\n".join(["path,label,split", *rows]))
    assert [len(part) for part in splits(labels="all.csv")] == [10, 5, 5]
    for extra, message in (("train/0.jpg,1,train", "one class"), ("train/x.jpg,1,val", "none of")):
        Path("all.csv").write_text("\n".join(["path,label,split", *rows, extra]))
        with pytest.raises(ValueError, match=f"line 22: .*{message}"):
            splits(labels="all.csv")


def test_folders_beside_a_table_of_other_classes_are_doubted():
    write_folder("own", [""], ["part_1", "part_2"])
    Path("own/meta.csv").write_text("image,dx\npart_1/0.png,mole\npart_2/0.png,wart")
    with pytest.warns(UserWarning, match="--labels meta.csv"):
        splits()


def test_copies_across_splits_are_named_in_any_format():
    write_folder("own", ["train", "val", "test"])
    Image.open("own/train/cat/3.png").save("own/test/dog/copy.bmp")
    with pytest.warns(UserWarning, match=r"1 held-out(?s:.*)copy.bmp \(test\) is train/cat/3.png"):
        splits()


def test_a_file_replaced_with_its_size_and_time_kept_is_decoded_again():
    write_folder("own", suffix="bmp")
    path, before = Path("own/val/cat/0.bmp"), splits()[2][np.arange(1)]
    status = path.stat()
    write_picture(path, seed=99)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (splits()[2][np.arange(1)] != before).any()


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_16_bit_files_share_the_depth_that_the_brightest_needs(bits):
    def write(name, level):
        Path(f"own/{name}").parent.mkdir(parents=True, exist_ok=True)
        pixels = np.full((8, 8), level, np.uint16)
        pixels[0, : len(list(Path("own").rglob("*.tif"))) + 1] = 0
        Image.fromarray(pixels).save(f"own/{name}")

    def levels(**keywords):
        source = folder.load("own", "test", **SMALL, **keywords)
        return source[np.arange(2)].max(axis=(1, 2, 3)).tolist()

    for place in ("train/a/0", "train/a/1", "train/b/0", "train/b/1", "test/a/0"):
        write(f"{place}.tif", 2**bits - 1)
    write("test/b/0.tif", (2**bits - 1) // 5)
    assert levels() == [255, 51]
    if bits < 16:
        write("train/a/hot.tif", 65535)
        with pytest.raises(ValueError, match=f"hot.tif fills 16.*--bit-depth {bits}"):
            levels()
        assert levels(bit_depth=bits) == [255, 51]
