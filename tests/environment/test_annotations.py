"""Detection data sets load as they are published."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from data_sets import photograph, save
from eva_gym.sources import folder

WIDTH, HEIGHT, KINDS = 80, 40, ("no", "yes")
# Each picture has one box of either kind, or none. The last six are the test split.
SCENES = {n: [(KINDS[n % 3], (n, 4, n + 20, 24))] if n % 3 < 2 else [] for n in range(24)}


def split_of(number):
    return "train" if number < 18 else "test"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def write_pictures(place):
    for number in SCENES:
        save(photograph(number, (WIDTH, HEIGHT)), f"own/{place(number)}")


def yolo_text(boxes, polygon=False):
    lines = []
    for kind, corners in boxes:
        left, top, right, bottom = np.divide(corners, (WIDTH, HEIGHT) * 2)
        box = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        numbers = (left, top, right, top, left, bottom) if polygon else box
        lines.append(" ".join(map(str, [KINDS.index(kind), *numbers])))
    return "\ufeff" + "\r\n\r\n".join(lines)


def ultralytics(scenes=SCENES):
    write_pictures(lambda n: f"images/{'ab'[n >= 18]}/{n}.png")
    for number, boxes in scenes.items():
        write(f"own/labels/{'ab'[number >= 18]}/{number}.txt", yolo_text(boxes, number % 2))
    write("own/data.yaml", "path: ../datasets/x\ntrain: images/a\nval: images/b\nnames: [no, yes]")


def roboflow():
    write_pictures(lambda n: f"{split_of(n)}/images/{n % 18}.png")
    for number, boxes in SCENES.items():
        write(f"own/{split_of(number)}/labels/{number % 18}.txt", yolo_text(boxes))
    write("own/data.yaml", "train: ../train/images\nnames:\n  0: 'no'\n  1: 'yes'")


def darknet():
    write_pictures(lambda n: f"obj/{n}.png")
    for number, boxes in (each for each in SCENES.items() if each[1]):
        write(f"own/obj/{number}.txt", yolo_text(boxes))
    write("own/obj.names", "no\nyes\n")
    for split in ("train", "test"):
        names = [f"data/obj/{n}.png" for n in SCENES if split_of(n) == split]
        write(f"own/{split}.txt", "\n".join(names))


def voc():
    write_pictures(lambda n: f"JPEGImages/{n}.png")
    save(photograph(99), "own/SegmentationClass/0.png")
    for number, boxes in SCENES.items():
        tags = ("xmin", "ymin", "xmax", "ymax")
        objects = "".join(
            f"<object><name>{kind}</name><bndbox>"
            + "".join(f"<{tag}>{2 * x}</{tag}>" for tag, x in zip(tags, corners, strict=True))
            + "</bndbox></object>"
            for kind, corners in boxes
        )
        size = f"<size><width>{2 * WIDTH}</width><height>{2 * HEIGHT}</height></size>"
        write(f"own/Annotations/{number}.xml", f"<annotation>{size}{objects}</annotation>")
    for name, numbers in {"trainval": range(18), "test": range(18, 24)}.items():
        write(f"own/ImageSets/Main/{name}.txt", "\n".join(map(str, numbers)))


def labelme():
    write_pictures(lambda n: f"{split_of(n)}/{n}.png")
    for number, boxes in SCENES.items():
        shapes = [
            {"label": kind, "shape_type": "circle", "points": [[x + 10, y + 10], [x + 10, y]]}
            if number % 2
            else {"label": kind, "shape_type": "rectangle", "points": [[x + 20, y], [x, y + 20]]}
            for kind, (x, y, _, _) in boxes
        ]
        content = {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}
        write(f"own/{split_of(number)}/{number}.json", json.dumps(content))


def coco(crowds=()):
    write_pictures(lambda n: f"{split_of(n)}2017/{n}.png")
    for split in ("train", "test"):
        numbers = [n for n in SCENES if split_of(n) == split]
        content = {
            "images": [{"id": n, "file_name": f"{n}.png"} for n in numbers],
            "categories": [{"id": 5 + n, "name": kind} for n, kind in enumerate(KINDS)],
            "annotations": [
                {"image_id": n, "category_id": 5 + KINDS.index(kind), "bbox": [x, y, 20, 20]}
                | {"iscrowd": int(n in crowds)}
                for n in numbers
                for kind, (x, y, _, _) in SCENES[n]
            ],
        }
        write(f"own/annotations/instances_{split}2017.json", json.dumps(content))
        keypoints = content | {"annotations": content["annotations"][:1]}
        write(f"own/annotations/person_keypoints_{split}2017.json", json.dumps(keypoints))


def tables():
    write_pictures(lambda n: f"{split_of(n)}/{n % 18}.png")
    for split in ("train", "test"):
        rows = [
            ",".join(map(str, [f"{n % 18}.png", WIDTH, HEIGHT, kind, *corners]))
            for n, boxes in SCENES.items()
            for kind, corners in boxes
            if split_of(n) == split
        ]
        head = "filename,width,height,class,xmin,ymin,xmax,ymax"
        write(f"own/{split}/_annotations.csv", "\n".join([head, *rows]))


def read(split="all", **keywords):
    """Each picture's class and its boxes, in pixels, by its number."""
    source = folder.load("own", split, "native", data_dir="data", **keywords)
    found = {}
    for name, label, boxes in zip(source.files, source.labels, source.objects, strict=True):
        number = int(Path(name).stem)
        number += 18 if name.startswith("test/") and number < 18 else 0
        corners = np.rint((boxes[:, :4] + 1) / 2 * ((WIDTH, HEIGHT) * 2)).astype(int).tolist()
        kinds = [source.classes[int(n)] if n >= 0 else "other" for n in boxes[:, 4]]
        found[number] = source.classes[label], list(zip(kinds, map(tuple, corners), strict=True))
    return found


