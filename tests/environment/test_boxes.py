import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import eva_gym
from eva_gym.sources import folder

HEADER = "image,left,top,right,bottom,class\n"
CLEAN = HEADER + "train/cat/0.png,10,5,20,15,cat\ntrain/cat/0.png,30,0,50,10,ball\n"
COCO = {
    "images": [{"id": 7, "file_name": "train/cat/0.png", "width": 40, "height": 20}],
    "categories": [{"id": 1, "name": "Cat"}, {"id": 2, "name": "ball"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": [10, 5, 10, 10]},
        {"image_id": 7, "category_id": 2, "bbox": [30, 0, 20, 10]},
    ],
}
SENSING = {"root": "own", "fovea": 2, "scales": 1, "glimpses": 2}


@pytest.fixture(autouse=True)
def pictures(in_a_scratch_folder):
    """Black, 40×20, and white in the cat's box."""
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[5:15, 10:20] = 255
    for place in (f"own/{s}/{c}" for s in ("train", "val", "test") for c in ("cat", "dog")):
        pixels[0, 0] += 1  # no copies
        Path(place).mkdir(parents=True)
        Image.fromarray(pixels).save(f"{place}/0.png")


def objects(text, name="boxes.csv"):
    Path(name).write_bytes(text.encode())
    return folder.load("own", image_size="native", boxes=name).objects


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (CLEAN, "boxes.csv"),
        (json.dumps(COCO), "boxes.JSON"),
        (
            "\ufeffMy boxes\r\n\r\nFile name;X;Y;W (px);H;Label\r\n"
            "C:\\pets\\Train\\cat\\0.PNG;10,0;5;10;10; CAT\r\n;;;;;\r\n"
            "train/cat/0;30;0;20;10;ball\r\n",
            "excel.csv",
        ),
        (
            "filename,width,height,class,xmin,ymin,xmax,ymax\ntrain/dog/0.png,40,20,,,,,\n"
            "train/cat/0.png,40,20,cat,10,5,20,15\ntrain/cat/0.png,40,20,ball,30,0,50,10\n",
            "voc.csv",
        ),
    ],
    ids=lambda value: value[-4:],
)
def test_boxes_are_read_as_people_save_them(text, name):
    cat, dog = objects(text, name)
    assert (cat.tolist(), len(dog)) == ([[-0.5, -0.5, 0, 0.5, 0], [0.5, -1, 1, 0, -1]], 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("train/cat/1.png,1,1,5,5,cat", "line 2: 'train/cat/1.png' may be|line 2.*none of the"),
        ("0.png,1,1,5,5,cat", "line 2: '0.png' may be any of"),
        ("\ntrain/cat/0.png,40,1,45,5,cat", "line 3: .*wholly outside train/cat/0.png"),
        ("train/cat/0.png,9,1,5,5,cat", "line 2: .*no area"),
        ("train/cat/0.png,1,,5,5,cat", "line 2: .*blank"),
        ("train/cat/0.png,1,one,5,5,cat", "line 2: top is 'one'"),
        ("train/cat/0.png,1,1,5,5,0", "line 2: the class '0'"),
        ("train/cat/0.png,0.1,0.1,0.5,0.5,cat", "shares"),
        ("", "no box"),
    ],
)
def test_a_wrong_box_is_named_with_its_line(rows, message):
    with pytest.raises(ValueError, match=message) as refusal:
        objects(HEADER + rows)
    assert "boxes.csv" in str(refusal.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[30, 0, 20, 10]", "[30, 0, 20]", "annotation 2 is malformed"),
        ('"width": 40', '"width": 80', "annotation 1: .* is 40×20 when upright"),
        ('"images":', "images:", "line 1"),
    ],
)
def test_wrong_json_is_named_with_its_place(old, new, message):
    with pytest.raises(ValueError, match=f"boxes.json, {message}"):
        objects(json.dumps(COCO).replace(old, new), "boxes.json")


@pytest.mark.parametrize(
    "images",
    [
        {"image_size": "native"},
        {"image_size": 48, "fit": "stretch"},
        {"image_size": 64, "fit": "pad"},
    ],
    ids=str,
)
def test_a_box_stays_on_its_object_however_the_image_is_fitted_and_augmented(images):
    Path("boxes.csv").write_text(CLEAN)
    keywords = (
        SENSING
        | images
        | {"boxes": "boxes.csv", "augment": True, "flip": True, "reveal_label": True}
    )
    envs = gym.make_vec("EvaImageFolder-v0", 16, **keywords)
    _, info = envs.reset(seed=0, options={"index": 0})
    assert len(np.unique(info["boxes"][:, 0], axis=0)) > 1
    for image, box in zip(envs.core.episode.images, info["boxes"][:, 0], strict=True):
        rows, columns = np.nonzero(image[..., 0] > 127)
        white = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose((box[:4] + 1) / 2 * (image.shape[1::-1] * 2), white, atol=1)


def test_evaluation_counts_hits_and_shows_no_box():
    Path("boxes.csv").write_text(CLEAN.replace("train/", "test/"))
    keywords = SENSING | {"boxes": "boxes.csv", "image_size": "native", "start": "center"}
    env = gym.make("EvaImageFolder-v0", split="test", **keywords)
    assert [env.reset()[1].keys(), *(env.step(np.zeros(4))[4].keys() for _ in range(2))] == [
        {"index"},
        {"index"},
        {"index", "label"},
    ]

    class Still:
        def predict(self, observation, *_):
            assert observation.keys() == {"fovea", "location", "time"}
            return np.zeros(4), None

    plan = [[[0.75, -0.5], [-0.25, 0]]] * 2  # the ball, then the cat
    eva_gym.evaluate(Still(), env, fixations=plan).save("rollouts.npz")
    rollouts = eva_gym.Rollouts.load("rollouts.npz")
    assert rollouts.hits.tolist() == [[False, True], [False, False]]
    assert rollouts.has_object.tolist() == [True, False]
    assert rollouts.image_sizes.tolist() == [[20, 40]] * 2
