"""Related pictures never lie in two splits."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from data_sets import photograph, save, write_folder
from eva_gym.sources import folder
from eva_gym.sources.carving import carve

CHANGES = {
    "exact": lambda picture: picture,
    "mirrored": ImageOps.mirror,
    "turned": lambda picture: picture.transpose(Image.Transpose.ROTATE_90),
    "darker": lambda picture: ImageEnhance.Brightness(picture).enhance(0.7),
    "grey": lambda picture: picture.convert("L"),
    "recoloured": lambda picture: Image.merge("RGB", picture.split()[::-1]),
    "resized": lambda picture: ImageOps.flip(picture).resize((70, 36)),
}


def splits(**keywords):
    return [folder.load("own", s, 8, data_dir="data", **keywords) for s in ("train", "val", "test")]


def assert_kept_together(parts, key):
    keys = [set(map(key, part.files)) for part in parts]
    assert sum(map(len, keys)) == len(set.union(*keys)) and all(keys)


@pytest.mark.parametrize("change", CHANGES)
def test_copies_are_carved_into_one_split(change):
    for number in range(40):
        save(photograph(number), f"own/{number % 2}/{number}-a.png")
        save(CHANGES[change](photograph(number)), f"own/{number % 2}/{number}-b.jpg", quality=95)
    parts = splits()
    assert_kept_together(parts, lambda name: name.split("-")[0])
    assert [len(part) for part in parts] == [64, 8, 8]
    with pytest.raises(AssertionError):
        assert_kept_together(splits(groups="none"), lambda name: name.split("-")[0])


def test_roboflows_siblings_are_known_by_name_however_they_were_changed():
    for number in range(90):
        save(photograph(number), f"own/{number // 3 % 2}/{number // 3}_jpg.rf.{number:032x}.jpg")
    assert_kept_together(splits(), lambda name: name.split("_")[0])


def test_parts_on_one_production_line_are_no_copies():
    rng = np.random.default_rng(0)
    for number in range(90):
        part = photograph(0, (96, 96))
        ImageDraw.Draw(part).ellipse((20, 20, 76, 76), "silver")
        if number % 2:
            corner = rng.uniform(30, 60, 2)
            ImageDraw.Draw(part).line([*corner, *corner + 6], "black")
        pixels = np.array(part) * rng.uniform(0.9, 1) + rng.normal(0, 3, (96, 96, 1))
        place = f"own/{('train', 'val', 'test')[number % 3]}/{number % 2}/{number}.png"
        save(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), place)
    assert [len(part) for part in splits()] == [30, 30, 30]


def test_grouping_that_would_empty_a_split_names_the_way_out():
    for number in range(40):
        save(photograph(number % 2), f"own/{number % 2}/{number}.png")
    with pytest.raises(ValueError, match=r"largest group has 20 pictures.*--groups none"):
        splits()
    with pytest.warns(UserWarning, match="flatter the accuracy"):
        assert [len(part) for part in splits(groups="none")] == [32, 4, 4]


def write_patients(head, class_folders):
    rows = []
    for number in range(90):
        label = "ab"[number % 2]
        save(photograph(number), f"own/{label if class_folders else 'all'}/{number}.png")
        rows.append(f"{number}.png,{label},{number // 3:03},{'x' * (number % 5 == 0)}")
    Path("own/meta.csv").write_text("\n".join([head, *rows]))


@pytest.mark.parametrize("class_folders", [False, True])
@pytest.mark.parametrize(
    ("title", "groups"),
    [
        ("Patient ID", None),
        ("subject", None),
        ("lesion_id", None),
        ("ear", "EAR"),
        ("anon_patient_id", None),
        ("StudyInstanceUID", None),
    ],
)
def test_a_column_of_groups(title, groups, class_folders):
    write_patients(f"image,label,{title},remark", class_folders)
    parts = splits(groups=groups)
    assert_kept_together(parts, lambda name: int(Path(name).stem) // 3)
    assert all(set(part.labels) == {0, 1} for part in parts) and "stay in one" in parts[0].note


@pytest.mark.parametrize(
    ("place", "groups"), [("patient_{}/scan{}.png", None), ("kos{}/left/part{}.png", "folders")]
)
def test_groups_in_the_path(place, groups):
    for number in range(90):
        save(photograph(number), f"own/{number % 2}/{place.format(number // 6, number)}")
    assert_kept_together(splits(groups=groups, splits="none"), lambda name: name.split("/")[1])


def test_given_splits_lose_their_held_out_copies_by_name():
    for number in range(60):
        place = ("train", "val", "test")[number % 3]
        save(photograph(number), f"own/{place}/{number % 2}/{number}.png")
    save(photograph(0), "own/test/0/exact.bmp")
    save(ImageOps.mirror(photograph(3)), "own/test/1/mirrored.jpg")
    shutil.copy("own/test/0/2.png", "own/val/0/of-test.png")
    with pytest.warns(UserWarning, match="left out of the score") as said:
        parts = splits()
    assert [len(part) for part in parts] == [20, 20, 20]
    for line in ("exact.bmp (test) is train/0/0.png", "mirrored.jpg (test)", "of-test.png (val)"):
        assert any(line in str(each.message) for each in said)


def test_a_test_split_of_nothing_but_copies_is_refused():
    write_folder("own", ["train"])
    shutil.copytree("own/train", "own/test")
    with pytest.raises(ValueError, match=r"Every picture of the test split.*--groups none"):
        splits()


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 20)), min_size=1, max_size=80))
def test_carving_loses_nothing_cuts_no_group_and_trains_on_every_class(pictures):
    labels = {str(n): label for n, (label, _) in enumerate(pictures)}
    group_of = {str(n): group for n, (_, group) in enumerate(pictures)}
    parts = carve(labels, 2, group_of)
    assert sorted(item for part in parts for item in part.items()) == sorted(labels.items())
    assert sum(len({group_of[name] for name in part}) for part in parts) == len(
        {*group_of.values()}
    )
    assert {*parts[0].values()} == {*labels.values()}


def test_a_table_of_many_more_pictures_than_the_folder_holds_still_gives_groups():
    write_patients("image_id,label,patient_id,remark", class_folders=True)
    head, *rows = Path("own/meta.csv").read_text().replace(".png", "").splitlines()
    others = [f"x{number},a,{number % 9}," for number in range(300)]
    Path("own/meta.csv").write_text("\n".join([head, *others, *rows]))
    assert_kept_together(splits(), lambda name: int(Path(name).stem) // 3)


def test_a_table_of_patients_that_cannot_be_read_is_not_passed_over():
    write_folder("own")
    Path("own/meta.csv").write_bytes("image,patient\n0.png,Zoë".encode("cp1252"))
    with pytest.raises(ValueError, match="not Unicode"):
        splits()


def test_a_column_of_classes_is_no_group():
    for number in range(20):
        save(photograph(number), f"own/{number}.png")
    Path("own/t.csv").write_text("\n".join(["image,lesion", *(f"{n},{n % 2}" for n in range(20))]))
    assert [len(part) for part in splits()] == [16, 2, 2]


def test_several_products_with_good_and_bad_parts_are_no_groups():
    rng = np.random.default_rng(0)
    for number in range(120):
        pixels = np.array(photograph(number % 6, (96, 96))) + rng.normal(0, 3, (96, 96, 1))
        save(Image.fromarray(pixels.clip(0, 255).astype("u1")), f"own/{number // 60}/{number}.png")
    assert [len(part) for part in splits()] == [96, 12, 12]
