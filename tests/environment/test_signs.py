from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from data_sets import write_gtsdb, write_picture
from eva_gym.sources import signs
from eva_gym.sources.views import whole


def test_the_download_is_split_and_labelled_by_the_widest_limit():
    root = write_gtsdb("download/FullIJCNN2013")
    write_picture(root / "01/00000.ppm")
    lines = ["00600.ppm;0;0;20;20;1", "", "00600.ppm;40;0;61;20;8", "00600.ppm;70;0;130;60;6"]
    (root / "gt.txt").write_text(
        "\r\n".join([*lines, "00041.ppm;0;0;20;20;7", "00042.ppm;0;0;9;9;0"])
    )
    val, test = (signs.load("download", split) for split in ("val", "test"))
    assert (len(val), len(test), val.files[9:11]) == (120, 300, ["00049.ppm", "00090.ppm"])
    assert [part.classes[label] for part in (val, test) for label in part.labels if label] == [
        "100",
        "120",
    ]
    assert test.objects[0][:, 4].tolist() == [1, 7, -1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("00003.ppm;1;2;3;4", "is not PICTURE"),
        ("00003.ppm;1;2;30;40;43", "class from 0 to 42"),
        ("00900.ppm;1;2;30;40;1", "the picture 00900 is missing"),
        ("00003.ppm;140;2;160;40;1", "wholly outside 00003.ppm"),
    ],
)
def test_a_wrong_line_is_named(line, message):
    Path(write_gtsdb("own"), "gt.txt").write_text(f"00001.ppm;1;2;30;40;1\n\n{line}\n")
    with pytest.raises((ValueError, FileNotFoundError), match=rf"gt\.txt, line 3: .*{message}"):
        signs.load("own")


def test_a_missing_scene_without_signs_is_noticed():
    (write_gtsdb("own") / "00042.ppm").unlink()
    with pytest.warns(UserWarning, match="lacks 1 of"):
        assert len(signs.load("own", "val")) == 119


def test_pasted_signs_set_the_label_and_change_only_their_surroundings(noise_for_cifar):
    source, changed = signs.load(noise_for_cifar / "EvaSigns-v0", "val"), 0
    for index in range(60):
        view, label, boxes = source.augmented(index, np.random.default_rng(index))
        limits = boxes[boxes[:, 4] > 0].tolist()
        assert label == max(limits, key=lambda box: box[2] - box[0], default=[0] * 5)[4]
        changed += label != source.labels[index]
        if source.labels[index]:
            pasted = (whole(view.view) != whole(source.view(index))).any(axis=2)
            assert not pasted[20:40, 10:30].any()
            for box in boxes[1:]:
                x, y = ((box[:2] + box[2:4] + 2) / 4 * (136, 80)).astype(int)
                assert pasted[y, x]
    assert changed > 10


def test_the_real_scenes(shared_data, tmp_path):
    env = gym.make("EvaSigns-v0", root=shared_data / "gtsdb", split="val", data_dir=tmp_path)
    seen, _ = env.reset(seed=0)
    source = env.unwrapped.task.source
    assert (seen["overview"].shape, source.image_size) == ((3, 200, 340), (800, 1360))
    assert (len(source), len(set(source.labels))) == (120, 8)
