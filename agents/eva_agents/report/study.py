"""The agent, the images and the rollouts that the report's sections share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eva_agents.analysis import Story
from eva_agents.analysis.story import SearchStory
from eva_gym import Rollouts, evaluate
from eva_gym.basics.arrays import evenly
from eva_gym.gaze import Recordings

SAMPLE = 2000  # images for the analyses that evaluate many times


@dataclass
class Study:
    run: str
    agent: Any
    envs: Any
    split: str
    images: int
    seed: int
    people: Recordings | None
    validation: Any  # the environment on which a fixed path is chosen
    threshold: float = 0.9

    @cached_property
    def rollouts(self) -> Rollouts:
        return self.evaluate(self.images, seed=self.seed, traces=self.agent.spec.has_target)

    @cached_property
    def sample(self) -> Rollouts:
        """Rollouts on fewer images, with traces, and with every glimpse even if the agent stops."""
        return self.evaluate(SAMPLE, seed=self.seed, traces=True, ignore_stop=True)

    def evaluate(self, most: int, **how: Any) -> Rollouts:
        indices = evenly(len(self.envs.core.source), min(most, self.images))
        how.setdefault("deterministic", self.agent.deterministic)
        return evaluate(self.agent, self.envs, indices=indices, **how)

    def story(self, rollouts: Rollouts, row: int, note: str = "") -> Story:
        index, core = rollouts.indices[row], self.envs.core
        if core.catalog.is_search:
            return SearchStory.of_trial(rollouts, row, core, f"Trial {index}{note}")
        title = f"Image {index}, of class {rollouts.classes[rollouts.labels[row]]}{note}"
        return Story.of(rollouts, row, core.image(index), core.retina, title)
