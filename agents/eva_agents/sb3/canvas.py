"""Paint the canvas inside the agent, for environments that do not provide one."""

from typing import Any

import numpy as np
from gymnasium import spaces

from eva_agents.core.spec import Spec
from eva_gym.envs.canvas import canvas_of, strokes
from eva_gym.wrappers.transform import Memory, Transform


class Canvas(Transform):
    def __init__(self, observation_space: Any, action_space: Any, spec: Spec, side: int) -> None:
        box = spaces.Box(0, 1, (spec.channels + 1, side, side))
        super().__init__(spaces.Dict({**observation_space.spaces, "canvas": box}), action_space)
        if spec.image_size is None:
            raise ValueError(
                "The agent cannot paint a canvas for images of mixed sizes. Pass canvas= to the "
                "environment instead."
            )
        self._retina, self._side = spec.retina, side
        self._extent = np.array([spec.image_size[::-1]], np.float32)

    def observe(self, observations: Any, memory: Memory) -> Any:
        location = observations["location"]
        new = strokes(observations, location, self._extent, self._retina, self._side)
        memory["strokes"] = memory.get("strokes", 0) + new
        return observations | {"canvas": canvas_of(memory["strokes"])}
