"""`train`: from an agent and an environment to a finished run folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium.vector import VectorEnv

from eva_agents.api.job import Job
from eva_agents.api.start import (
    Start,
    default_env,
    is_kind,
    preset_start,
    run_path,
    stored_config,
    stored_start,
)
from eva_agents.core import hardware, registry
from eva_agents.core.agent import Agent
from eva_agents.core.recipe import Recipe
from eva_agents.eva.config import EvaConfig
from eva_agents.runs.configs import check_unchanged
from eva_agents.training.distributed import process_group
from eva_agents.training.reporter import Callback
from eva_agents.training.splits import Splits, check_is_batch
from eva_gym.basics.checks import whole_number


@dataclass(frozen=True)
class Trained:
    """The result of `train`: the trained agent, its run folder, and its measurements."""

    agent: Agent
    run_dir: Path
    result: dict[str, Any]  # accuracies and costs, as in the folder's result.json


def train(
    agent: str | type[Agent] | Agent | None = None,
    env: str | VectorEnv | None = None,
    *,
    preset: str | None = None,
    config: Any = None,
    recipe: Any = None,
    epochs: int | None = None,
    seed: int | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    resume: bool = False,
    device: str = "auto",
    precision: str = "auto",
    validation: dict[str, Any] | VectorEnv | None = None,
    test: bool | VectorEnv | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **keywords: Any,
) -> Trained:
    """Train an agent, save it in a run folder, and return `agent`, `run_dir` and `result`.

    Args:
        agent: a registered name, a class, or an instance to train in place. The default is
            "eva", which means "eva-glance" on a folder of large pictures.
        env: an environment id. The default is EvaCIFAR10-v0, or if you pass `root`,
            EvaImageFolder-v0. You can also pass a vector environment, with or without wrappers,
            which then sets the batch size and augmentation.
        preset: the name of the preset that supplies the default `config` and `recipe`.
        config: the agent's options, as an instance of its `config_type`.
        recipe: the training settings, such as a `Recipe`.
        epochs: the number of epochs, which overrides the recipe's.
        seed: the random seed, 0 by default.
        run_dir: a new or empty folder, by default one under `runs/`.
        resume: continue the run in `run_dir`, or start it. Arguments that are left out are taken
            from the run, and the others must agree with it.
        device: a torch device. "auto" uses CUDA if it is available.
        precision: "float32", "bfloat16", or "auto" for bfloat16 if the hardware supports it.
        validation: a vector environment to validate on. If the id has no `val` split, you can pass
            held-out images as keywords: `{"images": ..., "labels": ...}`.
        test: a vector environment to test on, or whether to measure the id's test split at the
            end, which is the default. Pass False while tuning.
        callbacks: each is called as `f(epoch, metrics)` after the checkpoint of epoch 1, 2, ...,
            with TensorBoard's tags as keys. Returning False finishes the run there.
        progress: whether to show a progress bar on standard error.
        **keywords: options of the environment, such as `root` or `glimpses`.
    """
    if env is not None:
        check_is_batch(env)
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise TypeError("callbacks must be a list of functions f(epoch, metrics).")
    chosen_device = hardware.choose_device(device)
    with process_group(chosen_device) as group:
        kind, agent_class = _identify(agent or "eva", config)
        named_after = env or default_env(keywords, kind)
        path = group.broadcast(run_path(run_dir, kind, named_after, seed, resume))
        stored = group.broadcast(stored_config(path, agent_class) if resume else None)
        if stored and (
            agent is None or (isinstance(agent, str) and is_kind(stored["kind"], agent))
        ):
            kind, agent_class = _identify(stored["kind"], config)
        if stored:
            _check_is_the_same_run(path, stored, kind, preset)
            start = stored_start(path, stored, agent_class)
        else:
            named = agent or "eva" if isinstance(agent, str | None) else agent_class
            # Whoever passes EVA's own config or recipe means the recurrent agent.
            may_glance = not isinstance(config, EvaConfig) and not isinstance(recipe, Recipe)
            start = preset_start(named, preset, env, keywords, may_glance)
            if isinstance(start.agent, str):
                kind, agent_class = _identify(start.agent, config)
        recipe = start.recipe_with(_recipe(kind, start, recipe, epochs), keywords)

        env = start.env if env is None else env
        needs = agent.sensing if isinstance(agent, Agent) else agent_class.default_sensing
        if isinstance(env, str):
            keywords = needs | start.keywords_with(keywords)
        splits = Splits(env, keywords, validation, start.test if test is None else test)
        if stored and precision == "auto":
            precision = _precision_to_resume(stored, chosen_device)
            stored = stored | {"precision": precision}
        job = Job(
            kind,
            agent if isinstance(agent, Agent) else agent_class,
            config or start.config,
            splits.fitted(recipe),
            splits,
            whole_number("seed", start.seed if seed is None else seed, least=0),
            chosen_device,
            precision,
            group,
        )
        if not stored:
            job.check_nothing_is_ignored(start, needs)
        result = job.run(path, start.preset, stored, callbacks, progress)
        return Trained(job.agent.eval(), path, result)


def _identify(agent: Any, config: Any) -> tuple[str, type[Agent]]:
    if isinstance(agent, str):
        return agent, registry.class_of(agent)
    agent_class = agent if isinstance(agent, type) else type(agent)
    if not issubclass(agent_class, Agent):
        raise TypeError(f"{agent_class.__name__} must be a subclass of eva_agents.Agent.")
    if config is not None and isinstance(agent, Agent):
        raise ValueError(
            "A config cannot change an agent that is already built. Pass the agent's class with "
            "the config."
        )
    return registry.kind_of(agent_class), agent_class


def _recipe(kind: str, start: Start, given: Any, epochs: int | None) -> Any:
    recipe = given or start.recipe
    needed = type(registry.preset(kind).recipe)
    if type(recipe) is not needed:
        raise TypeError(f"{kind} is trained by a {needed.__name__}.")
    if not getattr(start.recipe, "final_reward", True):  # A resumed run keeps its objective.
        recipe = replace(recipe, final_reward=False)
    if hasattr(recipe, "choose"):
        recipe = replace(recipe, choose=start.recipe.choose)
    return recipe if epochs is None else replace(recipe, epochs=epochs)


def _precision_to_resume(stored: Any, device: Any) -> str:
    """Return the run's precision, unless its new hardware would have to emulate bfloat16."""
    moved = stored["hardware"]["name"] != hardware.describe(device)["name"]
    if moved and stored["precision"] == "bfloat16":
        return hardware.choose_precision("auto", device)
    return stored["precision"]


def _check_is_the_same_run(path: Path, stored: Any, kind: str, preset: str | None) -> None:
    """Check the kind and the preset. The other settings are compared after the agent is built."""
    then = {"kind": stored["kind"], "preset": stored.get("preset") or preset}
    check_unchanged(path, then, {"kind": kind, "preset": preset or then["preset"]})