@pytest.mark.parametrize("layout", [ultralytics, roboflow, darknet, voc, labelme, coco, tables])
def test_every_format_gives_the_same_classes_boxes_and_splits(layout):
    layout()
    assert read() == {n: (boxes[0][0] if boxes else "none", boxes) for n, boxes in SCENES.items()}
    assert sorted(read("test")) == list(range(18, 24))


def test_pictures_of_several_classes_wait_for_the_users_word():
    ultralytics(SCENES | {0: [("no", (0, 0, 30, 30))] + [("yes", (40, 0, 65, 25))] * 2})
    with pytest.raises(ValueError, match=r"1 of 24 .*a/0.png.*--mixed largest.*--mixed skip"):
        read()
    assert read(mixed="largest")[0][0] == "yes"
    assert sorted(read(mixed="skip")) == list(range(1, 24))
    assert read(ignore_classes=["yes"])[0] == ("no", [("no", (0, 0, 30, 30))])
    assert read(ignore_classes=["yes"])[1] == ("none", [])
    assert {label for label, _ in read(merge_classes=["no=any", "yes=any"]).values()} == {
        "any",
        "none",
    }
    assert read(merge_classes={"no": "yes", "yes": "no"}, mixed="skip")[1][0] == "no"
    assert 2 not in read(ignore_classes=["none"], mixed="skip")


def test_pictures_without_annotations():
    darknet()
    save(photograph(99), "own/99.png")
    assert 99 not in read() and read(unannotated="none")[99] == ("none", [])
    assert sorted(read(unannotated="skip")) == [n for n, boxes in SCENES.items() if boxes]
    Path("own/obj/0.txt").rename("own/obj/zero.txt")
    with pytest.raises(ValueError, match=r"no picture \(obj/zero.txt\).*obj/0.png"):
        read()


def test_a_crowd_tells_the_class_and_is_no_box():
    coco(crowds=[1])
    assert read()[1] == ("yes", [])


def test_a_few_flat_boxes_are_left_out_and_many_are_refused():
    ultralytics(SCENES | {0: [("no", (5, 5, 9, 5))]})
    assert read()[0] == ("no", []) and read()[1][1] == SCENES[1]
    ultralytics(SCENES | {n: [("no", (5, 5, 9, 5))] for n in (0, 3, 6)})
    with pytest.raises(ValueError, match=r"(?s)0.txt, line 1.*no area.*3.txt.*6.txt"):
        read()


def test_every_broken_file_is_named_before_any_picture_is_decoded():
    ultralytics()
    for number, line in enumerate(["7 .5 .5 .1 .1", "0 40 20 10 10", "a cat on a mat"]):
        write(f"own/labels/a/{number}.txt", line)
    with pytest.raises(ValueError, match=r"(?s)no class 7.*from 0 to 1.*is not YOLO's"):
        read()
    assert not Path("data").exists()


def test_key_points_are_no_polygon():
    ultralytics()
    write("own/data.yaml", "train: images/a\nkpt_shape: [2, 3]\nnames: [no, yes]")
    for number, boxes in (each for each in SCENES.items() if each[1]):
        write(f"own/labels/{'ab'[number >= 18]}/{number}.txt", yolo_text(boxes) + " 0 0 2 1 1 2")
    assert read()[4][1] == SCENES[4]


def test_folders_that_the_boxes_cut_across_are_asked_about():
    write_pictures(lambda n: f"{('day', 'night')[n % 2]}/{n}.png")
    for number in SCENES:
        boxes = [(KINDS[number < 6], (0, 0, 20, 20))]
        write(f"own/{('day', 'night')[number % 2]}/{number}.txt", yolo_text(boxes))
    with pytest.raises(ValueError, match="--labels-from folders, or --labels-from boxes"):
        read()
    assert read(labels_from="boxes")[1] == ("1", [("1", (0, 0, 20, 20))])


