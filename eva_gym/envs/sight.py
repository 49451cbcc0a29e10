"""What each slot of an episode sees: its glimpse, its canvas, and the entries that never change."""

import copy

import numpy as np

from eva_gym.basics.arrays import Array, from_host, namespace
from eva_gym.envs.canvas import canvas_of, strokes
from eva_gym.envs.config import Sensing
from eva_gym.envs.scene import Scene


class Sight:
    def __init__(
        self,
        scene: Scene,
        start: Array,
        sensing: Sensing,
        mixed_sizes: bool,
        cues: dict[str, Array],
    ) -> None:
        self._scene, self._sensing = scene, sensing
        self._constant = dict(cues)
        if shape := sensing.overview_shape:
            stretch = isinstance(sensing.overview, int) and not mixed_sizes
            self._constant["overview"] = scene.overview(shape, stretch)
        if mixed_sizes:
            self._constant["size"] = scene.extent[:, [1, 0]]
        self._glimpse: dict[str, Array] = {}  # empty once it has been handed out
        self._strokes: Array = 0
        self.look(start, None)

    def look(self, fixations: Array, moving: Array | None) -> None:
        """Look at the fixations (N, 2) of the slots that are `moving`, or of all slots."""
        scene, side = self._scene, self._sensing.canvas
        if not isinstance(moving, np.ndarray):  # Indexing by a mask tensor would stall the device.
            self._glimpse = glimpse = scene.glimpse(fixations)
            if side:
                new = strokes(glimpse, fixations, scene.extent, scene.retina, side)
                new = new if moving is None else new * moving[:, None, None, None]
                self._strokes = self._strokes + new
            return
        slots = np.flatnonzero(moving)
        rows = from_host(slots, fixations)
        glimpse = scene.glimpse(fixations[rows], slots)
        self._glimpse = self._glimpse or scene.glimpse(fixations)
        for key, patches in glimpse.items():
            self._glimpse[key][rows] = patches
        if side:
            extent = scene.extent[rows]
            self._strokes[rows] += strokes(glimpse, fixations[rows], extent, scene.retina, side)

    def observe(self, location: Array, taken: Array, keep: bool) -> dict[str, Array]:
        """Return the observation in new arrays. `keep` caches the glimpse for another call."""
        xp, sensing = namespace(location), self._sensing
        glimpse = self._glimpse or self._scene.glimpse(location)
        self._glimpse = glimpse if keep else {}
        seen = {key: xp.asarray(x, copy=True) for key, x in glimpse.items()} if keep else glimpse
        seen["location"] = xp.asarray(location, copy=True)
        counts = namespace(taken).asarray(taken[:, None], dtype=namespace(taken).float32)
        seen["time"] = from_host(counts / sensing.glimpses, location)
        for key, value in self._constant.items():
            seen[key] = xp.asarray(value, copy=True)
        if sensing.canvas:
            seen["canvas"] = canvas_of(self._strokes)
        return dict(sorted(seen.items()))

    def fork(self) -> "Sight":
        """Return a copy that can look elsewhere, with all slots, without changing this one."""
        return copy.copy(self)

    def replace(self, rows: Array, other: "Sight") -> None:
        for own, new in ((self._constant, other._constant), (self._glimpse, other._glimpse)):
            for key in own:
                own[key][rows] = new[key]
        if self._sensing.canvas:
            self._strokes[rows] = other._strokes
