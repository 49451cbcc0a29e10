import doctest

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eva_gym import Retina
from eva_gym.envs import retina
from support import assert_same, noise, plain_window

coordinates = st.sampled_from([-1.0, 0.0, 1.0]) | st.integers(-96, 96).map(lambda n: n / 64)


@given(
    size=st.tuples(st.integers(7, 19), st.integers(7, 19)),
    channels=st.sampled_from([1, 3, 4]),
    fovea=st.integers(1, 7),
    scales=st.integers(1, 3),
    fixation=st.tuples(coordinates, coordinates),
)
def test_glimpses_equal_the_plain_reference(size, channels, fovea, scales, fixation):
    images, eye = noise(2, *size, channels)["images"], Retina(fovea, scales)
    glimpse = eye(images, [(0, 0), fixation])
    expected = [plain_window(images[1], fixation, side, fovea) for side in eye.sides]
    stacked = np.concatenate(list(glimpse.values()), axis=1)
    np.testing.assert_allclose(stacked[1], np.concatenate(expected), atol=1e-6)
    assert stacked.dtype == np.float32
    assert ("periphery" in glimpse) == (scales > 1)
    assert_same(eye(torch.from_numpy(images), [(0, 0), fixation]), glimpse)


@pytest.mark.parametrize("width", [28, 32, 60, 224, 999])
def test_a_fixation_on_a_pixels_centre_sees_that_pixel(width):
    row = (np.arange(width) % 251).astype(np.uint8)
    images = np.broadcast_to(row[None, None, :, None], (width, 2, width, 1))
    fixations = np.c_[(np.arange(width) + 0.5) / width * 2 - 1, np.zeros(width)]
    for fovea in (1, 2):  # an even window starts at the pixel
        seen = Retina(fovea, 1)(images, fixations)["fovea"][:, 0, 0, 0]
        assert_same(np.rint(seen * 255), row)


def test_the_overview_averages_areas_that_split_pixels():
    data = noise(2, 10, 14)
    seen, _ = gym.make("EvaImages-v0", **data, overview=4).reset(options={"index": 1})
    enlarged = data["images"][1].repeat(4, axis=0).repeat(4, axis=1) / 255
    expected = enlarged.reshape(4, 10, 4, 14, 3).mean(axis=(1, 3)).transpose(2, 0, 1)
    np.testing.assert_allclose(seen["overview"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("images", "fixations", "message"),
    [
        (np.zeros((1, 9, 9, 1)), [[0, 0]], "uint8"),
        (np.zeros((1, 9, 9, 1), np.uint8), [[0, np.nan]], "finite"),
        (np.zeros((2, 9, 9, 1), np.uint8), [[0, 0]], r"shape \(2, 2\)"),
    ],
)
def test_bad_input_is_refused(images, fixations, message):
    with pytest.raises(ValueError, match=message):
        Retina()(images, fixations)


def test_the_docstring_example_holds():
    assert tuple(doctest.testmod(retina)) == (0, 4)
