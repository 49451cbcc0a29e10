"""What EVA, RAM and DRAM share: an agent whose state, loss and traces are those of its parts."""

from dataclasses import replace
from functools import cached_property

from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.parts.auxiliary import RunningClassifier
from eva_agents.parts.interfaces import Head, Part
from eva_agents.parts.layers import zeros
from eva_agents.parts.locator import staying
from eva_agents.parts.search import Verifier

LEVELS = ("lower", "upper")  # the names of the LSTMs, and of their outputs in the state


class RecurrentAgent(Agent):
    """The base class of recurrent agents. A subclass writes `encode` and `recur`.

    Its LSTMs must be called `lower` and `upper`. In the phase "encoder" the auxiliary classifier
    answers, and only it and the encoder learn.
    """

    auxiliary: RunningClassifier | None
    stopper: nn.Module | None

    def recur(self, glimpse: Tensors, state: Tensors) -> Step:
        """Take one step, given what `encode` made of a glimpse."""
        raise NotImplementedError(f"{type(self).__name__} needs a recur method.")

    def update(self, features: Tensors, state: Tensors) -> Step:
        if self.phase != "encoder" or self.auxiliary is None:
            return self._with_stop(self.recur(features, state), features)
        logits, sums = self.auxiliary.classify(features["features"], state)
        if self.training:  # Skipping the LSTMs halves the training time.
            return staying(logits, features["location"], state | sums)
        return replace(self._with_stop(self.recur(features, state), features), logits=logits)

    def prepared(self, observation: Tensors) -> Tensors:
        """Return the observation with the entries that the heads add to it."""
        for head in self._heads():
            observation = observation | head.prepare(observation)
        return observation

    def answer(self, logits: Tensor, glimpse: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """Pass the classifier's logits through the heads. Also return the heads' new state."""
        new = Tensors()
        for head in self._heads():
            logits, own = head(logits, glimpse, state)
            new |= own
        return logits, new

    def initial_state(self, observation: Tensors) -> Tensors:
        state = Tensors()
        for level in LEVELS:
            if (cell := getattr(self, level)) is not None:
                widths = dict.fromkeys([level, f"{level}_cell"], cell.hidden_size)
                state |= zeros(observation, **widths)
        for part in self._parts():
            state |= part.initial_state(observation)
        return state

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        terms = super().loss_terms(episodes, recipe)
        for part in self._parts():
            for name, term in part.loss_terms(episodes, recipe).items():
                terms[name] = term + terms[name] if name in terms else term
        return terms

    def trace(self, state: Tensors) -> Tensors:
        traces = {level: state[level] for level in LEVELS if level in state}
        for part in self._parts():
            traces |= part.trace(state)
        return traces

    @cached_property
    def needs_boxes(self) -> bool:  # type: ignore[override]
        return any(part.needs_boxes for part in self._parts())

    @cached_property
    def reads_labels(self) -> bool:  # type: ignore[override]
        return any(part.reads_labels for part in self._parts())

    @property
    def teaches_stop(self) -> bool:  # type: ignore[override]
        return isinstance(self.stopper, Verifier)

    def _parts(self) -> list[Part]:
        return [child for child in self.children() if isinstance(child, Part)]

    def _heads(self) -> list[Head]:
        return [child for child in self.children() if isinstance(child, Head)]

    def _with_stop(self, step: Step, glimpse: Tensors) -> Step:
        if self.stopper is None:
            return step
        outputs = [step.state[level] for level in LEVELS if level in step.state]
        return self.stopper(step, glimpse, *outputs)
