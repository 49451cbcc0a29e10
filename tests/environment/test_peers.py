"""Against the installed ap-gym and TorchRL."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import softmax

pytestmark = pytest.mark.filterwarnings("ignore")  # theirs


@pytest.mark.parametrize("env_id", ["EvaApCIFAR10-v0", "EvaApMNIST-v0"])
def test_the_same_images_and_moves_give_ap_gyms_glimpses_and_rewards(env_id):
    peer = pytest.importorskip("ap_gym.envs.image")
    ours = gym.make_vec(env_id, 6, split="val")
    task, rng = ours.unwrapped.core, np.random.default_rng(0)

    class Images(peer.ImageClassificationDataset):
        _get_length, _get_num_classes = (lambda _: 10), (lambda _: 10)

        def _get_num_channels(self):
            return task.channels

        def _get_data_point(self, index):
            return task.image(index), task.labels[index]

    name = env_id.removeprefix("EvaAp")
    theirs = gym.make_vec(
        name, 6, image_perception_config=peer.ImagePerceptionConfig(Images(), prefetch=False)
    )
    expected, info = theirs.reset(seed=0)
    reach = task.retina.reach(task.image_size)
    seen, _ = ours.reset(
        options={"index": info["index"], "fixation": expected["glimpse_pos"] * reach}
    )
    for _ in range(16):
        np.testing.assert_allclose(seen["fovea"], np.moveaxis(expected["glimpse"], 3, 1), atol=1e-4)
        np.testing.assert_allclose(seen["location"], expected["glimpse_pos"] * reach, atol=1e-5)
        moves = (rng.normal(size=(6, 2)) + np.linspace(-1, 1, 6)[:, None]).astype(np.float32)
        logits = rng.normal(size=(6, 10)).astype(np.float32)
        expected, paid, ended, *_ = theirs.step({"action": moves, "prediction": logits})
        seen, rewards, terminated, *_ = ours.step(np.c_[moves, softmax(logits, axis=1)])
        np.testing.assert_allclose(rewards, paid, atol=1e-5)
        assert (terminated == ended).all()
    assert ended.all() and (abs(expected["glimpse_pos"]) == 1).any()


@pytest.mark.parametrize("env_id", ["EvaDigits-v0", "EvaDigitsEasy-v0"])
def test_torchrls_gym_env_plays_an_episode(env_id):
    env = pytest.importorskip("torchrl.envs").GymEnv(env_id, split="val", glimpses=3)
    assert env.rollout(10)["next", "terminated"].flatten().tolist() == [False, False, True]
