"""The loop over epochs and updates, with its logs and checkpoints."""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

from eva_agents.core.flops import flop_counter
from eva_agents.core.recipe import RANDOM
from eva_agents.core.seeding import seeded
from eva_agents.runs.folder import Checkpoint
from eva_agents.training.learner import Learner
from eva_agents.training.optimizers import frozen
from eva_agents.training.reporter import LOG_EVERY, Progress, Reporter
from eva_gym.envs.core import core_of

CHECKPOINT_EVERY = 120  # seconds, besides the end of each epoch


@dataclass
class Trainer:
    learner: Learner
    envs: Any
    reporter: Reporter
    seed: int

    def __post_init__(self) -> None:
        self.agent, self.recipe = self.learner.agent, self.learner.recipe
        self.epoch_length = math.ceil(len(core_of(self.envs).source) / self.recipe.batch_size)
        self.envs.reset(seed=self.seed)
        position = self.envs.unwrapped.state_dict()
        position["passes"]["drawn"] = 0  # seeding drew a batch that nobody saw
        self.progress = Progress(position=position)

    def fit(self, checkpoint: Checkpoint | None) -> dict[str, Any]:
        """Train to the end, and return the validation accuracy and the cost."""
        if checkpoint:
            self.agent.phase, self.progress = checkpoint.phase, Progress(**checkpoint.progress)
            self.learner.optimizers.restore(checkpoint.optimizers)
        epochs, length = self.recipe.epochs, self.epoch_length
        total, done = self._work_in(epochs * length), self._work_in(self.progress.updates)
        with self.reporter.begin(self.progress, total, done):
            for epoch in range(self.progress.updates // length, epochs):
                self.reporter.begin_epoch(epoch, epochs)
                try:
                    self._train_epoch(epoch)
                except FloatingPointError as error:
                    raise FloatingPointError(
                        f"{error} in epoch {epoch + 1}, so training has stopped. The run folder "
                        "keeps its last good checkpoint, if one was reached. Start a new run "
                        "with lower learning rates."
                    ) from None
                if not self._end_epoch(epoch):
                    break
        return self.progress.result()

    def _work_in(self, updates: int) -> int:
        return sum(self._work(self._episode_of(update)[0]) for update in range(updates))

    def _work(self, glimpses: int) -> int:
        """Return an update's weight in the progress bar, so that the time left is accurate."""
        reads_whole_image = self.agent.default_sensing.get("overview") == "full"
        return 1 if reads_whole_image else glimpses

    def _episode_of(self, update: int) -> tuple[int, str]:
        """Return an update's number of glimpses and kind of fixations."""
        stage, most = self.recipe.stage_of(update, self.epoch_length), self.agent.spec.glimpses
        fixations: str = stage.fixations
        if fixations not in RANDOM and self.recipe.fixations != "learned":
            fixations = self.recipe.fixations
        return min(stage.glimpses or most, most), fixations

    def _train_epoch(self, epoch: int) -> None:
        progress, reporter = self.progress, self.reporter
        self.envs.unwrapped.load_state_dict(progress.position)
        end, saved_at = (epoch + 1) * self.epoch_length, time.monotonic()
        while progress.updates < end:
            # A checkpoint always follows a logged point, so a resumed run logs the same points.
            started, measures = time.perf_counter(), []
            for _ in range(min(LOG_EVERY, end - progress.updates)):
                glimpses, fixations = self._episode_of(progress.updates)
                measures.append(self._update(glimpses, fixations))
                reporter.bar.update(self._work(glimpses))
            reporter.log(measures, self.recipe.batch_size, time.perf_counter() - started)
            progress.position = self.envs.unwrapped.state_dict()
            if progress.updates < end and time.monotonic() - saved_at > CHECKPOINT_EVERY:
                self._check_weights()
                self._save()
                saved_at = time.monotonic()
        self._check_weights()

    def _end_epoch(self, epoch: int) -> bool:
        """Validate, save and call the callbacks. Return whether to continue."""
        last = epoch + 1 == self.recipe.epochs
        _, fixations = self._episode_of(self.progress.updates - 1)
        most_images = 0 if last else self.recipe.val_images
        if self.recipe.validates_after(epoch):
            with self.learner.group.others_waiting():
                self.reporter.validate(self.agent, fixations, most_images)
        self._save()
        if self.learner.group.broadcast(self.reporter.call_back(epoch + 1)) or last:
            return True
        self.progress.stopped_after = epoch + 1
        if most_images or not self.recipe.validates_after(epoch):
            self.reporter.validate(self.agent, fixations)
        return False

    def _update(self, glimpses: int, fixations: str) -> dict[str, float]:
        progress, learner = self.progress, self.learner
        stage = self.recipe.stage_of(progress.updates, self.epoch_length)
        self.agent.phase = stage.phase
        kind = " ".join([str(glimpses), fixations, stage.phase or "", *stage.frozen]).strip()
        factor = self.recipe.rate_factor(progress.updates, self.recipe.epochs * self.epoch_length)
        with (
            seeded(learner.device, self.seed, 1 + progress.updates, learner.group.rank),
            frozen(self.agent, stage.frozen),
        ):
            if kind in progress.update_flops:
                measures = learner.update(self.envs, glimpses, fixations, factor)
            else:
                with flop_counter() as counter:
                    measures = learner.update(self.envs, glimpses, fixations, factor)
                progress.update_flops[kind] = counter.total * learner.group.world_size
        progress.count(self.recipe.batch_size, progress.update_flops[kind])
        return measures

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.agent.parameters()):
            raise FloatingPointError("The weights are no longer finite")

    def _save(self) -> None:
        if run := self.reporter.run:
            weights, optimizers = self.agent.state_dict(), self.learner.optimizers.tensors()
            run.save(Checkpoint(weights, optimizers, asdict(self.progress), self.agent.phase))
