"""`train`: from an agent and an environment id to a finished run folder."""

import dataclasses
import os
import shlex
import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from eva_agents import hardware, registry
from eva_agents.agent import Agent, Spec, build
from eva_agents.recipe import Budget, Recipe
from eva_agents.runs.folder import Run, default_path, flattened, open_run, option_defaults
from eva_agents.runs.loading import load
from eva_agents.runs.storage import checksum
from eva_agents.training.learner import Learner
from eva_agents.training.problem import Problem
from eva_agents.training.summary import summarize
from eva_agents.training.team import join_team
from eva_agents.training.trainer import Trainer
from eva_gym.checks import whole_number


@dataclass(frozen=True)
class Trained:
    agent: Agent
    run_dir: Path
    result: dict[str, Any]  # accuracies and costs, as in the folder's result.json


def train(
    agent: str | type[Agent] | Agent = "eva",
    env: str = "EvaCIFAR10-v0",
    *,
    preset: str = "default",
    config: Any = None,
    recipe: Budget | None = None,
    epochs: int | None = None,
    seed: int = 0,
    run_dir: str | os.PathLike[str] | None = None,
    resume: bool = False,
    device: str = "auto",
    precision: str = "auto",
    validation: dict[str, Any] | None = None,
    test: bool = True,
    progress: bool = True,
    **keywords: Any,
) -> Trained:
    """Train an agent by stepping the vector environment `env`, which gets the `keywords`.

    Args:
        agent: a registered name, a class, or an instance to train further in place.
        preset: supplies `config` and `recipe` unless they are given; `epochs` changes the recipe.
        run_dir: a new or empty folder, by default one under `runs/`.
        resume: continue the run in `run_dir`, which must have the same settings, or start it.
        validation: environment keywords for held-out images, where there is no `val` split:
            `{"images": ..., "labels": ...}`.
        test: whether to end by measuring the test split. Leave it off while tuning.
        progress: whether to show a progress bar on standard error.
    """
    kind, agent_class = _identify(agent, config)
    defaults = registry.preset(kind, preset, env)
    recipe = recipe or defaults.recipe
    if type(recipe) is not type(defaults.recipe):
        raise TypeError(f"{kind} is trained by a {type(defaults.recipe).__name__}.")
    recipe = recipe if epochs is None else dataclasses.replace(recipe, epochs=epochs)
    seed = whole_number("seed", seed, least=0)
    chosen_device = hardware.choose_device(device)
    ours = isinstance(recipe, Recipe)  # and not Stable-Baselines3's
    if not ours and (precision == "bfloat16" or int(os.environ.get("WORLD_SIZE", 1)) > 1):
        raise ValueError("Stable-Baselines3 trains in float32, and in one process.")
    precision = hardware.choose_precision(precision, chosen_device) if ours else "float32"
    sensing = agent.sensing if isinstance(agent, Agent) else agent_class.default_sensing
    problem = Problem(env, sensing | keywords, validation)

    with join_team(chosen_device) as team, ExitStack() as stack:
        envs = problem.training_envs(recipe, team, chosen_device)
        learning = _ready(agent, agent_class, Spec.of(envs), config or defaults.config, seed)
        learning.to(chosen_device).fixations = getattr(recipe, "fixations", "learned")
        settings = {
            "kind": kind,
            "agent": learning.config and asdict(learning.config),
            "spec": asdict(learning.spec),
            **problem.record(envs.task.source),
            "recipe": asdict(recipe),
            "seed": seed,
            "precision": precision,
            "processes": team.size,
            "hardware": hardware.describe(chosen_device),
        }
        added_later = option_defaults(learning.config, recipe)
        run = validation_envs = test_envs = None
        if team.leads:
            # Made now, so that a problem with their images shows before the training, not after.
            validation_envs = problem.validation_envs(learning.spec)
            test_envs = problem.test_envs(learning.spec) if test else None
            path = Path(run_dir or default_path(f"{kind}-{env}-seed{seed}", resume)).expanduser()
            run = stack.enter_context(open_run(path, settings, added_later, resume))
            _announce(run, settings, getattr(envs.task.source, "note", ""), progress)
        found: Any = run and (run.path, run.checkpoint, run.result)
        path, checkpoint, result = team.from_leader(found)

        if result is not None:
            learning.load_state_dict(load(path, agent_class).state_dict())
            return Trained(learning.eval(), path, result)
        trainer: Any
        if isinstance(recipe, Recipe):
            learner = Learner(learning, recipe, chosen_device, precision, team)
            trainer = Trainer(learner, envs, validation_envs, run, seed)
        else:
            from eva_agents.sb3.trainer import Sb3Trainer

            trainer = Sb3Trainer(learning, recipe, envs, validation_envs, run, seed)
        if checkpoint:
            trainer.restore(checkpoint)
        else:
            learning.load_state_dict(team.from_leader(learning.state_dict()))
        result = trainer.fit(progress)
        if run:
            result = _finish(run, learning, result, validation_envs, test_envs)
        return Trained(learning.eval(), path, team.from_leader(result))


def _identify(agent: Any, config: Any) -> tuple[str, type[Agent]]:
    if isinstance(agent, str):
        return agent, registry.class_of(agent)
    agent_class = agent if isinstance(agent, type) else type(agent)
    if not issubclass(agent_class, Agent):
        raise TypeError(f"{agent_class.__name__} must be a subclass of eva_agents.Agent.")
    if config is not None and isinstance(agent, Agent):
        raise ValueError("This agent is built already. Pass its class along with a config.")
    return registry.kind_of(agent_class), agent_class


def _ready(agent: Any, agent_class: type[Agent], spec: Spec, config: Any, seed: int) -> Agent:
    if not isinstance(agent, Agent):
        agent = build(agent_class, spec, config, seed)
    elif agent.spec != spec:
        raise ValueError(f"The agent was built for {agent.spec}, and the environment has {spec}.")
    if agent.config is not None and not (
        dataclasses.is_dataclass(agent.config) and type(agent.config) is agent.config_type
    ):
        raise TypeError(
            f"To be saved, a config must be the dataclass that {agent_class.__name__}.config_type "
            f"names, not a {type(agent.config).__name__}."
        )
    return agent


def _announce(run: Run, settings: dict[str, Any], note: str, progress: bool) -> None:
    if run.result is not None:
        news = f"{run.path} is finished already."
    else:
        verb = "Resuming" if run.checkpoint else "Training"
        news = (
            f"{verb} {settings['kind']} on {settings['env']['id']} in {run.path} "
            f"({settings['hardware']['device']}, {settings['precision']})\n"
            f"Watch it with: tensorboard --logdir {shlex.quote(str(run.path))}"
        )
        if not run.checkpoint:
            run.log.hyperparameters(flattened(settings), ["accuracy/val", "accuracy/test"])
    if progress:
        print(f"{news}\n{note}".strip(), file=sys.stderr)


def _finish(
    run: Run, agent: Agent, result: dict[str, Any], validation_envs: Any, test_envs: Any
) -> dict[str, Any]:
    summary = summarize(agent, test_envs or validation_envs)
    accuracy = summary["accuracy_by_glimpse"][-1] if test_envs else None
    if accuracy is not None:
        run.log.scalars(result["episodes"], {"accuracy/test": accuracy})
    weights = agent.state_dict()
    result = {"test_accuracy": accuracy, **result, **summary, "checksum": checksum(weights)}
    run.finish(weights, result)
    return result
