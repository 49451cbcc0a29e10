"""Gymnasium's render modes: frames as arrays, or in a window."""

from typing import Any

import gymnasium as gym
import numpy as np

from eva_gym.basics.arrays import to_numpy
from eva_gym.basics.checks import one_of
from eva_gym.envs.drawing import draw_frame, with_target
from eva_gym.envs.episode import Episode
from eva_gym.envs.retina import Retina

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 3}
SHOWN_IN_WINDOW = 3  # of a vector environment's slots


class Display:
    def __init__(self, mode: str | None) -> None:
        one_of("render_mode", mode, [None, *METADATA["render_modes"]])
        self._mode = mode
        self._opened = False

    def render(self, episode: Episode, retina: Retina) -> tuple[np.ndarray, ...] | None:
        """Return a frame for each image, or show them in a window and return None."""
        if self._mode is None:
            gym.logger.warn("render() needs an environment made with render_mode='rgb_array'.")
            return None
        shown = slice(SHOWN_IN_WINDOW if self._mode == "human" else None)
        paths = np.stack([to_numpy(fixations[shown]) for fixations in episode.path], axis=1)
        pairs = zip(episode.scene.images(shown), paths, strict=True)
        frames = tuple(draw_frame(image, path, retina) for image, path in pairs)
        if (targets := episode.cues.get("target")) is not None:
            frames = tuple(map(with_target, frames, to_numpy(targets)))
        if self._mode == "rgb_array":
            return frames
        self._show(np.concatenate([each for each in frames if each.shape == frames[0].shape]))
        return None

    def close(self) -> None:
        if self._opened:
            import pygame

            pygame.display.quit()
            self._opened = False

    def _show(self, frame: np.ndarray) -> None:
        import pygame

        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        window = pygame.display.get_surface()
        if window is None or window.get_size() != picture.get_size():
            window = pygame.display.set_mode(picture.get_size())
            pygame.display.set_caption("eva-gym")
        self._opened = True
        window.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        pygame.time.wait(1000 // METADATA["render_fps"])
