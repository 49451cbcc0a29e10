"""A task whose answer is a place, as a user would write one, and images for it."""

import numpy as np

import eva_gym
from eva_gym.sources.source import ArraySource


class FindTheBox(eva_gym.Task):
    def is_right(self, turn):
        low, high = turn.boxes[:, 0, :2], turn.boxes[:, 0, 2:4]
        return ((low <= turn.location) & (turn.location <= high)).all(1)


def bright_quarters(count=64, seed=0):
    """One quarter of each image is white, and has a box."""
    quarters = np.random.default_rng(seed).integers(4, size=count)
    images = (255 * (quarters[:, None] == np.arange(4))).astype(np.uint8).reshape(-1, 2, 2)
    source = ArraySource(images.repeat(8, 1).repeat(8, 2), np.zeros(count, int))
    corners = np.stack([quarters % 2, quarters // 2], axis=1) * 1.1 - 1
    source.objects = [np.float32([[*low, *low + 0.9, 0]]) for low in corners]
    return source


SENSING = {"glimpses": 3, "fovea": 8, "scales": 1, "start": "center"}
