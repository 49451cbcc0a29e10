import gzip
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from data_sets import write_mnist
from eva_gym.sources import mnist


def test_splits_are_apart_and_canvases_hold_each_digit_whole():
    write_mnist(".")
    parts = {name: mnist.load(name, ".") for name in ("train", "val", "train+val", "test")}
    assert [len(part) for part in parts.values()] == [110, 10, 120, 20]
    np.testing.assert_equal(parts["train+val"].images[110:], parts["val"].images)
    translated, cluttered = mnist.load_translated("val", "."), mnist.load_cluttered("val", ".")
    for canvas, digit in zip(translated.images, parts["val"].images, strict=True):
        np.testing.assert_equal(canvas[canvas > 0], digit.ravel())
    assert len({canvas.astype(bool).argmax() for canvas in translated.images}) == 10
    ink = (cluttered.images > 0).sum(axis=(1, 2, 3))
    assert 28**2 < ink.min() <= ink.max() <= 28**2 + 4 * 8**2
    np.testing.assert_equal(mnist.load_cluttered("train+val", ".").images[110:], cluttered.images)


def test_compressed_files_read_alike_and_damage_is_named():
    write_mnist(".")
    expected, file = mnist.load("test", ".").images, Path("MNIST/raw/t10k-images-idx3-ubyte")
    file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(ValueError, match="t10k-images-idx3-ubyte is truncated"):
        mnist.load("test", ".")
    file.unlink()
    np.testing.assert_equal(mnist.load("test", "MNIST/raw").images, expected)


def test_the_real_files(real_mnist):
    sizes = {"train": 55_000, "val": 5_000, "test": 10_000}
    for split, size in sizes.items():
        task = gym.make("EvaMNIST-v0", split=split, data_dir=real_mnist).unwrapped.core
        assert (len(task.source), task.image_size) == (size, (28, 28))
    assert task.labels[:5].tolist() == [7, 2, 1, 0, 4]
