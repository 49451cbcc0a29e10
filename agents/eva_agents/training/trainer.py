"""The loop over epochs and updates, with its logs and checkpoints."""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

from eva_agents.flops import flop_counter
from eva_agents.runs.folder import Checkpoint, Run
from eva_agents.seeding import seeded
from eva_agents.training.learner import Learner
from eva_agents.training.reporter import LOG_EVERY, Progress, Reporter

CHECKPOINT_EVERY = 120  # seconds, besides the end of each epoch


@dataclass
class Trainer:
    learner: Learner
    envs: Any
    validation_envs: Any | None
    run: Run | None  # None in every process but the leader
    seed: int

    def __post_init__(self) -> None:
        self.agent, self.recipe = self.learner.agent, self.learner.recipe
        self.progress = Progress()
        self.epoch_length = math.ceil(len(self.envs.task.source) / self.recipe.batch_size)
        self.envs.reset(seed=self.seed)
        self.progress.position = self.envs.state_dict()
        self.progress.position["passes"]["drawn"] = 0  # seeding drew a batch that nobody saw

    def restore(self, checkpoint: Checkpoint) -> None:
        self.agent.load_state_dict(checkpoint.weights)
        self.learner.optimizers.restore(checkpoint.optimizers)
        self.progress = Progress(**checkpoint.progress)

    def fit(self, show_progress: bool) -> dict[str, Any]:
        """Train to the end, and return the validation accuracy and the cost."""
        epochs, length = self.recipe.epochs, self.epoch_length
        # The bar counts glimpses, so that cheap early stages do not skew the time left.
        total, done = self._glimpses_in(epochs * length), self._glimpses_in(self.progress.updates)
        reporter = Reporter(self.run, self.progress, total, done, show_progress)
        with reporter.bar:
            for epoch in range(self.progress.updates // length, epochs):
                reporter.begin_epoch(epoch, epochs)
                try:
                    self._train_epoch(epoch, reporter)
                except FloatingPointError as error:
                    raise FloatingPointError(
                        f"{error} in epoch {epoch + 1}, so training has stopped. The run folder "
                        "keeps its last good checkpoint, if one was reached. Start a new run "
                        "with lower learning rates."
                    ) from None
        return self.progress.result()

    def _glimpses_in(self, updates: int) -> int:
        return sum(self._episode_of(update)[0] for update in range(updates))

    def _episode_of(self, update: int) -> tuple[int, str]:
        """The number of glimpses and the kind of fixations."""
        stage, most = self.recipe.stage_of(update, self.epoch_length), self.agent.spec.glimpses
        fixations: str = stage.fixations
        if fixations != "random" and self.recipe.fixations != "learned":
            fixations = self.recipe.fixations
        return min(stage.glimpses or most, most), fixations

    def _train_epoch(self, epoch: int, reporter: Reporter) -> None:
        progress = self.progress
        self.envs.task.reveal_label = self.agent.reads_labels
        self.envs.load_state_dict(progress.position)
        end, saved_at = (epoch + 1) * self.epoch_length, time.monotonic()
        while progress.updates < end:
            # A checkpoint always follows a logged point, so a resumed run logs the same points.
            started, measures = time.perf_counter(), []
            for _ in range(min(LOG_EVERY, end - progress.updates)):
                glimpses, fixations = self._episode_of(progress.updates)
                measures.append(self._update(glimpses, fixations))
                reporter.bar.update(glimpses)
            reporter.log(measures, self.recipe.batch_size, time.perf_counter() - started)
            if progress.updates < end and time.monotonic() - saved_at > CHECKPOINT_EVERY:
                self._check_weights()
                self._save()
                saved_at = time.monotonic()

        self._check_weights()
        if self.recipe.validates_after(epoch):
            reporter.validate(self.agent, self.validation_envs, fixations)
        self._save()

    def _update(self, glimpses: int, fixations: str) -> dict[str, float]:
        progress, learner = self.progress, self.learner
        self.envs.task.glimpses = glimpses
        self.agent.phase = self.recipe.stage_of(progress.updates, self.epoch_length).phase
        kind = f"{glimpses} {fixations} {self.agent.phase or ''}".strip()
        factor = self.recipe.rate_factor(progress.updates, self.recipe.epochs * self.epoch_length)
        with seeded(learner.device, self.seed, 1 + progress.updates, learner.team.rank):
            if kind in progress.update_flops:
                measures = learner.update(self.envs, fixations, factor)
            else:
                with flop_counter() as counter:
                    measures = learner.update(self.envs, fixations, factor)
                progress.update_flops[kind] = counter.get_total_flops() * learner.team.size
        progress.count(self.recipe.batch_size, progress.update_flops[kind])
        return measures

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.agent.parameters()):
            raise FloatingPointError("The weights are no longer finite")

    def _save(self) -> None:
        self.progress.position = self.envs.state_dict()
        if self.run:
            optimizers = self.learner.optimizers.tensors()
            self.run.save(Checkpoint(self.agent.state_dict(), optimizers, asdict(self.progress)))
