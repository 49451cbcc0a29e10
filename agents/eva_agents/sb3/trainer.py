"""Train with Stable-Baselines3's `learn`, and log progress as our own trainer does."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from eva_agents.core.flops import flop_counter
from eva_agents.core.seeding import seeded
from eva_agents.runs.folder import Checkpoint
from eva_agents.sb3.algorithms import CLASSES, algorithm_keywords, policy_of
from eva_agents.sb3.tally import Tally
from eva_agents.sb3.vec_env import Sb3VecEnv
from eva_agents.training.optimizers import restore_states, states_of
from eva_agents.training.reporter import LOG_EVERY, Progress
from eva_agents.training.trainer import CHECKPOINT_EVERY
from eva_gym.envs.core import core_of
from eva_gym.wrappers.transform import wrap


class _Stopped(Exception):
    """Raised to leave `learn` between batches, where a callback's return value is ignored."""


class Sb3Trainer(BaseCallback):
    """The trainer. Checkpoints omit the replay buffer, which refills after `--resume`."""

    def __init__(self, agent: Any, recipe: Any, envs: Any, reporter: Any, seed: int) -> None:
        super().__init__()
        self._agent, self._recipe, self._tally, self._seed = agent, recipe, Tally(envs), seed
        self._reporter, self._progress = reporter, Progress()
        self._epoch_length = math.ceil(len(core_of(envs).source) / recipe.batch_size)
        self._measures: list[dict[str, float]] = []
        self._counting, self._seeding = ExitStack(), ExitStack()

    def fit(self, checkpoint: Checkpoint | None) -> dict[str, Any]:
        recipe, length = self._recipe, self._epoch_length
        if checkpoint:
            self._progress = Progress(**checkpoint.progress)
        batches, done = recipe.epochs * length, self._progress.updates
        if done == batches or self._progress.stopped_after:
            return self._progress.result()
        bar = self._reporter.begin(self._progress, batches, done)
        with bar, seeded(self._agent.device, self._seed), _other_generators_kept():
            model, steps = self._build(), recipe.batch_size * self._agent.spec.glimpses
            if checkpoint:
                restore_states(self._optimizers(), checkpoint.optimizers)
                model.env.reset()  # This consumes the seed.
                self._tally.unwrapped.load_state_dict(self._progress.position)  # type: ignore[attr-defined]
                model.num_timesteps = done * steps
            self._reporter.begin_epoch(done // length, recipe.epochs)
            self._started = self._saved_at = time.perf_counter()
            with self._counting, self._seeding, suppress(_Stopped):
                # Count the FLOPs of the first batch only.
                self._counter = self._counting.enter_context(flop_counter())
                self._reseed(model)
                model.learn((batches - done) * steps, self, None, reset_num_timesteps=False)
        return self._progress.result()

    def _build(self) -> Any:
        agent, envs = self._agent, self._tally
        for transform in agent.transforms[1:]:
            envs = wrap(envs, transform)
        space, gain = envs.single_observation_space, self._recipe.muon_gain
        policy, policy_keywords = policy_of(agent.config, space, agent.spec.glimpses, gain)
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

    def _optimizers(self) -> dict[str, Any]:
        policy = self._agent.policy
        if self._agent.config.algorithm == "sac":
            found = {"actor": policy.actor.optimizer, "critic": policy.critic.optimizer}
        else:
            found = {"policy": policy.optimizer}
        muons = {f"{name}-muon": getattr(each, "muon", None) for name, each in found.items()}
        return found | {name: muon for name, muon in muons.items() if muon}

    def _reseed(self, model: Any) -> None:
        """Reseed at every logged point, so that a checkpoint need not store generator states."""
        key = [self._seed, 1 + self._progress.updates]
        self._seeding.close()
        self._seeding.enter_context(seeded(self._agent.device, *key))
        np.random.seed(key)
        model.action_space.seed(np.random.randint(2**31))

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self._end_batch()

    def _on_training_end(self) -> None:
        self._end_batch()

    def _end_batch(self) -> None:
        self._counting.close()
        recipe, reporter, progress = self._recipe, self._reporter, self._progress
        episodes, means = self._tally.collect()
        progress.count(episodes, self._counter.total)
        self._measures.append(means | self._losses())
        reporter.bar.update()
        epochs_done, into_epoch = divmod(progress.updates, self._epoch_length)
        if len(self._measures) < LOG_EVERY and into_epoch:
            return
        reporter.log(self._measures, recipe.batch_size, time.perf_counter() - self._started)
        if not into_epoch:
            self._end_epoch(epochs_done)
        elif time.perf_counter() - self._saved_at > CHECKPOINT_EVERY:
            self._save()
        self._reseed(self.model)
        self._measures, self._started = [], time.perf_counter()

    def _end_epoch(self, done: int) -> None:
        recipe, reporter = self._recipe, self._reporter
        if validated := recipe.validates_after(done - 1):
            reporter.validate(self._agent, "learned")
        self._save()
        if not reporter.call_back(done) and done < recipe.epochs:
            self._progress.stopped_after = done
            if not validated:
                reporter.validate(self._agent, "learned")
            raise _Stopped
        reporter.begin_epoch(min(done, recipe.epochs - 1), recipe.epochs)

    def _save(self) -> None:
        self._progress.position, self._saved_at = self._tally.position, time.perf_counter()
        states = states_of(self._optimizers())
        self._reporter.run.save(
            Checkpoint(self._agent.state_dict(), states, asdict(self._progress))
        )

    def _losses(self) -> dict[str, float]:
        measures = {}
        for name, value in self.logger.name_to_value.items():
            if name.endswith("loss"):
                term = name.removeprefix("train/").removesuffix("loss").rstrip("_")
                measures[f"loss/{term or 'total'}"] = float(value)
        if not np.isfinite(list(measures.values())).all():
            raise FloatingPointError("The loss is no longer finite. Start again with a lower --lr.")
        return measures


@contextmanager
def _other_generators_kept() -> Iterator[None]:
    """Restore Python's and NumPy's global generators, which Stable-Baselines3 seeds and uses."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
