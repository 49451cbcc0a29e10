"""The one loop in which an agent plays an episode on tensors.

Training, evaluation, export and FLOP counting differ only in their `choose` and `look` functions.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import Tensor

from eva_agents.core.episodes import Step, Tensors

if TYPE_CHECKING:
    from eva_agents.core.agent import Agent


class Choice(NamedTuple):
    fixations: Tensor  # (N, 2): where to look next
    stopping: Tensor | None = None  # (N,): above 0 where the agent answers now


class Seen(NamedTuple):
    observation: Tensors
    rows: Tensor | None = None  # the rows of the last step that continue, or None if all do


def play(
    agent: "Agent",
    observation: Tensors,
    choose: Callable[[Step, Tensors], Choice],
    look: Callable[[Step, Tensor], Seen | None],
    encoded: Sequence[Any] = (),
) -> None:
    """Play a batch of episodes from their first observation, until `look` returns None.

    Args:
        choose: picks the next fixations, given the agent's step and what it saw.
        look: takes that step and the environment's actions, and returns what is seen next.
        encoded: what `agent.encode` made of each glimpse, if the fixations were known beforehand.
    """
    state, ahead = agent.initial_state(observation), iter(encoded)
    while True:
        step = agent.update(next(ahead), state) if encoded else agent.step(observation, state)
        fixations, stopping = choose(step, observation)
        seen = look(
            step, agent.as_actions(fixations, step.logits, observation["location"], stopping)
        )
        if seen is None:
            return
        observation, state = seen.observation, step.state
        if seen.rows is not None:
            state = {name: value[seen.rows] for name, value in state.items()}
