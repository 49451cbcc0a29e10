import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import eva_gym
from eva_gym.evaluation.statistics import paired_interval, share_interval
from support import CUE_SENSING, planted_cue

COLOURS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * 0.6


class Follower:
    """Goes to the corner that the colour under its eye points to, and names that colour."""

    def predict(self, observation, *_):
        colours = observation["fovea"].mean(axis=(2, 3))
        seen = np.abs(colours[:, None] - COLOURS).sum(axis=2).argmin(axis=1)
        return np.hstack([self.moves(seen), np.eye(4)[seen]]), None

    def moves(self, seen):
        return CORNERS[seen]


class Blind(Follower):
    def moves(self, seen):
        return np.zeros((len(seen), 2))


def controls(policy, images):
    return eva_gym.controls(
        policy, "EvaImages-v0", validation=images(1), **images(0), **CUE_SENSING
    )


def test_a_policy_that_looks_leads_every_control():
    found = controls(Follower(), lambda seed: planted_cue(400, seed))
    assert list(found) == ["own", "swapped", "fixed", "random", "center"]
    assert found.pop("own")["accuracy"] == 1
    for name, entry in found.items():
        low, high = entry["lead_interval"]
        assert entry["accuracy"] == pytest.approx(0.25 if name == "center" else 7 / 16, abs=0.07)
        assert (
            0.4 < low < entry["lead"] == pytest.approx(1 - entry["accuracy"])
            and high > entry["lead"]
        )


def test_a_blind_policy_leads_nothing_and_the_fixed_path_comes_from_the_validation_images():
    def images(seed):
        """The class is the colour of the top half, or in the validation images the bottom's."""
        pixels = planted_cue(400, seed)["images"]
        pixels[:, :, 12:] = pixels[:, :, :1]
        pixels[:, :, :12] = pixels[:, :, :1]
        colours = pixels[:, -1 if seed else 0, 0] // 255
        return {
            "images": pixels,
            "labels": (colours[:, None] == COLOURS).all(axis=2).argmax(axis=1),
        }

    found = controls(Blind(), images)
    low, high = found["swapped"]["lead_interval"]
    assert found["swapped"]["lead"] == 0 and low < 0 < high
    assert found["fixed"]["path"][0][1] > 0 and found["fixed"]["accuracy"] < 0.35


def test_own_images_need_validation_images():
    with pytest.raises(ValueError, match="Pass validation="):
        eva_gym.controls(Blind(), "EvaImages-v0", **planted_cue(9, 0))


def test_a_shares_interval_is_wilsons():
    expected = stats.binomtest(3, 40).proportion_ci(method="wilson")
    np.testing.assert_allclose(share_interval(np.arange(40) < 3), expected, atol=1e-6)


@pytest.mark.parametrize("shares", [(0.9, 0.03, 0.01, 0.06), (0.2, 0.4, 0.2, 0.2)])
def test_the_paired_interval_covers_the_truth_95_times_in_100(shares):
    """The shares of images that both get right, the first alone, the second alone, and neither."""
    cases = np.random.default_rng(0).choice(4, (2000, 300), p=shares)
    low, high = np.transpose([paired_interval(row < 2, row % 2 == 0) for row in cases])
    assert 0.935 < np.mean((low <= shares[1] - shares[2]) & (shares[1] - shares[2] <= high)) < 0.98


@pytest.mark.parametrize(("indices", "validated"), [(range(5), 100), (None, 150)])
def test_for_a_few_of_the_images_the_fixed_path_is_chosen_on_a_hundred(indices, validated):
    shown = set()

    class Noting(gym.vector.VectorWrapper):
        def reset(self, *, seed=None, options=None):
            shown.update(options["index"].tolist())
            return self.env.reset(seed=seed, options=options)

    validation = Noting(gym.make_vec("EvaImages-v0", 50, **planted_cue(150, 1), **CUE_SENSING))
    keywords = planted_cue(30, 0) | CUE_SENSING
    eva_gym.controls(Follower(), "EvaImages-v0", indices=indices, validation=validation, **keywords)
    assert len(shown) == validated
