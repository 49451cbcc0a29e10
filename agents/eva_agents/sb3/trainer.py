"""Runs the library's own `learn`, and reports it as our loop reports itself."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from eva_agents.flops import flop_counter
from eva_agents.runs.folder import Checkpoint
from eva_agents.sb3.algorithms import CLASSES, algorithm_keywords, policy_of
from eva_agents.sb3.vec_env import Sb3VecEnv
from eva_agents.seeding import seeded
from eva_agents.training.reporter import LOG_EVERY, Progress, Reporter
from eva_gym.lens import wrap


class Sb3Trainer(BaseCallback):
    """There is one checkpoint, at the end: a run that was cut off starts again."""

    def __init__(
        self, agent: Any, recipe: Any, envs: Any, validation_envs: Any, run: Any, seed: int
    ) -> None:
        super().__init__()
        self._agent, self._recipe, self._run, self._seed = agent, recipe, run, seed
        self._envs, self._validation_envs = envs, validation_envs
        self._epoch_length = math.ceil(len(envs.task.source) / recipe.batch_size)
        self._progress = Progress()
        self._measures: list[dict[str, float]] = []
        self._counter, self._counting = flop_counter(), ExitStack()

    def restore(self, checkpoint: Checkpoint) -> None:
        self._agent.load_state_dict(checkpoint.weights)
        self._progress = Progress(**checkpoint.progress)

    def fit(self, show_progress: bool) -> dict[str, Any]:
        if self._progress.updates:
            return self._progress.result()
        batches = self._recipe.epochs * self._epoch_length
        self._reporter = Reporter(self._run, self._progress, batches, 0, show_progress)
        with self._reporter.bar, seeded(self._agent.device, self._seed), _other_generators_kept():
            model = self._build()
            self._reporter.begin_epoch(0, self._recipe.epochs)
            self._started = time.perf_counter()
            with self._counting:
                self._counting.enter_context(self._counter)  # the first batch stands for all
                steps = batches * self._recipe.batch_size * self._agent.spec.glimpses
                model.learn(steps, callback=self, log_interval=None)
        self._run.save(Checkpoint(self._agent.state_dict(), {}, asdict(self._progress)))
        return self._progress.result()

    def _build(self) -> Any:
        agent, envs = self._agent, self._envs
        for lens in agent.lenses[1:]:
            envs = wrap(envs, lens)
        policy, policy_keywords = policy_of(agent.config, envs.single_observation_space)
        model = CLASSES[agent.config.algorithm](
            policy,
            Sb3VecEnv(envs),
            policy_kwargs=policy_keywords,
            seed=self._seed,
            device=agent.device,
            **algorithm_keywords(agent.config, self._recipe, agent.spec.glimpses),
        )
        model.set_logger(Logger(None, []))
        model.policy.load_state_dict(agent.policy.state_dict())
        agent.policy = model.policy
        return model

    def _on_step(self) -> bool:
        self._reward = float(np.mean(self.locals["rewards"]))
        return True

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self._end_batch()

    def _on_training_end(self) -> None:
        self._end_batch()

    def _end_batch(self) -> None:
        self._counting.close()
        recipe, reporter = self._recipe, self._reporter
        self._progress.count(recipe.batch_size, self._counter.get_total_flops())
        self._measures.append(self._measure())
        reporter.bar.update()
        epochs_done, into_epoch = divmod(self._progress.updates, self._epoch_length)
        if len(self._measures) < LOG_EVERY and into_epoch:
            return
        reporter.log(self._measures, recipe.batch_size, time.perf_counter() - self._started)
        if not into_epoch:
            if recipe.validates_after(epochs_done - 1):
                reporter.validate(self._agent, self._validation_envs, "learned")
            reporter.begin_epoch(min(epochs_done, recipe.epochs - 1), recipe.epochs)
        self._measures, self._started = [], time.perf_counter()

    def _measure(self) -> dict[str, float]:
        measures = {"accuracy/train": self._reward, "reward/train": self._reward}
        for name, value in self.logger.name_to_value.items():
            if name.endswith("loss"):
                term = name.removeprefix("train/").removesuffix("loss").rstrip("_")
                measures[f"loss/{term or 'total'}"] = float(value)
        if not np.isfinite(list(measures.values())).all():
            raise FloatingPointError(
                "The loss is no longer finite. Start again with a lower --rate."
            )
        return measures


@contextmanager
def _other_generators_kept() -> Iterator[None]:
    """The library seeds Python's and NumPy's global generators, and draws from them."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
