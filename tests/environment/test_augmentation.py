import gymnasium as gym
import numpy as np

from eva_gym.sources import augmentation
from support import assert_same, noise


def test_flips_and_shifts_equal_padding_and_cropping():
    images = noise(40, 9, 13)["images"]
    draws = augmentation.Augmentation(flip=True, shift=2).draw(np.random.default_rng(0), 40)
    assert [set(column) for column in draws.T] == [{0, 1}, *[{-2, -1, 0, 1, 2}] * 2]
    changed = augmentation.apply(images, draws)
    for image, result, (flip, across, down) in zip(images, changed, draws, strict=True):
        padded = np.pad(image[:, ::-1] if flip else image, [(2, 2), (2, 2), (0, 0)], "edge")
        assert_same(result, padded[2 + down :][:9, 2 + across :][:, :13])


def test_digits_are_shifted_and_never_flipped():
    envs = gym.make_vec("EvaDigits-v0", 200, split="val", augment=True)
    envs.reset(seed=0, options={"index": 0})
    image = envs.task.source[np.array([0])][0]
    shifts = {image[y : y + 44, x : x + 44].tobytes() for y in range(5) for x in range(5)}
    assert {shown[2:-2, 2:-2].tobytes() for shown in envs.task.episode.images} == shifts
