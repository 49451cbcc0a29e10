"""Algorithm 1: one glimpse of EVA. Numbers in brackets are the paper's equations."""

import torch

from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.spec import Spec
from eva_agents.eva.config import EvaConfig
from eva_agents.eva.gate import AttentionGate, OpenGate
from eva_agents.eva.variance import FixedVariance, VarianceControl
from eva_agents.parts.auxiliary import make_auxiliary
from eva_agents.parts.encoder import make_encoder
from eva_agents.parts.evidence import EvidenceFromBoxes, EvidenceFromLabels
from eva_agents.parts.interfaces import Encoder, Gate, Locator
from eva_agents.parts.layers import Classifier, lstm
from eva_agents.parts.locator import Baseline, make_locator
from eva_agents.parts.recurrent import RecurrentAgent
from eva_agents.parts.score_map import MapFromBoxes, MapFromLabels
from eva_agents.parts.search import TargetMap
from eva_agents.parts.stopper import make_stopper
from eva_agents.parts.zoom import Zoom

# For each value of `score_map`, the locator and the head that pools the glimpses' evidence.
SCORE_MAPS = {"boxes": MapFromBoxes, "labels": MapFromLabels, "target": TargetMap}
EVIDENCE = {"boxes": EvidenceFromBoxes, "labels": EvidenceFromLabels}


class Eva(RecurrentAgent):
    """The EVA agent. A lower LSTM moves the eye, an upper one classifies, and a gate joins them.

    To replace a part, subclass this and override `make_encoder`, `make_gate` or `make_locator`.
    """

    config_type = EvaConfig
    """The dataclass of EVA's options."""
    config: EvaConfig
    """The options that this agent was built with."""

    def __init__(self, spec: Spec, config: EvaConfig | None = None) -> None:
        config = config or EvaConfig()
        super().__init__(spec, config)
        self.encoder = self.make_encoder()
        """The part that turns a glimpse into features (equation 3)."""
        features, classes = self.encoder.width, len(spec.classes)
        self.lower = lstm(features + self.encoder.context_width, config.lower)
        """The lower LSTM, whose output chooses the next fixation (equation 4)."""
        self.gate = self.make_gate(config.lower + features)
        """The part that controls what reaches the upper LSTM (equations 9 to 15)."""
        self.upper = lstm(self.gate.width, config.upper)
        """The upper LSTM, whose output is classified."""
        self.classifier = Classifier(config.upper, classes)
        """The head that turns the upper LSTM's output into class logits (equation 2)."""
        self.auxiliary = make_auxiliary(config.auxiliary, features, classes, config.skip)
        """An optional head that classifies directly from the glimpses' features."""
        self.locator = self.make_locator(config.lower)
        """The part that gives the distribution over the next fixation (equation 5)."""
        self.variance = (VarianceControl if config.variance_control else FixedVariance)(
            spec, config
        )
        """The part that sets σ, the spread of the next fixation (equations 6 to 8)."""

        # The paper has no evidence, zoom or stopper head.
        evidence = EVIDENCE.get(config.score_map)
        self.evidence = evidence(features, spec) if evidence else None
        """An optional head that pools the glimpses' evidence, for use with a score map."""
        self.zoom = Zoom(spec, config.zoom) if config.zoom else None
        """An optional part that magnifies each glimpse's object before it is encoded."""
        self.baseline = Baseline(config.lower + config.upper + 1, config.head)
        """The head that estimates the return, as the baseline for REINFORCE (equation 16)."""
        self.stopper = make_stopper(spec, features, config.lower + config.upper, config.head)
        """The head that decides when to stop, if the environment allows stopping."""

    def encode(self, observation: Tensors) -> Tensors:
        """Return the observation with the encoder's `features` and `context` added."""
        observation = self.prepared(observation)
        features, context = self.encoder(observation)  # φ, ψ (3)
        return observation | {"features": features, "context": context}

    def recur(self, glimpse: Tensors, state: Tensors) -> Step:
        """Run one step of the paper's Algorithm 1 on an encoded glimpse."""
        features, sigma = glimpse["features"], state["next_sigma"]  # φ, σ_t

        sensed = torch.cat([features, glimpse["context"]], dim=1)  # s_t (3)
        lower, lower_cell = self.lower(sensed, (state["lower"], state["lower_cell"]))  # h¹_t (4)

        evidence = torch.cat([lower, features], dim=1)
        relayed, gate_state = self.gate(evidence, sigma, state)  # U_t (9 to 15)
        upper, upper_cell = self.upper(relayed, (state["upper"], state["upper_cell"]))  # h²_t

        logits, heads_state = self.answer(self.classifier(upper), glimpse, state)  # (2)
        fixation, locator_state = self.locator(lower, sigma, glimpse["location"], state)  # (5)
        variance_state = self.variance(logits, glimpse, state)  # σ_{t+1} (6 to 8)
        baseline = self.baseline(lower, upper, glimpse["time"])  # b_t (16)

        new = {"lower": lower, "lower_cell": lower_cell, "upper": upper, "upper_cell": upper_cell}
        new |= gate_state | heads_state | locator_state | variance_state
        return Step(logits, fixation, baseline, state | new)

    def trace(self, state: Tensors) -> Tensors:
        """Return σ_t, the outputs of both LSTMs, and what the parts trace."""
        return {"sigma": state["sigma"], **super().trace(state)}

    def make_encoder(self) -> Encoder:
        """Return the part that turns a glimpse into features."""
        return make_encoder(self.spec, self.config)

    def make_gate(self, inputs: int) -> Gate:
        """Return the part between the two LSTMs, whose evidence is `inputs` wide."""
        return AttentionGate(inputs, self.config) if self.config.gate else OpenGate(inputs)

    def make_locator(self, inputs: int) -> Locator:
        """Return the part that chooses fixations, from an LSTM's output that is `inputs` wide."""
        config = self.config
        if score_map := SCORE_MAPS.get(config.score_map):
            return score_map(inputs, self.spec, config)
        inhibition = config.inhibition, config.inhibition_width
        return make_locator(inputs, config.head, config.priority_side, self.spec, *inhibition)
