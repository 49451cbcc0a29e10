"""One person's progress through an experiment. Each step is stored before it takes effect."""

import asyncio
from dataclasses import replace

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.envs.episode import Episode
from eva_gym.play.experiment import Experiment
from eva_gym.play.store import Identity, Store
from eva_gym.play.trial import Trial


class Participant:
    """A participant. A glimpse's `duration` and the trial's `time` so far are in milliseconds."""

    def __init__(self, identity: Identity, experiment: Experiment, store: Store) -> None:
        self.identity, self._experiment, self._store = identity, experiment, store
        self.trials = store.trials_of(identity)
        self.lock = asyncio.Lock()  # held while one of their messages is handled
        self._episode: Episode | None = None

    @property
    def step(self) -> int:
        """The number of steps so far, which is used to detect stale or repeated requests."""
        return sum(1 + len(trial.durations) for trial in self.trials)

    @property
    def is_looking(self) -> bool:
        return bool(self.trials) and not self.trials[-1].is_over

    @property
    def is_done(self) -> bool:
        return not self.is_looking and len(self.trials) == len(self.identity.order)

    @property
    def scored(self) -> list[Trial]:
        """The finished trials, without the practice."""
        return [trial for trial in self.trials[len(self._experiment.practice) :] if trial.is_over]

    @property
    def episode(self) -> Episode:
        """The episode of the current trial."""
        self._episode = self._episode or self.replay()[0]
        return self._episode

    def replay(self) -> tuple[Episode, list[dict[str, np.ndarray]]]:
        """Play the trial under way again, and return its episode and all its observations."""
        trial = self.trials[-1]
        episode = self._experiment.begin(trial.picture, self.identity.number)
        observations = [episode.observe()]
        for target in trial.targets:
            episode.step(self._action_to_look(episode, target))
            observations.append(episode.observe())
        return episode, observations

    async def begin_trial(self) -> None:
        if self.is_looking:
            raise ValueError("This trial is not over. Give an answer first.")
        if self.is_done:
            raise ValueError("There are no more trials.")
        picture = self.identity.order[len(self.trials)]
        episode = self._experiment.begin(picture, self.identity.number)
        await self._commit([*self.trials, Trial(picture, _path_of(episode))], episode)

    async def look(self, target: list[float], duration: float | None, time: float | None) -> None:
        trial = self._trial_under_way()
        if len(trial.path) == self._experiment.glimpses:
            raise ValueError("There are no glimpses left. Give an answer.")
        action = self._action_to_look(self.episode, target)
        await self._take(action, replace(trial, targets=[*trial.targets, target]), duration, time)

    async def answer(self, named: int | None, duration: float | None, time: float | None) -> None:
        trial, experiment = self._trial_under_way(), self._experiment
        if experiment.classes:
            whole_number("answer", named, least=0, most=len(experiment.classes) - 1)
        elif named is not None:
            raise ValueError("This task has no classes, so the answer must be null.")
        if len(trial.path) < experiment.glimpses and not experiment.core.config.stop:
            raise ValueError("This task takes the answer after the last glimpse. Look again.")
        action = experiment.actions.answer(self.episode.path[-1], named)
        await self._take(action, replace(trial, answer=named), duration, time)

    def _trial_under_way(self) -> Trial:
        if not self.is_looking:
            raise ValueError("No trial is under way. Start the next one first.")
        return self.trials[-1]

    def _action_to_look(self, episode: Episode, target: list[float]) -> np.ndarray:
        aim = np.array([target], np.float32)
        return self._experiment.actions.look(episode.path[-1], aim, episode.scene.extent)

    async def _take(
        self, action: np.ndarray, trial: Trial, duration: float | None, time: float | None
    ) -> None:
        # If storing fails, the episode has run ahead of the trial, and must be replayed.
        episode, self._episode = self.episode, None
        episode.step(action)
        trial = replace(trial, path=_path_of(episode), durations=[*trial.durations, duration])
        if episode.over:  # A task may also end an episode when the eye moves.
            trial = replace(trial, time=time, right=bool(episode.right[0]))
        await self._commit([*self.trials[:-1], trial], None if episode.over else episode)

    async def _commit(self, trials: list[Trial], episode: Episode | None) -> None:
        # Only the write runs in another thread, so the environment stays on a single thread.
        await asyncio.to_thread(self._store.save, self.identity, trials)
        self.trials, self._episode = trials, episode


def _path_of(episode: Episode) -> list[list[float]]:
    return np.concatenate(episode.path).tolist()
