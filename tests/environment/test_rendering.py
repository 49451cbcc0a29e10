import gymnasium as gym
import numpy as np
import pygame
import pytest

from eva_gym.envs import drawing
from support import ENV_IDS, assert_same, keywords_for, noise


def panels(frame):
    width = (frame.shape[1] - drawing.GAP) // 2
    return frame[:, :width], frame[:, -width:]


@pytest.mark.parametrize("fixation", [(0, 0), (0.13, -0.17), (-0.2, 0.11)])
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_drawn_boxes_hold_exactly_the_crops(env_id, fixation):
    keywords = noise(height=24, width=40) if env_id == "EvaImages-v0" else keywords_for(env_id)
    env = gym.make(env_id, render_mode="rgb_array", **keywords | {"fovea": 8, "scales": 2})
    seen, _ = env.reset(options={"index": 1, "fixation": fixation})
    image, picture = env.unwrapped.core.episode.images[0], panels(env.render())[0]
    zoom = len(picture) // len(image)
    for key, colour, cell in (("fovea", drawing.FOVEA, 1), ("periphery", drawing.PERIPHERY, 2)):
        outline = np.argwhere((picture == colour).all(axis=2))
        (top, left), (bottom, right) = outline.min(0) // zoom, (outline.max(0) + 1) // zoom
        boxed = image[top:bottom, left:right].reshape(8, cell, 8, cell, -1).mean(axis=(1, 3))
        np.testing.assert_allclose(seen[key], boxed.transpose(2, 0, 1) / 255, atol=1e-6)


def test_the_second_panel_shows_only_what_was_seen_at_its_resolution():
    data = noise(height=32, width=32)
    env = gym.make("EvaImages-v0", render_mode="rgb_array", **data)
    env.reset(options={"index": 0, "fixation": (-0.5, -0.5)})
    env.step([0.5, 0.5, 0, 0, 0])
    scanpath, seen = panels(env.render())
    seen, image = seen[::8, ::8], data["images"][0]
    assert_same(seen[4:12, 4:12], image[4:12, 4:12])
    assert_same(seen[20:28, 20:28], image[20:28, 20:28])
    np.testing.assert_allclose(seen[1, 1], image[:2, :2].mean(axis=(0, 1)), atol=0.51)
    assert (seen[:16, 16:] == drawing.UNSEEN).all()
    assert tuple(scanpath[100, 100]) == drawing.PATH


def test_human_mode_shows_the_frame_in_a_window():
    window, array = (
        gym.make("EvaImages-v0", render_mode=m, **noise()) for m in ("human", "rgb_array")
    )
    window.reset(seed=0)
    array.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert_same(shown, array.render())
    window.close()
    assert pygame.display.get_surface() is None


@pytest.mark.parametrize("vector", [False, True])
def test_record_video_writes_a_frame_for_each_glimpse(tmp_path, vector):
    from imageio_ffmpeg import count_frames_and_secs

    keywords = {"render_mode": "rgb_array", "glimpses": 3, **noise()}
    if vector:
        env = gym.wrappers.vector.RecordVideo(gym.make_vec("EvaImages-v0", 2, **keywords), "videos")
    else:
        env = gym.wrappers.RecordVideo(gym.make("EvaImages-v0", **keywords), "videos")
    env.reset(seed=0)
    for _ in range(2):
        env.step(env.action_space.sample())
    env.close()
    (video,) = tmp_path.glob("videos/*.mp4")
    assert count_frames_and_secs(video)[0] == 3
