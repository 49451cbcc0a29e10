import gymnasium as gym
import numpy as np
import pytest
import torch

from support import assert_same, noise

IMAGES, LABELS = noise().values()


class OwnSource:
    labels, classes = LABELS, ("a", "b", "c")

    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, indices):
        return IMAGES[indices]


def first_batch(**keywords):
    return gym.make_vec("EvaImages-v0", 5, reveal_label=True, **keywords).reset(seed=0)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_every_kind_of_source_gives_the_same_episodes(device):
    np.save("images.npy", IMAGES)
    expected = first_batch(images=IMAGES, labels=LABELS)
    for keywords in (
        {"images": OwnSource()},
        {"images": np.load("images.npy", mmap_mode="r"), "labels": LABELS.tolist()},
        {"images": list(IMAGES), "labels": LABELS.astype(np.uint8), "classes": np.array([*"abc"])},
        {"images": torch.tensor(IMAGES), "labels": torch.tensor(LABELS)},
        {"images": IMAGES[..., ::-1].copy()[..., ::-1], "labels": LABELS},
    ):
        assert_same(first_batch(device=device, **keywords), expected)


def test_grey_images_need_no_channel_axis():
    flat, shaped = (first_batch(images=x, labels=LABELS) for x in (IMAGES[..., 0], IMAGES[..., :1]))
    assert_same(flat, shaped)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"images": IMAGES / 255}, "uint8.*not float64"),
        ({"images": IMAGES.transpose(0, 3, 1, 2)}, "channels first"),
        ({"images": IMAGES.reshape(12, -1)}, r"\(N, H, W, C\)"),
        ({"images": [IMAGES[0], IMAGES[1, :9]]}, "differ in size"),
        ({"images": None}, "pass images="),
        ({"images": OwnSource()}, "own labels"),
        ({"labels": LABELS[:-1]}, r"12 images.*\(11,\)"),
        ({"labels": np.eye(3)[LABELS]}, "one-hot"),
        ({"labels": LABELS + 0.5}, "whole numbers"),
        ({"labels": ["cat"] * 12}, "np.unique"),
        ({"labels": LABELS - 1}, "from -1"),
        ({"labels": LABELS * 10**9}, "must lie in"),
        ({"classes": ["a", "b"]}, "0 to 1"),
        ({"classes": "abc"}, "list of names"),
    ],
)
def test_bad_arrays_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make("EvaImages-v0", **noise() | keywords)


def test_a_source_that_returns_floats_is_refused():
    class Floats(OwnSource):
        def __getitem__(self, indices):
            return IMAGES[indices] / 255

    with pytest.raises(ValueError, match="must return uint8"):
        first_batch(images=Floats())
