"""Scotoma, blur, saccade noise and contrast."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from eva_gym import Retina
from eva_gym.envs.scene import border_for
from eva_gym.envs.windows import WindowScene
from eva_gym.sources.views import Whole
from eva_gym.sources.windowed import PictureList
from support import assert_same, noise, plain_window

DATA = noise(3, 24, 32)
PLACES = [(0.13, -0.2), (-1, 1), (0.9, 0.31)]


def first_glimpses(kind="arrays", data=DATA, **options):
    if kind == "windows":
        data = {"images": PictureList(list(data["images"]), data["labels"], list("abc"))}
    device = "cpu" if kind == "tensors" else None
    envs = gym.make_vec("EvaImages-v0", 3, device=device, **data, **options)
    return envs.reset(options={"index": [0, 1, 2], "fixation": PLACES})[0]


def disc(fixation, radius, border=0):
    x, y = (np.add(fixation, 1) / 2 * (32, 24)).tolist()
    rows, columns = np.indices((24 + 2 * border, 32 + 2 * border)) + 0.5 - border
    return (np.hypot(columns - x, rows - y) < radius)[..., None]


@pytest.mark.parametrize("kind", ["arrays", "tensors", "windows"])
@pytest.mark.parametrize(("scotoma", "blur"), [(3.3, 0), (0, 1.2), (5, 2)])
def test_glimpses_equal_the_plain_reference(kind, scotoma, blur):
    seen = first_glimpses(kind, scotoma=scotoma, blur=blur)
    for slot, place in enumerate(PLACES):
        hidden, padded = (
            disc(place, scotoma, 20),
            np.pad(DATA["images"][slot], [(20,), (20,), (0,)]),
        )
        sharp = np.where(hidden, 127.5, padded)
        radius = int(np.ceil(3 * blur))
        blurred = np.where(hidden, 127.5, gaussian_filter(sharp, blur, radius=radius, axes=(0, 1)))
        at = np.multiply(place, (32 / 72, 24 / 64))
        assert_same(seen["fovea"][slot], plain_window(sharp, at, 8, 8), 1e-5)
        assert_same(seen["periphery"][slot], plain_window(blurred, at, 16, 8), 1e-5)


def test_what_a_scotoma_hides_reaches_no_scale_and_no_canvas_but_the_overview_is_whole():
    discs = np.stack([disc(place, 4) for place in PLACES])
    other = DATA | {"images": np.where(discs, 255 - DATA["images"], DATA["images"])}
    options = {"scotoma": 4, "blur": 1, "scales": 3, "canvas": 12, "overview": 6}
    seen, changed = (first_glimpses(data=data, **options) for data in (DATA, other))
    assert_same(seen.pop("overview"), first_glimpses(overview=6)["overview"])
    assert_same(seen, {key: changed[key] for key in seen})


@pytest.mark.parametrize("kind", ["arrays", "tensors", "windows"])
def test_contrast_scales_each_image_about_its_own_mean(kind):
    data = DATA | {"images": DATA["images"] // np.uint8([1, 2, 4])[:, None, None, None]}
    seen = first_glimpses(kind, data, contrast=0.25)
    for image, place, fovea in zip(data["images"], PLACES, seen["fovea"], strict=True):
        faint = image.mean() + 0.25 * (image - image.mean())
        assert_same(fovea, plain_window(faint, place, 8, 8), 0.51 / 255)


def test_saccades_miss_by_a_share_of_their_length_and_a_seed_repeats_it():
    envs = gym.make_vec("EvaImages-v0", 2000, saccade_noise=0.1, start="center", **DATA)

    def landing(seed, x):
        envs.reset(seed=seed)
        return envs.step(np.tile([x, 0, 0, 0, 0], (2000, 1)))[0]["location"] * (16, 12)

    assert_same(landing(0, 0.5), landing(0, 0.5))
    assert (landing(0, 0.5) != landing(1, 0.5)).all() and not landing(0, 0.0).any()
    assert_same(landing(0, 0.5).mean(axis=0), np.array([8.0, 0]), 0.06)
    assert_same(landing(0, 0.5).std(axis=0), np.array([0.8, 0.8]), 0.04)


@pytest.mark.parametrize("scotoma", [0, 3, 19])
def test_a_blur_wider_than_the_image_reads_little_and_gives_what_the_whole_kernel_does(scotoma):
    retina, images = Retina(4, 2, scotoma, blur=20), noise(9, 12, 10)["images"]
    fixations = np.float32([(x, y) for x in (-1, 0.3, 1) for y in (-1, -0.2, 1)])
    unlimited = WindowScene(retina, list(map(Whole, images)), 3, None).glimpse(fixations)
    assert_same(retina(images, fixations), unlimited, tolerance=1e-5)
    assert border_for(retina, 12) < border_for(retina) / 2
