import pickle
from collections import Counter

import numpy as np

from eva_gym.sources import megapixel, mnist


def test_a_scene_has_three_digits_of_its_class_two_others_and_lines():
    source, digits = megapixel.load("val"), mnist.load("val")
    known = {
        image.tobytes(): label for image, label in zip(digits.images, digits.labels, strict=True)
    }
    for index in range(0, 500, 50):
        image, boxes = source[np.array([index])][0], source.objects[index]
        found = []
        for left, top, right, bottom in np.rint((boxes[:, :4] + 1) * 750).astype(int):
            found.append(known[image[top:bottom, left:right].tobytes()])
            image[top:bottom, left:right] = 0
        assert found == boxes[:, 4].tolist() and Counter(found)[source.labels[index]] == 3
        assert image[image > 0].min() >= 0.8 * 255 and 55 * 50 < np.count_nonzero(image) < 75 * 50


def test_the_splits_are_fixed_and_small():
    train, val, both = map(megapixel.load, ("train", "val", "train+val"))
    assert (len(train), len(val), len(megapixel.load("test"))) == (5000, 500, 1000)
    np.testing.assert_equal(
        both[np.array([7, 5007])], [train[np.array([7])][0], val[np.array([7])][0]]
    )
    assert len(pickle.dumps(train)) < 5e6
