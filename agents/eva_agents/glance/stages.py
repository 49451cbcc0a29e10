"""Training in stages without episodes, with a checkpoint after each stage."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from eva_agents.core.episodes import Tensors
from eva_agents.core.seeding import seeded
from eva_agents.glance.meter import Meter
from eva_agents.runs.folder import Checkpoint
from eva_agents.training.reporter import Progress, Reporter


class StagedTrainer:
    """A trainer whose stages are numbered from 1. Callbacks get that number as the epoch."""

    def __init__(
        self, agent: Any, recipe: Any, envs: Any, reporter: Reporter, seed: int, precision: str
    ) -> None:
        self.agent, self.recipe, self.envs, self.seed = agent, recipe, envs, seed
        self.meter = Meter(reporter, Progress(), agent.device, precision)
        self.found: Tensors = {}  # what later stages need of earlier ones

    def stages(self) -> list[Callable[[], None]]:
        raise NotImplementedError

    def fit(self, checkpoint: Checkpoint | None) -> dict[str, Any]:
        meter, reporter, stages = self.meter, self.meter.reporter, self.stages()
        if checkpoint:
            meter.progress, self.found = Progress(**checkpoint.progress), checkpoint.optimizers
        progress = meter.progress
        self.agent.eval()
        while progress.updates < len(stages):
            with seeded(self.agent.device, self.seed, 1 + progress.updates):
                stages[progress.updates]()
            progress.updates += 1
            if progress.updates < len(stages) and reporter.run:
                reporter.run.save(Checkpoint(self.agent.state_dict(), self.found, asdict(progress)))
            metrics = {"episodes": progress.episodes, "accuracy/val": progress.val_accuracy}
            if not reporter.tell_callbacks(progress.updates, metrics) and progress.updates < len(
                stages
            ):
                progress.stopped_after = progress.updates
                break
        return progress.result()
