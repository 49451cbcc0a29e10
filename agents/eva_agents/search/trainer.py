"""Train eva-search without gaze or rewards: first its network, then its stopping rule."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

import eva_gym
from eva_agents.glance.stages import StagedTrainer
from eva_agents.search.crops import CELLS, TARGETS, Crops, draw_crops
from eva_agents.search.network import SHARPNESS
from eva_gym.basics.arrays import evenly
from eva_gym.envs.core import core_of
from eva_gym.envs.search import Search
from eva_gym.registration import SCENE_SEARCH, VARIANTS
from eva_gym.sources.boxes import holds
from eva_gym.sources.search_scenes import SearchScenes

UPDATES = 100  # in an epoch
MOST_PICTURES, MOST_TRIALS = 1000, 400  # limits for training the network and the stopping rule
WARMUP = 0.05  # the share of the updates over which the learning rate rises


class SceneSearchTrainer(StagedTrainer):
    @staticmethod
    def check(envs: Any, validation_envs: Any) -> None:
        """Refuse environment options that this training would ignore."""
        core, usual = core_of(envs), VARIANTS[SCENE_SEARCH]
        config = core.config
        changed = {
            "--reward": config.reward != "final",
            "--glimpse-cost": config.glimpse_cost != usual["glimpse_cost"],
            "--canvas": config.canvas,
            "a wrapper or a task": envs is not envs.unwrapped or type(core.task) is not Search,
        }
        for name in (name for name, is_changed in changed.items() if is_changed):
            raise ValueError(
                f"eva-search learns from the pictures and not from rewards, so it would ignore "
                f"{name}. Leave that out."
            )
        if not isinstance(core.source, SearchScenes):
            raise ValueError(f"eva-search learns from photographs. Train it on {SCENE_SEARCH}.")

    def stages(self) -> list[Callable[[], None]]:
        return [self.fit_describer, self.fit_stop]

    def fit_describer(self) -> None:
        source: Any = core_of(self.envs).source
        trials = list({trial.image: index for index, trial in enumerate(source.trials)}.values())
        chosen = evenly(len(trials), MOST_PICTURES)
        pictures = self.meter.repeat(
            "Reading pictures", len(chosen), lambda number: source.picture(trials[chosen[number]])
        )
        rng, recipe, net = np.random.default_rng(self.seed), self.recipe, self.agent.describer

        def rate(done: float) -> float:
            return recipe.lr * min((done + 1e-3) / WARMUP, (1 + math.cos(math.pi * done)) / 2)

        self.meter.descend(
            "describer",
            torch.optim.AdamW(net.train().parameters(), weight_decay=0.05),
            rate,
            UPDATES * recipe.epochs,
            TARGETS * recipe.batch_size,
            lambda _: self._loss(draw_crops(pictures, recipe.batch_size, rng)),
        )
        net.eval()

    def _loss(self, crops: Crops) -> Tensor:
        """Return a contrastive loss: each target must match its own location, to within a cell."""
        scenes, targets, places = (each.to(self.agent.device) for each in crops)
        with self.meter.autocast():
            scenes, targets = self.agent.describer(scenes), self.agent.describer(targets)
        logits = SHARPNESS * targets.flatten(1) @ scenes.transpose(0, 1).flatten(1)
        own = logits.view(len(scenes), TARGETS, len(scenes), CELLS, CELLS)
        own = own.diagonal(dim1=0, dim2=2).movedim(3, 0)
        is_near = (places[..., None] - torch.arange(CELLS, device=places.device)).abs() <= 1
        right = own.masked_fill(~(is_near[:, :, 1, :, None] & is_near[:, :, 0, None]), -math.inf)
        return logits.logsumexp(dim=1).mean() - right.logsumexp(dim=(2, 3)).mean()

    def fit_stop(self) -> None:
        """Fit a logistic regression that predicts from the clues whether a place is the target."""
        indices = evenly(len(core_of(self.envs).source), MOST_TRIALS)
        how: Any = {"indices": indices, "traces": True, "ignore_stop": True}
        usual = self.agent.weights.clone()
        # The agent then never stops, and keeps visiting new places.
        self.agent.weights[3] = -math.inf
        (seen,) = self.meter.repeat(
            "Searching", 1, lambda _: eva_gym.evaluate(self.agent, self.envs, **how)
        )
        clues, places = (seen.traces[name][:, :-1] for name in ("clues", "place"))
        assert seen.boxes is not None
        is_target = holds(seen.boxes, places)[..., 0]
        # A successful search ends at its first glimpse of the target, so ignore later glimpses.
        counts = is_target.cumsum(axis=1) - is_target == 0
        if 0 < is_target[counts].mean() < 1:
            fit = LogisticRegression(max_iter=1000).fit(clues[counts], is_target[counts])
            usual = torch.tensor([*fit.coef_[0], *fit.intercept_])
        self.agent.weights.copy_(usual)
        if envs := self.meter.reporter.validation_envs:
            self.meter.progress.val_accuracy = eva_gym.evaluate(self.agent, envs).accuracy
            self.meter.log({"accuracy/val": self.meter.progress.val_accuracy})
