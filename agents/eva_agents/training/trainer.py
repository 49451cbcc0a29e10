"""The loop over epochs and updates, with its logs and checkpoints."""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from torch.utils.flop_counter import FlopCounterMode
from tqdm import tqdm

from eva_agents.runs.folder import Checkpoint, Run
from eva_agents.seeding import seeded
from eva_agents.training.learner import Learner
from eva_agents.training.validation import validate

LOG_EVERY = 20  # updates
CHECKPOINT_EVERY = 120  # seconds, besides the end of each epoch
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left{postfix}"


@dataclass
class Progress:
    """Everything besides tensors that resuming needs."""

    updates: int = 0
    episodes: int = 0
    seconds: float = 0  # in updates, so without validation
    flops: int = 0
    update_flops: dict[str, int] = field(default_factory=dict)  # for each kind of episode
    val_accuracy: float | None = None
    position: dict[str, Any] | None = None  # the environment's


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
        costs = [self._episode_of(epoch)[0] for epoch in range(epochs)]
        first, offset = divmod(self.progress.updates, length)
        done = sum(costs[:first]) * length + sum(costs[first : first + 1]) * offset
        style = {"bar_format": BAR, "smoothing": 0, "mininterval": 1}
        hidden = not (show_progress and self.run)
        with tqdm(total=sum(costs) * length, initial=done, disable=hidden, **style) as bar:
            for epoch in range(first, epochs):
                bar.set_description_str(f"epoch {epoch + 1}/{epochs}")
                try:
                    self._train_epoch(epoch, bar)
                except FloatingPointError as error:
                    raise FloatingPointError(
                        f"{error} in epoch {epoch + 1}, so training has stopped. The run folder "
                        "keeps its last good checkpoint, if one was reached. Start a new run "
                        "with lower learning rates."
                    ) from None
        return {
            "val_accuracy": self.progress.val_accuracy,
            "episodes": self.progress.episodes,
            "training_seconds": self.progress.seconds,
            "training_tflop": self.progress.flops / 1e12,
        }

    def _episode_of(self, epoch: int) -> tuple[int, str]:
        """The number of glimpses and the kind of fixations."""
        stage, most = self.recipe.stage_of(epoch), self.agent.spec.glimpses
        fixations: str = stage.fixations
        if fixations != "random" and self.recipe.fixations != "learned":
            fixations = self.recipe.fixations
        return min(stage.glimpses or most, most), fixations

    def _train_epoch(self, epoch: int, bar: tqdm) -> None:
        progress, (glimpses, fixations) = self.progress, self._episode_of(epoch)
        self.envs.task.glimpses, self.envs.task.reveal_label = glimpses, self.agent.reads_labels
        self.envs.load_state_dict(progress.position)
        end, saved_at = (epoch + 1) * self.epoch_length, time.monotonic()
        while progress.updates < end:
            # A checkpoint always follows a logged point, so a resumed run logs the same points.
            started, measures = time.perf_counter(), []
            for _ in range(min(LOG_EVERY, end - progress.updates)):
                measures.append(self._update(glimpses, fixations))
                bar.update(glimpses)
            self._log(measures, time.perf_counter() - started, bar)
            if progress.updates < end and time.monotonic() - saved_at > CHECKPOINT_EVERY:
                self._check_weights()
                self._save()
                saved_at = time.monotonic()

        self._check_weights()
        due = (epoch + 1) % self.recipe.validate_every == 0 or epoch + 1 == self.recipe.epochs
        if due and self.run and self.validation_envs:
            progress.val_accuracy = validate(
                self.agent, self.validation_envs, fixations, self.run.log, progress.episodes
            )
            self._show(measures[-1]["accuracy/train"], bar)
        self._save()

    def _update(self, glimpses: int, fixations: str) -> dict[str, float]:
        progress, learner, kind = self.progress, self.learner, f"{glimpses} {fixations}"
        factor = self.recipe.rate_factor(progress.updates, self.recipe.epochs * self.epoch_length)
        with seeded(learner.device, self.seed, 1 + progress.updates, learner.team.rank):
            if kind in progress.update_flops:
                measures = learner.update(self.envs, fixations, factor)
            else:
                with FlopCounterMode(display=False) as counter:
                    measures = learner.update(self.envs, fixations, factor)
                progress.update_flops[kind] = counter.get_total_flops() * learner.team.size
        progress.updates += 1
        progress.episodes += self.recipe.batch_size
        progress.flops += progress.update_flops[kind]
        return measures

    def _log(self, measures: list[dict[str, float]], seconds: float, bar: tqdm) -> None:
        self.progress.seconds += seconds
        means = {tag: float(np.mean([each[tag] for each in measures])) for tag in measures[0]}
        means["cost/images_per_second"] = len(measures) * self.recipe.batch_size / seconds
        means["cost/seconds"] = self.progress.seconds
        means["cost/tflop"] = self.progress.flops / 1e12
        if self.run:
            self.run.log.scalars(self.progress.episodes, means)
        self._show(means["accuracy/train"], bar)

    def _show(self, train: float, bar: tqdm) -> None:
        val = self.progress.val_accuracy
        bar.set_postfix_str(f"train {train:.1%}" + ("" if val is None else f", val {val:.1%}"))

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.agent.parameters()):
            raise FloatingPointError("The weights are no longer finite")

    def _save(self) -> None:
        self.progress.position = self.envs.state_dict()
        if self.run:
            optimizers = self.learner.optimizers.tensors()
            self.run.save(Checkpoint(self.agent.state_dict(), optimizers, asdict(self.progress)))