def beside_class_folders(head, row, size=(WIDTH, HEIGHT), **how):
    for number in range(24):
        save(photograph(number, size), f"own/{KINDS[number % 2]}/{number}.jpg", **how)
    rows = [f"{number}.jpg,{row.format(kind=KINDS[number % 2])}" for number in range(24)]
    write("boxes.csv", "\n".join([f"image,{head}", *rows]))


def first_box(**keywords):
    source = folder.load("own", "all", "native", data_dir="data", boxes="boxes.csv", **keywords)
    return (source.objects[0][0, :4] + 1) / 2


@pytest.mark.parametrize(
    ("units", "row"), [("percent", "12.5,25,50,25"), ("shares", ".125,.25,.5,.25")]
)
def test_boxes_in_other_units_are_scaled_once_the_user_has_said_so(units, row):
    beside_class_folders("x,y,width,height", row, (400, 200))
    with pytest.raises(ValueError, match=f"--box-units {units}"):
        first_box()
    np.testing.assert_allclose(first_box(box_units=units), [0.125, 0.25, 0.625, 0.5])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_from_before_the_exif_turn_are_turned_with_the_picture(orientation):
    exif, marked = Image.Exif(), Image.new("L", (WIDTH, HEIGHT))
    exif[0x0112] = marked.getexif()[0x0112] = orientation
    beside_class_folders("width,height,xmin,ymin,xmax,ymax", "80,40,8,4,24,12", exif=exif)
    marked.paste(255, (8, 4, 24, 12))
    expected = np.divide(ImageOps.exif_transpose(marked).getbbox(), (HEIGHT, WIDTH) * 2)
    np.testing.assert_allclose(first_box(), expected, atol=1e-6)


@pytest.mark.parametrize("slip", ["yess", "ja"])
def test_a_class_of_boxes_that_stands_for_a_folders_is_asked_about(slip):
    beside_class_folders("left,top,right,bottom,class", "8,4,24,12,{kind}")
    write("boxes.csv", Path("boxes.csv").read_text().replace("yes", slip))
    with pytest.raises(ValueError, match=f"--merge-classes '{slip}=yes'"):
        read(boxes="boxes.csv")
    assert read(boxes="boxes.csv", merge_classes={slip: "yes"})[1][1][0][0] == "yes"
    assert read(boxes="boxes.csv", merge_classes={slip: slip})[1][1][0][0] == "other"


def test_boxes_of_unlabelled_pictures_do_no_harm():
    write_pictures(lambda n: f"images/{n}.png")
    write("own/labels.csv", "\n".join(["image,label", *(f"{n},{KINDS[n % 2]}" for n in range(20))]))
    write("boxes.csv", "\n".join(["image,x,y,w,h", *(f"{n}.png,8,4,16,8" for n in SCENES)]))
    found = read(boxes="boxes.csv")
    assert sorted(found) == list(range(20)) and found[1] == ("yes", [("yes", (8, 4, 24, 12))])


def test_a_row_with_a_class_and_no_box_keeps_its_class():
    write_pictures(lambda n: f"images/{n}.png")
    rows = [f"{n}.png,{KINDS[n % 2]}," + ("8,4,24,12" if n < 12 else ",,,") for n in SCENES]
    write("own/all.csv", "\n".join(["image,label,left,top,right,bottom", *rows]))
    assert (read()[1], read()[13]) == (("yes", [("yes", (8, 4, 24, 12))]), ("yes", []))


def test_two_exports_side_by_side_each_keep_their_own_pictures():
    write_pictures(lambda n: f"{('site', 'other')[n // 12]}/{n % 12}.png")
    for first, site in enumerate(["site", "other"]):
        content = {
            "images": [{"id": n, "file_name": f"{n}.png"} for n in range(12)],
            "categories": [{"id": n, "name": f" {kind}"} for n, kind in enumerate(KINDS)],
            "annotations": [
                {"image_id": n, "category_id": (n + first) % 2, "bbox": [8, 4, 16, 8]}
                for n in range(12)
            ],
        }
        write(f"own/{site}/result.json", json.dumps(content))
    with pytest.raises(ValueError, match="--labels-from boxes"):
        read()
    source = folder.load("own", "all", 8, data_dir="data", labels_from="boxes")
    labels = dict(zip(source.files, source.labels, strict=True))
    assert (source.classes, labels["site/0.png"], labels["other/0.png"]) == (["no", "yes"], 0, 1)


def test_two_files_of_names_that_differ_are_asked_about():
    darknet()
    write("own/coco.names", "person\nbicycle")
    with pytest.raises(ValueError, match="name YOLO's classes differently"):
        read()
    assert read(boxes="obj.names")[1][0] == "yes"
