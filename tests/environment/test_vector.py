import json

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from support import assert_same, noise


def numbered(slots, count=10, **keywords):
    """Each image's label is its index."""
    data = noise(count, classes=count)
    return gym.make_vec("EvaImages-v0", slots, reveal_label=True, **data, **keywords)


def draw(envs, batches, seed=None):
    infos = [envs.reset(seed=None if batch else seed)[1] for batch in range(batches)]
    return np.concatenate([info["label"] for info in infos]).tolist()


def test_a_pass_shows_each_image_once_and_the_last_batch_fills_up_from_the_next():
    order = draw(numbered(4), 5, seed=0)
    assert sorted(order[:10]) == sorted(order[10:]) == list(range(10))
    assert order[:10] != order[10:]
    assert draw(numbered(20), 1, seed=0) == order


def test_a_seed_starts_a_new_pass_and_picking_images_does_not_advance_it():
    envs = numbered(4)
    order = draw(envs, 2, seed=0)
    assert draw(envs, 1, seed=0) == order[:4]
    assert envs.reset(options={"index": [7, 7, 0, 1]})[1]["label"].tolist() == [7, 7, 0, 1]
    assert draw(envs, 1) == order[4:]


def test_a_saved_position_gives_the_batches_that_came_next():
    envs, restored = numbered(4, augment=True), numbered(4, augment=True)
    draw(envs, 3, seed=0)
    restored.load_state_dict(json.loads(json.dumps(envs.state_dict())))
    assert_same([restored.reset() for _ in range(4)], [envs.reset() for _ in range(4)])


def test_shards_are_disjoint_parts_of_the_whole_batch():
    whole = numbered(6, 13, augment=True)
    shards = [numbered(2, 13, augment=True, shard=(rank, 3)) for rank in range(3)]
    for seed in (0, None, None, None):
        seen, info = whole.reset(seed=seed)
        for rank, shard in enumerate(shards):
            part, part_info = shard.reset(seed=seed)
            assert_same(part["fovea"], seen["fovea"][rank::3])
            assert_same(part_info["label"], info["label"][rank::3])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_tensor_path_equals_the_numpy_one(mode):
    keywords = {"glimpses": 3, "scales": 3, "augment": True, "autoreset_mode": mode}
    arrays, tensors = numbered(4, **keywords), numbered(4, device="cpu", **keywords)
    assert_same(tensors.reset(seed=0), arrays.reset(seed=0))
    for _ in range(9):
        actions = arrays.action_space.sample() * 1.5
        result = tensors.step(torch.tensor(actions, requires_grad=True))
        assert all(isinstance(x, torch.Tensor) for x in [*result[0].values(), *result[1:4]])
        assert_same(result, arrays.step(actions))


def test_no_step_but_the_last_reads_from_the_device():
    # Meta tensors have no values, so any copy to the host raises.
    envs = numbered(4, device="meta", glimpses=3, augment=True, overview=4)
    envs.reset(seed=0)
    actions = torch.zeros(4, 12, device="meta")
    for _ in range(2):
        seen, rewards, *_ = envs.step(actions)
    assert {x.device.type for x in [*seen.values(), rewards]} == {"meta"}
    with pytest.raises(RuntimeError, match="meta"):
        envs.step(actions)


def test_without_autoreset_a_step_after_the_end_is_refused():
    envs = numbered(2, glimpses=1, autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, 12)))
    envs.reset()
    assert envs.step(np.zeros((2, 12)))[2].all()
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, 12)))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_reset_options_hold_for_one_episode_and_a_held_one_idles(mode):
    envs = gym.make_vec("EvaImages-v0", 2, glimpses=3, autoreset_mode=mode, **noise())
    options = {"index": [0, 1], "glimpses": 2, "reveal_label": True, "hold": True}
    seen, info = envs.reset(options=options)
    assert_same((seen["time"], info["label"]), ([[0.5], [0.5]], [0, 1]))
    steps = [envs.step(np.zeros((2, 5))) for _ in range(4)]
    assert_same([step[1] for step in steps], [[0, 0], [1, 0], [0, 0], [0, 0]])
    assert [step[2].all() for step in steps] == [False, True, False, False]
    assert_same(steps[3][0], steps[0][0])
    seen, info = envs.reset()
    assert (seen["time"][0, 0], set(info)) == (pytest.approx(1 / 3), {"index", "_index"})


@pytest.mark.parametrize("split", ["val", "test"])
def test_held_out_labels_cannot_be_asked_for_nor_peeked_at(split):
    envs = gym.make_vec("EvaMNIST-v0", 2, split=split)
    with pytest.raises(ValueError, match="refused on the val and test"):
        envs.reset(options={"reveal_label": True})
    envs.reset()
    with pytest.raises(ValueError, match="only in training"):
        envs.peek(np.zeros((2, 1, 2)))


@pytest.mark.parametrize("device", [None, "cpu"])
def test_peek_shows_what_steps_would_and_changes_nothing(device):
    envs = numbered(4, glimpses=4, overview=5, augment=True, device=device)
    envs.reset(seed=0)
    places = np.random.default_rng(0).uniform(-1.3, 1.3, (4, 3, 2))
    peeked = envs.peek(places)
    for number in range(3):
        seen, *_ = envs.step(np.c_[places[:, number], np.zeros((4, 10))].astype(np.float32))
        assert_same(seen, {key: value[:, number] for key, value in peeked.items()})
    for wrong, message in ((places[:, 0], r"\(4, K, 2\)"), (places * np.nan, "NaN")):
        with pytest.raises(ValueError, match=message):
            envs.peek(wrong)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_gymnasiums_episode_statistics_count_the_rewards(device):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(numbered(2, glimpses=2, device=device))
    envs.reset(options={"index": [0, 1]})
    infos = [envs.step(np.zeros((2, 12)))[4] for _ in range(5)]
    assert_same((infos[1]["episode"]["r"], infos[1]["episode"]["l"]), ([1, 0], [2, 2]))
    assert ["episode" in info for info in infos] == [False, True, False, False, True]
