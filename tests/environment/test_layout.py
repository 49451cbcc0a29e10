import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_sets import IMAGENET100, write_folder, write_picture
from eva_gym.sources import folder
from eva_gym.sources.names import FileNames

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
    with pytest.raises(ValueError, match=r"--labels-from folders, or --labels meta.csv"):
        splits()
    assert splits(labels_from="folders")[0].classes == ["part_1", "part_2"]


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


def write_table(path, head, rows):
    Path(path).write_text("\n".join([head, *rows]))


def labels_of(**keywords):
    whole = folder.load("own", "all", **SMALL, **keywords)
    return {name: whole.classes[n] for name, n in zip(whole.files, whole.labels, strict=True)}


def test_na_is_a_class_or_a_missing_label_as_the_user_says():
    flat("images", 30)
    true = {f"images/{n}.jpg": ("EU", "NA", "None")[n % 3] for n in range(30)}
    write_table("own/coins.csv", "image,label", map(",".join, true.items()))
    with pytest.raises(ValueError, match=r"'NA'.*--merge-classes NA=NA.*--ignore-classes NA"):
        labels_of()
    assert labels_of(merge_classes=["NA=NA"]) == labels_of(classes=["NA", "EU", "None"]) == true
    assert labels_of(ignore_classes="NA") == {k: x for k, x in true.items() if x != "NA"}


def test_one_hot_columns_in_each_splits_folder():
    true = {}
    for first, place in enumerate(["train", "valid", "test"]):
        flat(place, 9, first=10 * first)
        kinds = [(n + first) % 3 for n in range(9)]
        rows = [f"{n}.jpg, {k == 0:d}, {k == 1:d}, {k == 2:d}, 0" for n, k in enumerate(kinds)]
        write_table(f"own/{place}/_classes.csv", "filename, ash, elm, oak, Unlabeled", rows)
        true |= {f"{place}/{n}.jpg": ("ash", "elm", "oak")[k] for n, k in enumerate(kinds)}
    assert labels_of() == true
    assert [{name.split("/")[0] for name in part.files} for part in splits()] == [
        {"train"},
        {"valid"},
        {"test"},
    ]
    rows[:2] = "0.jpg, 1, 1, 0, 0", "1.jpg, 0, 0, 0, 0"
    write_table("own/test/_classes.csv", "filename, ash, elm, oak, Unlabeled", rows + rows[2:])
    with pytest.raises(ValueError, match=r"(?s)no 1.*several classes \(test/0.jpg"):
        labels_of()
    del true["test/0.jpg"], true["test/1.jpg"]
    assert labels_of(mixed="skip", ignore_classes=["none"]) == true


def test_columns_of_0_and_1_beside_others_are_not_taken_for_classes():
    flat("images")
    rows = [f"{n}.jpg,{n % 2},{1 - n % 2},{'ab'[n % 3 > 0]}" for n in range(20)]
    write_table("own/t.csv", "image,male,female,dx", rows)
    with pytest.raises(ValueError, match="Which column"):
        labels_of()
    assert labels_of(label_column="male,female")["images/3.jpg"] == "male"


def test_all_the_faults_of_a_table_are_named_before_any_picture_is_decoded():
    flat("upright")
    rows = [f"{n}.jpg,{'ab'[n % 2]}" for n in range(20)]
    write_table("own/t.csv", "image,label", [*rows, "x.jpg,a", "inverted/0.jpg,a", "1.jpg,a"])
    with pytest.raises(ValueError, match=r"(?s)line 22.*line 23.*line 24.*eva-gym inspect"):
        labels_of()
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("face", ["face.png"]),
        ("nose.JPG", ["a/nose.png", "b/nose.png"]),
        ("ear.png", ["a/deep/ear.png"]),
        ("deep\\ear", ["a/deep/ear.png"]),
        ("C:/study/b/nose.png", ["b/nose.png"]),
        ("../own/face.png", ["face.png"]),
        ("b/ear.png", []),
        ("c/nose.png", []),
        ("a/face.png", []),
        ("beside/face.png", []),
    ],
)
def test_a_name_never_matches_another_folders_picture(written, meant):
    Path("own").mkdir(), Path("beside").mkdir()
    names = FileNames(["face.png", "a/nose.png", "b/nose.png", "a/deep/ear.png"], Path("own"))
    assert names.candidates(written) == meant


def test_two_folders_cannot_both_be_the_root():
    names = FileNames(["face.png"])
    assert names.meant_by("upright/face.png", "line 2") == "face.png"
    with pytest.raises(ValueError, match=r"line 3.*different folders"):
        names.meant_by("inverted/face.png", "line 3")


@pytest.mark.parametrize(
    "keywords",
    [{"mixed": "largest"}, {"box_units": "pixels"}, {"ignore_classes": "owl"}, {"groups": "ward"}],
    ids=str,
)
def test_an_option_that_would_do_nothing_is_refused(keywords):
    write_folder("own")
    with pytest.raises(ValueError, match=r"would do nothing|no class 'owl'|has a column 'ward'"):
        splits(**keywords)


def test_a_competitions_folders_of_images_are_no_classes():
    flat("train_images"), flat("test_images", first=50)
    write_table("own/train.csv", "id_code,grade", [f"{n},{n % 2}" for n in range(20)])
    assert labels_of() == {f"train_images/{n}.jpg": str(n % 2) for n in range(20)}


@pytest.mark.parametrize("form", ["column", "lists"])
def test_splits_that_are_stated_beside_class_folders(form):
    write_folder("own", [""])
    test = [f"{kind}/{n}.png" for kind in ("cat", "dog") for n in range(5)]
    train = [f"{kind}/{n}.png" for kind in ("cat", "dog") for n in range(5, 10)]
    Path("own/meta").mkdir()
    if form == "column":
        rows = [f"{name},test" for name in test] + [f"{name},train" for name in train]
        write_table("own/meta/all.csv", "image,split", rows)
    else:
        write_table("own/meta/train.txt", "", train), write_table("own/meta/test.txt", "", test)
    assert splits()[2].files == test


def test_classes_that_differ_only_in_how_a_number_is_written_are_asked_about():
    flat("images")
    write_table("own/t.csv", "image,label", [f"{n},{n % 2}{'.0' * (n > 9)}" for n in range(20)])
    with pytest.raises(ValueError, match=r"--merge-classes '0\.0=0'"):
        labels_of()
    assert {*labels_of(merge_classes=["0.0=0", "1.0=1"]).values()} == {"0", "1"}


def test_a_table_that_names_other_folders_says_so():
    flat("images")
    write_table("own/t.csv", "path,label", [f"/home/jpg/{n}.jpg,{n % 2}" for n in range(20)])
    with pytest.raises(ValueError, match=r"t\.csv names none of the pictures.*/home/jpg/0"):
        labels_of()
