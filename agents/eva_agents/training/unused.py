"""Refuse options that training would ignore."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import torch

from eva_agents.core.agent import Agent
from eva_agents.core.recipe import Recipe, Stage
from eva_agents.core.registry import built_in_parent
from eva_agents.core.spec import Spec
from eva_agents.parts.score_map import MapFromLabels
from eva_agents.training.probe import Probe
from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.classification import Classification, has_own_pay
from eva_gym.envs.core import core_of

ONLY_CLASSIFY = (
    "eva-glance",
    "downscaled",
    "eva-photo",
    "saccader",
    "resnet18",
    "detector",
    "reinforce",
)
REMEDIES = {
    "overview": "Leave it out, or use an agent that reads it: dram, or eva with --preset labels.",
    "canvas": "Leave it out, or use an agent that reads it, such as ppo.",
    "boxes": "To learn from them, use eva with --preset boxes and an --overview. To measure "
    "whether the agent looks at them, leave them out here and give --boxes to eval.",
}


def check_inputs_are_read(agent: Agent, recipe: Any, envs: Any, usual: dict[str, Any]) -> None:
    """Refuse inputs that the agent never reads. Keywords in `usual` are defaults, and exempt."""
    core = core_of(envs)
    if envs is not envs.unwrapped or type(core.task) is not Classification:
        return  # A wrapper or a task may read them.
    asked = {
        "overview": core.config.overview and "overview" not in usual,
        "canvas": core.config.canvas and "canvas" not in usual,
        "boxes": getattr(core.source, "has_separate_boxes", False),
    }
    for name in (name for name, is_asked in asked.items() if is_asked):
        if not _reads(agent, recipe, envs, name):
            raise ValueError(
                f"This agent never reads the {name}, so --{name} would do nothing. {REMEDIES[name]}"
            )


def _reads(agent: Agent, recipe: Any, envs: Any, name: str) -> bool:
    if not isinstance(recipe, Recipe):
        return name in agent.reads  # type: ignore[operator]
    is_guided = name == "boxes" and any(stage.fixations == "guided" for stage in recipe.stages)
    # Training reports how often a map that labels have taught hits the boxes.
    is_judged = name == "boxes" and isinstance(getattr(agent, "locator", None), MapFromLabels)
    return is_guided or is_judged or Probe(agent, recipe, envs.single_observation_space).feels(name)


def check_can_search(kind: type[Agent], spec: Spec) -> None:
    if spec.has_target and built_in_parent(kind) in ONLY_CLASSIFY:
        raise ValueError("This agent classifies, and cannot search. Use eva, ram, dram or ppo.")


@torch.no_grad()
def check_can_stop(agent: Agent, envs: Any) -> None:
    if not agent.spec.stop:
        return
    if agent.spec.glimpses == 1:
        raise ValueError("With one glimpse, --stop would do nothing. Leave it out.")
    blank, was_training = agent.blank_observation(1, envs.single_observation_space), agent.training
    step = agent.eval().step(blank, agent.initial_state(blank))
    agent.train(was_training)
    if step.stop is None:
        fault = (
            "it cannot search. Use"
            if agent.spec.has_target
            else "--stop would do nothing. Leave it out, or use"
        )
        raise ValueError(
            f"This agent cannot stop, so {fault} eva, ram, mram or dram. An agent of your own "
            "returns the logit of stopping as Step.stop."
        )


def check_stages(agent: Agent, recipe: Recipe, envs: Any, stages: Iterable[Stage]) -> None:
    """Check the `stages` of the recipe that the user wrote."""
    trained = [name for name, weight in agent.named_parameters() if weight.requires_grad]
    for stage in stages:
        for pattern in stage.frozen:
            if not any(fnmatchcase(name, pattern) for name in trained):
                parts = dict.fromkeys(name.partition(".")[0] for name in trained)
                raise ValueError(
                    f"A stage has frozen={pattern!r}, which matches no parameter that is trained. "
                    f"This agent's names begin with {', '.join(parts)}. Write a pattern such as "
                    f"'{trained[0].partition('.')[0]}*'."
                )
        probe = Probe(agent, recipe, envs.single_observation_space)
        if stage.phase is not None and not probe.knows_phase(stage.phase):
            raise ValueError(
                f"A stage has phase={stage.phase!r}, in which this agent trains just as it does "
                "without a phase. Check the name, or leave it out."
            )


def reward_is_changed(envs: Any) -> bool:
    """Return whether the task or a wrapper changes the reward that the option `reward` defines."""
    if has_own_pay(core_of(envs).task):
        return True
    if envs is envs.unwrapped:
        return False
    (outer, running), (inner, _) = _trial_rewards(envs), _trial_rewards(envs.unwrapped)
    return not np.allclose(outer[running], inner[running])


def _trial_rewards(envs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the rewards (T, N) of answers that are often right, and which steps count."""
    core, rng = core_of(envs), np.random.default_rng(0)
    _, info = envs.reset(seed=0, options={"reveal_label": True, "hold": True})
    right = to_numpy(info["label"])[:, None] == np.arange(core.layout.classes)
    rewards, running = [], [np.ones(envs.num_envs, bool)]
    for _ in range(core.config.glimpses):
        scores = np.where(rng.random((envs.num_envs, 1)) < 0.5, right, ~right)
        actions = core.layout.join(rng.uniform(-1, 1, (envs.num_envs, 2)), scores)
        _, paid, terminated, truncated, _ = envs.step(
            core.checked_actions(actions, (envs.num_envs,))
        )
        rewards.append(to_numpy(paid).copy())
        running.append(running[-1] & ~to_numpy(terminated) & ~to_numpy(truncated))
    return np.array(rewards), np.array(running[:-1])


def why_no_reinforce(agent: Agent, recipe: Recipe) -> str | None:
    """Say why the reward does not teach the agent where to look, or return None if it does."""
    if agent.spec.glimpses == 1:
        return "With one glimpse the agent chooses no fixation"
    if recipe.fixations != "learned":
        return f"The {recipe.fixations} control takes the place of the policy"
    if recipe.uses_reinforce:
        return None
    teacher = "boxes" if agent.needs_boxes else "labels"
    return f"This recipe has no stage of REINFORCE, and the agent learns from the {teacher}"
