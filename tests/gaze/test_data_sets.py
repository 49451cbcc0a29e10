import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

from data_sets import write_picture
from eva_gym import gaze
from eva_gym.gaze import gaze_cifar10
from eva_gym.sources import cifar10
from eva_gym.sources.pictures import read_picture
from eva_gym.sources.source import ArraySource


def test_osie_is_in_the_displays_frame_and_counts_from_one():
    one = {"fix_x": 400.5, "fix_y": 150.5, "fix_duration": 9}
    two = {"fix_x": [0.5, 800.5], "fix_y": [0.5, 600.5], "fix_duration": [1, 2]}
    entries = [{"img": name, "subjects": np.array([one, two])} for name in ("a.jpg", "b.jpg")]
    Path("data/eye").mkdir(parents=True)
    scipy.io.savemat("data/eye/fixations.mat", {"fixations": np.array(entries)})
    paths = [path.fixations.tolist() for path in gaze.read_osie(".").scanpaths]
    assert paths == [[[0, -0.5]], [[-1, -1], [1, 1]]] * 2
    with pytest.raises(ValueError, match="Could not read"):
        gaze.read_osie("data/eye")


def test_the_real_osie(shared_data):
    people = gaze.read_osie(shared_data / "osie")
    counts = [len(path.fixations) for path in people.scanpaths]
    assert (len(people.images), len(counts), sum(counts)) == (700, 10_500, 98_321)
    scores = gaze.score(people.only(people.images[:30]), {})
    assert scores.interval("human", "nss", minus="another image's human")[1] > 1


@pytest.mark.parametrize("display", [(1680, 1050), (512, 320)])
def test_coco_search18_at_either_scale_keeps_tasks_apart_and_shows_the_display(display):
    x, y = np.transpose([(0.5, 0.5), (0.75, 0.25)] * np.array(display)).tolist()
    trial = {"name": "000000000009.jpg", "subject": 1, "X": x, "Y": y, "T": [5, 6], "correct": 1}
    trials = [trial | {"task": task} for task in ("cup", "tv")]
    Path("train.json").write_text(json.dumps([*trials, trial | {"task": "car", "correct": 0}]))
    Path("valid.json").write_text(json.dumps(trials[:1]))
    write_picture("images/cup/000000000009.jpg", size=(20, 25))
    people = gaze.read_coco_search18(".")
    assert [path.task for path in people.scanpaths] == ["cup", "tv"]
    np.testing.assert_allclose(people.scanpaths[0].fixations, [(0, 0), (0.5, -0.5)])
    lit = people.pixels(people.images, (40, 40))[0].mean(axis=(0, 2)) > 60
    assert lit.tolist() == [False] * 10 + [True] * 20 + [False] * 10


def test_samples_become_fixations_by_their_distance_from_the_running_mean():
    samples = [(0, 0), (14, 0), (21, 0), (27, 0), (100, 100), (102, 100), (50, 50)]
    np.testing.assert_allclose(
        gaze_cifar10.fixations_of(np.array(samples)), [(35 / 3, 0), (101, 100)]
    )


@pytest.fixture
def recorded(monkeypatch):
    """Three stimuli, the last of which is not in the imitation of CIFAR-10."""
    coarse = np.random.default_rng(0).integers(0, 256, (9, 8, 8, 3), np.uint8)
    images = np.array([Image.fromarray(image).resize((32, 32)) for image in coarse])
    parts = {"test": slice(4), "train+val": slice(4, 8)}
    monkeypatch.setattr(
        cifar10,
        "load",
        lambda split, _: ArraySource(images[parts[split]], np.arange(8)[parts[split]]),
    )
    Path("test data/0").mkdir(parents=True)
    for number, index in ((2, 1), (10, 6), (11, 8)):
        Image.fromarray(images[index]).resize((256, 256)).save(f"test data/0/{number}.jpg")
        lines = f"({number}, 56)\n" * 3 + "(oops\n\n" + "(2.5, 200)\n" * 2
        Path(f"test data/0/p{number}.txt").write_text(lines)
    return images


def test_gaze_cifar10_is_matched_and_a_doubtful_stimulus_is_set_aside(recorded):
    people = gaze.read_gaze_cifar10(".", origin="bottom")
    assert people.labels == {"test data/0/2.jpg": "automobile", "test data/0/10.jpg": "frog"}
    np.testing.assert_equal(people.pixels(["test data/0/10.jpg"], (32, 32))[0], recorded[6])
    points = gaze.Frame(224, 224).from_fixations(people.scanpaths[1].fixations[:2])
    np.testing.assert_allclose(points, [(10, 168), (2.5, 24)])
    assert "doubtful: test data/0/11.jpg" in people.notes[1]


def test_files_that_cannot_be_paired_are_not_guessed_at(recorded):
    Path("test data/0/p2.txt").rename("test data/0/p12.txt")
    with pytest.raises(ValueError, match="pairs differently"):
        gaze.read_gaze_cifar10(".")
    assert len(gaze.read_gaze_cifar10(".", order="numeric").scanpaths) == 2
    Path("test data/0/p12.txt").unlink()
    with pytest.raises(ValueError, match="0 has 3 images and 2 gaze files"):
        gaze.read_gaze_cifar10(".")


def test_the_real_stimuli_find_their_originals(shared_data, real_cifar):
    files = sorted((shared_data / "gaze-cifar10-stimuli").glob("*.jpg"))
    stimuli = [read_picture(file, (32, 32), "stretch").pixels for file in files]
    matches = gaze_cifar10.match(stimuli, cifar10.load("test", real_cifar).images)
    assert [index for index, _, _ in matches[:3]] == [1043, 1001, 1006]
    assert [sure for _, _, sure in matches] == [True] * 6
