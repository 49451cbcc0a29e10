import zlib

import numpy as np

from eva_gym.sources import digits
from support import assert_same


def test_the_held_out_images_never_change():
    checksums = [zlib.crc32(digits.load(split).images.tobytes()) for split in ("val", "test")]
    assert checksums == [3462446327, 323105289]


def test_no_handwritten_digit_is_in_two_splits():
    rows = [range(1797)[part] for part, _ in digits.PARTS.values()]
    assert sorted(row for part in rows for row in part) == list(range(1797))


def test_train_and_val_join_and_every_split_has_all_classes():
    train, val, both, test = map(digits.load, ("train", "val", "train+val", "test"))
    assert [len(source) for source in (train, val, test)] == [24_000, 1200, 1785]
    assert_same(both.images, np.concatenate([train.images, val.images]))
    assert all(set(source.labels) == set(range(10)) for source in (train, val, test))
