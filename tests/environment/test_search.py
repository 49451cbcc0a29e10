"""The search task on drawn displays."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from eva_gym import Retina
from eva_gym.envs.scene import Scene
from eva_gym.sources import displays
from eva_gym.sources.displays import CELL, GRID
from support import assert_same

ID = "EvaSearch-v0"
STOP, GO_ON = 1, -1


def centre(boxes):
    return (boxes[..., 0, :2] + boxes[..., 0, 2:4]) / 2


def revealed(**keywords):
    env = gym.make(ID, reveal_label=True, **keywords)
    return env, *env.reset(seed=0)


def cells_of(images):
    """(N, 36, 12, 12, 3)."""
    grid = images.reshape(-1, GRID, CELL, GRID, CELL, 3).swapaxes(2, 3)
    return grid.reshape(-1, GRID**2, CELL, CELL, 3)


@pytest.mark.parametrize("keywords", [{}, {"absent": 0.5}])
def test_gymnasiums_checker_passes(keywords):
    check_env(gym.make(ID, split="val", **keywords).unwrapped, skip_render_check=True)


def test_stopping_on_the_target_pays_one_less_the_glimpses_costs():
    env, _, info = revealed()
    seen, cost, ended, *_ = env.step(np.r_[centre(info["boxes"]), GO_ON])
    assert (cost, ended) == (pytest.approx(-0.02), False)
    assert seen["fovea"].sum() == pytest.approx(seen["target"].sum())
    assert env.step(np.r_[1, 1, STOP])[1:3] == (1, True)


def test_aiming_at_the_target_while_stopping_pays_nothing():
    env, _, info = revealed()
    assert env.step(np.r_[centre(info["boxes"]), STOP])[1:3] == (0, True)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("says", [0, 1])
@pytest.mark.parametrize("looks", [False, True])
def test_with_absent_trials_the_answer_must_be_true_and_a_present_target_seen(label, says, looks):
    env = revealed(absent=0.5)[0]
    index = int(np.argmax(env.unwrapped.task.source.labels == label))
    boxes = env.reset(options={"index": index})[1]["boxes"]
    env.step(np.r_[looks * np.nan_to_num(centre(boxes)), 0, 0, GO_ON])
    paid = env.step(np.r_[0, 0, np.eye(2)[says], STOP])[1]
    assert paid == (says == label and (looks or label == 1))


@pytest.mark.parametrize("items", displays.ITEMS)
@pytest.mark.parametrize("condition", displays.CONDITIONS)
def test_each_condition_has_its_items_and_candidates(condition, items):
    source, rows = displays.load("val", condition, items, absent=0.3), np.arange(200)
    cells, targets = cells_of(source[rows]), source.targets(rows) * 255
    ink, present = cells.sum(axis=(2, 3)), source.labels[rows] == 0
    alike = (ink == targets.sum(axis=(2, 3)).round()[:, None]).all(axis=2).sum(axis=1)
    same = (cells[:, :, 2:-2, 2:-2] == targets.transpose(0, 2, 3, 1).round()[:, None]).all(
        (2, 3, 4)
    )
    assert (ink.any(axis=2).sum(axis=1) == items).all()
    assert (
        alike == {"feature": present, "conjunction": items // 2, "serial": items}[condition]
    ).all()
    assert (same.sum(axis=1) == present).all()
    assert source.labels.mean() == pytest.approx(0.3, abs=0.03)


def test_the_overview_shows_colour_and_no_shape():
    overviews = gym.make_vec(ID, 500, split="val").reset(seed=0)[0]["overview"]
    assert len(np.unique(np.moveaxis(overviews, 1, 3).reshape(-1, 3), axis=0)) == 3


def test_no_glimpse_shows_parts_of_two_items_and_the_first_shows_none():
    envs = gym.make_vec(ID, 500, split="val")
    assert not envs.reset(seed=0)[0]["fovea"].any()
    source = envs.unwrapped.task.source
    inked = np.tile(source.tiles.any(axis=(0, 3)), (GRID, GRID))
    owners = inked * np.arange(1, 1 + GRID**2).reshape(GRID, GRID).repeat(CELL, 0).repeat(CELL, 1)
    side = envs.single_observation_space["fovea"].shape[-1]
    windows = np.lib.stride_tricks.sliding_window_view(owners, (side, side)).reshape(-1, side**2)
    assert max(len(set(window) - {0}) for window in windows.tolist()) == 1


@pytest.mark.parametrize(
    "eye", [{}, {"scales": 3}, {"scales": 2, "blur": 1.5, "scotoma": 2}, {"fovea": 31}]
)
@pytest.mark.parametrize("overview", [6, 10])
def test_looking_up_tiles_equals_cutting_from_the_drawn_image(eye, overview):
    envs = gym.make_vec(ID, 40, split="val", overview=overview, **eye)
    fixations = np.random.default_rng(0).uniform(-1.1, 1.1, (40, 2)).clip(-1, 1).astype("f")
    seen, _ = envs.reset(options={"index": np.arange(40), "fixation": fixations})
    plain = Scene(Retina(**{"scales": 1} | eye), envs.unwrapped.task.source[np.arange(40)])
    expected = plain.glimpse(fixations) | {"overview": plain.overview((overview,) * 2, True)}
    assert_same({key: seen[key] for key in expected}, expected, tolerance=1e-6)


def test_augmentation_moves_the_box_with_the_target():
    envs = gym.make_vec(ID, 200, augment=True, reveal_label=True)
    _, info = envs.reset(seed=0)
    assert not np.allclose(info["boxes"], envs.unwrapped.task.source.objects[info["index"]])
    aims = centre(info["boxes"]) + 1 / (GRID * CELL)  # the cue has its item half a pixel off
    seen = envs.step(np.c_[aims, np.full(200, GO_ON)])[0]
    assert_same(seen["fovea"], seen["target"], tolerance=1e-6)


@pytest.mark.parametrize("keywords", [{}, {"absent": 0.4, "contrast": 0.5, "saccade_noise": 0.1}])
def test_tensors_and_a_pickled_copy_give_the_same_episodes(keywords):
    arrays, tensors = (gym.make_vec(ID, 5, device=each, **keywords) for each in (None, "cpu"))
    assert_same(arrays.reset(seed=1), tensors.reset(seed=1), tolerance=1e-6)
    twin = pickle.loads(pickle.dumps(arrays))
    arrays.action_space.seed(0)
    for actions in (arrays.action_space.sample() for _ in range(20)):
        expected = arrays.step(actions)
        assert_same(expected, tensors.step(torch.tensor(actions)), tolerance=1e-6)
        assert_same(expected, twin.step(actions))


def test_each_move_of_the_easy_id_shows_one_cell_whole():
    env = gym.make("EvaSearchEasy-v0", glimpses=40)
    _, info = env.reset(seed=0)
    cells = cells_of(env.unwrapped.task.source[np.array([info["index"]])])[0]
    for move, cell in enumerate(cells):
        seen = env.step(np.array([move, 0]))[0]
        assert_same(seen["fovea"], cell[2:-2, 2:-2].transpose(2, 0, 1) / 255, tolerance=1e-6)


def test_the_splits_are_drawn_independently():
    train, val, test = (set(displays.load(split).digests) for split in displays.DISPLAYS)
    assert len(train & val) + len(train & test) + len(val & test) < 5  # Chance gives one or two.


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"items": 5}, "4, 8, 16"),
        ({"items": []}, "4, 8, 16"),
        ({"condition": "popout"}, "feature"),
        ({"absent": 1}, "0.5"),
        ({"absent": 50}, "share"),
        ({"flip": True}, "mirrored"),
    ],
)
def test_a_bad_keyword_is_refused_with_the_remedy(keywords, words):
    with pytest.raises(ValueError, match=words):
        gym.make(ID, split="val", **keywords)
