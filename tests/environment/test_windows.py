"""Images that are served by windows, against the same images served whole."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import eva_gym
from data_sets import write_folder, write_picture
from eva_gym.sources.views import QUICK_FACTORS, Collage, Mirrored, Tinted, Whole, shrunk, whole
from eva_gym.sources.windowed import PictureList
from support import assert_same, noise, plain_window

NATIVE = {"root": "own", "image_size": "native", "fovea": 4, "scales": 2}


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("overview", [4, (6, 10), (10, 10)])
def test_windows_equal_whole_images(device, overview):
    arrays = noise(height=12, width=20)
    windowed = {"images": PictureList(*arrays.values(), classes=list("abc"))}
    seen = []
    for images in (arrays, windowed):
        envs = gym.make_vec(
            "EvaImages-v0", 5, fovea=3, scales=3, overview=overview, device=device, **images
        )
        actions = np.random.default_rng(0).uniform(-1.3, 1.3, (4, 5, 5))
        seen.append([envs.reset(seed=1)[0], *(envs.step(action)[0] for action in actions)])
    for dense, lazy in zip(*seen, strict=True):
        np.testing.assert_allclose(dense.pop("overview"), lazy.pop("overview"), atol=1.01 / 255)
        assert_same(dense, lazy)


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_a_collage_is_the_same_by_windows_by_overview_and_whole(seed):
    rng = np.random.default_rng(seed)
    plain = rng.integers(0, 256, (30, 43, 3), np.uint8)
    stamps = [rng.integers(0, 256, (*rng.integers(1, 12, 2), 3), np.uint8) for _ in range(4)]
    corners = rng.integers(0, (32, 19), (4, 2))
    view = Mirrored(Collage(Whole(plain.copy()), stamps, corners))
    for stamp, (x, y) in zip(stamps, corners, strict=True):
        plain[y : y + len(stamp), x : x + stamp.shape[1]] = stamp
    left, top, height, width = rng.integers(1, 15, 4)
    assert_same(view.window(left, top, height, width), plain[top:, ::-1][:height, left:][:, :width])
    small = np.asarray(Image.fromarray(plain).resize((11, 7), Image.Resampling.BOX))
    np.testing.assert_allclose(view.overview(7, 11).astype(int), small[:, ::-1], atol=1)


def test_a_tint_scales_each_channel():
    view = Tinted(Whole(np.full((2, 2, 3), 100, np.uint8)), np.array([0.5, 1, 3]))
    assert whole(view)[0, 0].tolist() == view.overview(1, 1)[0, 0].tolist() == [50, 100, 255]


def test_a_folder_keeps_each_pictures_own_pixels_and_shape():
    write_folder("own")
    write_picture("own/val/cat/0.png", seed=5, size=(30, 90))
    env = gym.make("EvaImageFolder-v0", split="test", overview=(9, 9), **NATIVE)
    tall = np.asarray(Image.open("own/val/cat/0.png"))
    seen, _ = env.reset(options={"index": 0, "fixation": (0.9, -0.3)})
    np.testing.assert_allclose(seen["periphery"], plain_window(tall, (0.9, -0.3), 8, 4), atol=1e-6)
    assert seen["size"].tolist() == [90, 30] and seen in env.observation_space
    cells = tall.reshape(9, 10, 3, 10, 3).mean(axis=(1, 3)).transpose(2, 0, 1) / 255
    np.testing.assert_allclose(
        seen["overview"], np.pad(cells, [(0, 0), (0, 0), (3, 3)]), atol=0.005
    )
    twin = pickle.loads(pickle.dumps(env))
    assert_same(twin.step(np.ones(4)), env.step(np.ones(4)))
    # The training pictures have one size, yet an agent trained on them must meet the others.
    assert "size" in gym.make("EvaImageFolder-v0", **NATIVE).observation_space.spaces
    with pytest.raises(ValueError, match="differ in size, so the overview cannot be full"):
        gym.make("EvaImageFolder-v0", overview="full", **NATIVE)


def test_a_step_reads_only_its_windows():
    asked = []

    class Huge(eva_gym.WindowSource):
        labels, classes, sizes = np.arange(2), ("a", "b"), np.full((2, 2), 10**6)
        size = (10**6, 10**6)

        def view(self, index):
            return self

        def window(self, left, top, height, width):
            asked.append(height * width)
            return np.full((height, width, 1), 51, np.uint8)

    env = gym.make("EvaImages-v0", images=Huge(), fovea=8, scales=2)
    env.reset(seed=0)
    asked.clear()
    seen, *_ = env.step(np.zeros(4))
    assert asked == [64, 256] and np.allclose(seen["fovea"], 0.2)


@pytest.mark.parametrize("factor", QUICK_FACTORS)
@pytest.mark.parametrize("channels", [1, 3])
def test_the_quick_overview_is_exactly_pillows(factor, channels):
    size = 300 // factor, 5  # several strips, of which the last is short
    pixels = noise(1, size[0] * factor, size[1] * factor, channels)["images"][0][:, ::-1]
    picture = Image.fromarray(pixels.squeeze())
    for width, height in ((size[1], picture.height), size[::-1]):  # one axis at a time
        picture = picture.resize((width, height), Image.Resampling.BOX)
    expected = np.asarray(picture).reshape(*size, channels)
    assert_same(Whole(pixels).overview(*size), expected)
    assert_same(shrunk(pixels, size, box=(0, 0, *pixels.shape[1::-1])), expected)
