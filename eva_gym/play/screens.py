"""Build the data that is sent to the browser. During a trial, that is only the observations.

Points are (x, y) from -1 to 1. Boxes are (left, top, width, height) in the picture's pixels.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from eva_gym.envs.scene import margins, window_corners
from eva_gym.play.encoding import observed_url, preview_url
from eva_gym.play.experiment import Experiment, Outcome
from eva_gym.play.participant import Participant
from eva_gym.play.trial import Trial

Screen = dict[str, Any]
Observation = dict[str, np.ndarray]  # a batch of one
DIM, BRIGHTENED = 0.25, 0.6  # Overviews whose peak is below DIM are scaled up to BRIGHTENED.
OVERVIEWS_KEPT = 128


class Screens:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._core = experiment, experiment.core
        self._cues = list(self._core.task.cues(np.zeros(1, int)))
        self._gain = self._overview_gain()
        self._overview = lru_cache(OVERVIEWS_KEPT)(self._encoded_overview)
        revealed = experiment.starts if experiment.feedback else ()
        self._previews = {index: preview_url(self._core.image(index)) for index in revealed}

    def rules(self) -> Screen:
        """Return the rules, which are the same for every participant and picture."""
        experiment, config, moves = (
            self._experiment,
            self._core.config,
            self._experiment.actions.moves,
        )
        return {
            "instructions": self._instructions(),
            "classes": experiment.classes,
            "trials": len(experiment.scored),
            "practice": len(experiment.practice),
            "glimpses": config.glimpses,
            "stop": config.stop,
            "trail": experiment.trail,
            "scotoma": config.scotoma,
            "reach": moves.step and {"step": moves.step, "disc": moves.disc},
            "gain": self._gain,
        }

    def current(self, participant: Participant) -> Screen:
        """Return the whole of a participant's screen, as after a reload."""
        screen = self._progress(participant)
        if participant.is_looking:
            return screen | {"looking": self._looking(participant)}
        if participant.trials and self._experiment.feedback:
            screen["feedback"] = self._feedback(participant.trials[-1])
        return screen | ({"summary": self._summary(participant)} if participant.is_done else {})

    def after_look(self, participant: Participant) -> Screen:
        """Return only the new glimpse, so that it arrives quickly."""
        if not participant.is_looking:
            return self.current(participant)
        glimpse = self._glimpse(participant.episode.observe(), participant.trials[-1].picture)
        return self._progress(participant) | {"glimpse": glimpse}

    def _progress(self, participant: Participant) -> Screen:
        name, begun = participant.identity.name, len(participant.trials)
        return {"name": name, "step": participant.step, "trial": begun}

    def _instructions(self) -> str:
        config, classes = self._core.config, self._experiment.classes
        when = "as soon as you know" if config.stop else "when your glimpses are used up"
        if self._core.properties.search:
            task = "Find the target, and answer while your eye is on it"
            task += ", or say that it is absent" if classes else ""
            task += "." if config.stop else f", {when}."
        elif classes:
            task = f"Say what the picture shows {when}."
        else:
            task = f"Put your eye on the right place, and answer {when}."
        if config.glimpses == 1:
            return f"You get one glimpse of a hidden picture. {task}"
        where = (
            "at that place" if config.moves == "absolute" else "that way, as far as the blue line"
        )
        if self._experiment.actions.is_discrete:
            where = "at the nearest blue dot"
        return f"Click or tap the hidden picture to look {where}. {task}"

    def _looking(self, participant: Participant) -> Screen:
        picture = participant.trials[-1].picture
        seen = [participant.episode.observe()]
        if self._experiment.trail and len(participant.trials[-1].path) > 1:
            seen = participant.replay()[1]
        height, width = self._core.sizes[picture].tolist()
        return {
            "size": [width, height],
            "overview": self._overview(picture),
            "cues": [_cue(name, seen[0][name][0]) for name in self._cues],
            "glimpses": [self._glimpse(observation, picture) for observation in seen],
        }

    def _glimpse(self, observation: Observation, picture: int) -> Screen:
        core, location = self._core, observation["location"]
        extent = core.sizes[picture, ::-1].astype(np.float32)
        planes = [observation[key][0] for key in ("fovea", "periphery") if key in observation]
        scales = np.split(np.concatenate(planes), core.retina.scales)
        patches = []
        for pixels, side in zip(scales, core.retina.sides, strict=True):
            corner = window_corners(location, extent, side)
            if core.retina.bilinear:  # A bilinear window can start between pixels.
                corner = (location + 1) / 2 * extent - side / 2
            patches.append({"url": observed_url(pixels), "box": [*corner[0].tolist(), side, side]})
        return {
            "at": location[0].tolist(),
            "left": core.config.glimpses - round(observation["time"].item() * core.config.glimpses),
            "patches": patches,
            "places": self._experiment.actions.places(location).tolist(),
        }

    def _encoded_overview(self, picture: int) -> Screen | None:
        observation = self._experiment.begin(picture).observe()
        if "overview" not in observation:
            return None
        planes = self._gain * observation["overview"][0]
        (rows, columns), (height, width) = planes.shape[1:], self._core.sizes[picture].tolist()
        is_stretched = isinstance(self._core.config.overview, int) and "size" not in observation
        top, left = (0, 0) if is_stretched else margins((height, width), (rows, columns))
        inner = planes[:, top : rows - top, left : columns - left]
        return {"url": observed_url(inner), "box": [0, 0, width, height]}

    def _overview_gain(self) -> float:
        """Return one brightness factor for all pictures, so that it reveals nothing about any."""
        if self._core.config.overview is None:
            return 1
        episodes = map(self._experiment.begin, self._experiment.starts)
        peak = max(float(episode.observe()["overview"].max()) for episode in episodes)
        return round(BRIGHTENED / peak) if 0 < peak < DIM else 1

    def _feedback(self, trial: Trial) -> Screen:
        experiment, index = self._experiment, trial.picture
        height, width = self._core.sizes[index].tolist()
        boxes = self._core.batches.boxes(np.array([index]))
        corners = np.empty((0, 4)) if boxes is None else boxes[0, :, :4]
        return {
            "size": [width, height],
            "url": self._previews[index],
            "label": int(self._core.labels[index]) if experiment.classes else None,
            "objects": corners[np.isfinite(corners).all(axis=1)].tolist(),
            "players": [
                {"name": name, "path": each.path, "answer": each.answer, "right": each.right}
                for name, (each,) in self._players([trial])
            ],
        }

    def _summary(self, participant: Participant) -> list[Screen]:
        return [
            {
                "name": name,
                "right": sum(bool(each.right) for each in played),
                "glimpses": float(np.mean([len(each.path) for each in played])),
            }
            for name, played in self._players(participant.scored)
        ]

    def _players(self, trials: list[Trial]) -> list[tuple[str, Sequence[Trial | Outcome]]]:
        """Return the person's trials, and the agent's on the same pictures."""
        name, outcomes = self._experiment.agent_name, self._experiment.agent_outcomes
        if name is None:
            return [("You", trials)]
        return [("You", trials), (name, [outcomes[trial.picture] for trial in trials])]


def _cue(name: str, value: np.ndarray) -> Screen:
    if value.ndim in (2, 3):
        return {"name": name, "url": observed_url(value.reshape(-1, *value.shape[-2:]))}
    return {"name": name, "text": " ".join(f"{x:.3g}" for x in value.ravel().tolist())}
