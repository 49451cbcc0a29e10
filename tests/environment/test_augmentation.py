import gymnasium as gym
import numpy as np
import pytest

from eva_gym.sources import augmentation
from eva_gym.sources.source import ArraySource
from eva_gym.sources.windowed import PictureList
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
    assert {shown[2:-2, 2:-2].tobytes() for shown in envs.core.episode.images} == shifts


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("options", "mirrored"),
    [({"augment": True}, False), ({"flip": True}, True), ({"augment": True, "flip": True}, True)],
    ids=str,
)
def test_a_users_images_are_mirrored_only_when_asked(windows, options, mirrored):
    images = np.zeros((2, 16, 16, 1), np.uint8)
    images[:, :, :8] = 255
    source = (PictureList if windows else ArraySource)(images, np.arange(2), ["a", "b"])
    envs = gym.make_vec("EvaImages-v0", 32, images=source, **options)
    envs.reset(seed=0)
    lefts = {int(image[8, 2, 0]) for image in envs.core.episode.images}
    assert lefts == ({0, 255} if mirrored else {255})


def test_a_data_set_keeps_its_own_rule_unless_told():
    def flips(env_id, **options):
        batches = gym.make_vec(env_id, 1, split="val", augment=True, **options).core.batches
        return batches.draw_changes(np.random.default_rng(0), 50)[:, 0].any()

    assert flips("EvaCIFAR10-v0") and not flips("EvaCIFAR10-v0", flip=False)
    assert not flips("EvaMNIST-v0")
    with pytest.raises(ValueError, match="augmentation of their own"):
        gym.make("EvaMegapixelMNIST-v0", split="val", flip=True)
