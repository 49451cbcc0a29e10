"""A trial episode, which finds what is wrong with an agent before any training."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from eva_agents.core.agent import Agent
from eva_agents.core.building import AgentError
from eva_agents.core.episodes import Step
from eva_agents.core.recipe import Recipe
from eva_agents.core.seeding import seeded
from eva_agents.training.rollout import encodes_apart
from eva_gym.envs.core import core_of

COUNT = 7  # images: a number that an agent's other dimensions are unlikely to have
FIXATION = (
    "A fixation is a point (x, y): use Normal(means, sigma) with means (N, 2), or for a choice "
    "among the cells of a grid, eva_agents.Cells(logits)."
)


@torch.no_grad()
def check_agent(agent: Agent, recipe: Recipe, space: Any) -> None:
    """Play a trial episode in evaluation mode, which leaves the agent unchanged."""
    if not list(agent.parameters()):
        raise AgentError(f"{type(agent).__name__} has no parameters to train.")
    training = agent.training
    try:
        with seeded(agent.device, 0):
            _play(agent.eval(), recipe, agent.blank_observation(COUNT, space))
    except AgentError as error:
        raise AgentError(f"{type(agent).__name__} cannot be trained: {error}") from None
    except NotImplementedError as error:
        raise AgentError(str(error) or f"{type(agent).__name__} lacks a method.") from error
    finally:
        agent.train(training)


def check_boxes(agent: Agent, recipe: Recipe, envs: Any) -> None:
    wanted = agent.needs_boxes or any(stage.fixations == "guided" for stage in recipe.stages)
    if wanted and getattr(core_of(envs).source, "objects", None) is None:
        raise ValueError(
            "This agent or its recipe learns from boxes, and these images have none. Pass --boxes "
            "FILE (boxes= in Python), or train eva with --preset labels."
        )


def _play(agent: Agent, recipe: Recipe, observation: dict[str, Tensor]) -> None:
    state, first = agent.initial_state(observation), None
    if encodes_apart(agent) and hasattr(agent, "encode"):
        _check_rows("what encode returns", tree_leaves(agent.encode(observation)))
    for number in range(1, min(3, agent.spec.glimpses) + 1):
        time = torch.full_like(observation["time"], number / agent.spec.glimpses)
        step = agent.step(observation | {"time": time}, state)
        if not isinstance(step, Step):
            raise AgentError(
                f"its step is a {type(step).__name__}, and must be an eva_agents.Step."
            )
        _check_answer(step, len(agent.spec.classes))
        _check_policy(step, recipe, agent.spec.glimpses)
        state, traced = step.state, agent.trace(step.state)
        if not isinstance(traced, dict):
            raise AgentError(f"its state is a {type(traced).__name__}. Use a dict of tensors.")
        for name, value in traced.items():
            _check_rows(f"its state's {name!r}", [value])
        shapes = {name: tuple(value.shape) for name, value in traced.items()}
        if shapes != (first := shapes if first is None else first):
            raise AgentError(
                f"its state grows or changes shape from step to step, from {first} to {shapes}, "
                "so it cannot be recorded. Give the state its full size from the start, or write "
                "a trace(state) method that returns the part with a fixed size."
            )


def _check_answer(step: Step, classes: int) -> None:
    for name in ("logits", "auxiliary_logits"):
        logits = getattr(step, name)
        if _shape(logits) != (COUNT, classes) and (name == "logits" or logits is not None):
            raise _misshapen(name, logits, f"(N, {classes}), a score for each class")
    if step.stop is not None and _shape(step.stop) not in [(COUNT,), (COUNT, 1)]:
        raise _misshapen("stop", step.stop, "(N,), the logit of answering now")
    for name, term in step.losses.items():
        if not isinstance(term, Tensor):
            raise _misshapen(f"loss {name!r}", term, "a scalar tensor")


def _check_policy(step: Step, recipe: Recipe, glimpses: int) -> None:
    learns = recipe.fixations == "learned" and glimpses > 1
    calls = {"mode": lambda: step.choose(greedy=True)}
    if learns:
        calls["sample"] = lambda: step.choose(greedy=False)
        calls["log_prob"] = lambda: step.fixation.log_prob(step.choose(greedy=False))
        calls |= {"entropy": lambda: step.fixation.entropy()} if recipe.ent_coef else {}
    for name, call in calls.items():
        try:
            value = call()
        except (NotImplementedError, AttributeError) as error:
            raise AgentError(
                f"its fixation, a {type(step.fixation).__name__}, has no {name}. Evaluation takes "
                f"the mode, training samples, and ent_coef needs the entropy. {FIXATION}"
            ) from error
        points = name in ("mode", "sample")
        if _shape(value) not in ([(COUNT, 2)] if points else [(COUNT,), (COUNT, 1), (COUNT, 2)]):
            kind = type(step.fixation).__name__
            wanted = f"{'(N, 2)' if points else '(N,)'}. {FIXATION[:-1]}"
            raise _misshapen(f"fixation is a {kind}, whose {name}", value, wanted)
    if (
        learns
        and recipe.baseline == "learned"
        and _shape(step.baseline) not in [(COUNT,), (COUNT, 1)]
    ):
        raise _misshapen("baseline", step.baseline, "(N,), the return that it expects")


def _check_rows(what: str, values: list[Any]) -> None:
    for value in values:
        if (_shape(value) or [None])[0] != COUNT:
            raise AgentError(
                f"{what} must be tensors with a row for each image. For {COUNT} images it has "
                f"{_described(value)}. Put the batch first."
            )


def _shape(value: Any) -> tuple[int, ...] | None:
    return tuple(value.shape) if isinstance(value, Tensor) else None


def _described(value: Any) -> str:
    return f"shape {_shape(value)}" if isinstance(value, Tensor) else f"type {type(value).__name__}"


def _misshapen(what: str, value: Any, wanted: str) -> AgentError:
    return AgentError(f"its {what} has {_described(value)} for N = {COUNT}, and must be {wanted}.")
