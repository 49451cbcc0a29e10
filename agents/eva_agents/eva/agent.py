"""Algorithm 1: one glimpse of EVA. Numbers in brackets are the paper's equations."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Episodes, Step, Tensors
from eva_agents.core.recipe import Recipe
from eva_agents.core.spec import Spec
from eva_agents.eva import teaching
from eva_agents.eva.config import EvaConfig
from eva_agents.eva.gate import Gate, gate_penalties
from eva_agents.eva.variance import control_variance, first_variance, self_error, training_error
from eva_agents.parts.aids import RunningClassifier
from eva_agents.parts.encoder import GlimpseEncoder
from eva_agents.parts.layers import lstm, zeros
from eva_agents.parts.locator import Baseline, make_locator, staying
from eva_agents.parts.score_map import ScoreMap, Scout
from eva_agents.parts.stopper import Stopper
from eva_agents.parts.zoom import Zoom


class Eva(Agent):
    """A lower LSTM moves the eye, an upper one classifies, and a gate stands between them.

    In the phase "encoder" the auxiliary classifier answers, and only it and the encoder learn.
    With a score map, each glimpse also gives evidence of its own, which is added to the answer.
    """

    config_type = EvaConfig
    config: EvaConfig

    def __init__(self, spec: Spec, config: EvaConfig | None = None) -> None:
        config = config or EvaConfig()
        super().__init__(spec, config)
        self.reads_labels = config.error != "self"
        self.encoder = GlimpseEncoder(spec, config)
        features, classes = self.encoder.width, len(spec.classes)
        evidence = config.lower + features
        self.lower = lstm(features + config.context, config.lower)
        self.gate = Gate(evidence, config) if config.gate else None
        self.upper = lstm(2 * config.upper if config.gate else evidence, config.upper)
        self.classifier = nn.Linear(config.upper, classes)
        self.auxiliary = RunningClassifier(features, classes) if config.auxiliary else None
        inhibition = config.inhibition, config.inhibition_width
        self.scout, self.needs_boxes = None, config.score_map == "boxes"
        if config.score_map == "off":
            side = config.priority_side
            self.locator = make_locator(config.lower, config.head, side, spec, *inhibition)
        else:
            layers = config.scout_channels, config.scout_strides
            self.scout = Scout(spec.channels, *layers, config.cell, contrast=not self.needs_boxes)
            self.locator = ScoreMap(config.lower, spec, config.cell, *inhibition)
            self.evidence = nn.Linear(features, classes)
        self.zoom = Zoom(spec.channels, config.zoom) if config.zoom else None
        self.baseline = Baseline(config.lower + config.upper + 1, config.head)
        self.stopper = Stopper(config.lower + config.upper, config.head) if spec.stop else None

    def initial_state(self, observation: Tensors) -> Tensors:
        config, classes = self.config, len(self.spec.classes)
        zero = torch.zeros_like(observation["time"][:, 0])
        widths = {
            **dict.fromkeys(["lower", "lower_cell"], config.lower),
            **dict.fromkeys(["upper", "upper_cell", "gate"], config.upper),
        }
        state = {
            **zeros(observation, **widths, visited=config.priority_side**2),
            **zeros(observation, feature_sum=self.encoder.width, seen=1),
            **dict.fromkeys(["top_down", "bottom_up"], zero),
            **first_variance(zero, config),
            "probabilities": zero.new_full((len(zero), classes), 1 / classes),
        }
        if self.scout and isinstance(self.locator, ScoreMap):
            state |= self.locator.initial_state(observation, self.scout(observation["overview"]))
            state |= zeros(observation, evidence=classes, pooled=classes)
        return state

    def encode(self, observation: Tensors) -> Tensors:
        observation = observation | (self.zoom(observation["fovea"]) if self.zoom else {})
        features, context = self.encoder(observation)  # φ, ψ (3)
        return observation | {"features": features, "context": context}

    def update(self, features: Tensors, state: Tensors) -> Step:
        if self.phase != "encoder" or self.auxiliary is None:
            return self._recur(features, state)
        logits, sums = self.auxiliary.classify(features["features"], state)
        if self.training:  # which leaves out the LSTMs, and half of the time
            return staying(logits, features["location"], state | sums)
        step = self._recur(features, state)
        return replace(step, logits=logits, state=step.state | sums)

    def _recur(self, observation: Tensors, state: Tensors) -> Step:
        features, sigma = observation["features"], state["next_sigma"]  # φ, σ_t
        new = state | {"sigma": sigma}

        glimpse = torch.cat([features, observation["context"]], dim=1)  # s_t (3)
        lower, new["lower_cell"] = self.lower(glimpse, (state["lower"], state["lower_cell"]))  # (4)

        relayed = torch.cat([lower, features], dim=1)
        if self.gate is not None:
            relayed, gates = self.gate(relayed, sigma, state)  # U_t (9 to 15)
            new |= gates
        upper, new["upper_cell"] = self.upper(relayed, (state["upper"], state["upper_cell"]))
        logits, auxiliary, sums = self.classifier(upper), None, Tensors()  # (2)
        if self.auxiliary and self.config.skip:
            direct, sums = self.auxiliary.classify(features, state)
            logits = logits + direct
        elif self.auxiliary:
            auxiliary, sums = self.auxiliary.step(features, state)

        location = observation["location"]
        if isinstance(self.locator, ScoreMap):
            fixation, places = self.locator.look(lower, sigma, location, state)  # (5)
            new |= places | self._pooled(features, state)
            new |= {name: observation[name] for name in ("focus", "guesses") if self.zoom}
            # Boxes teach the evidence better than a scene's label can.
            logits = logits + (new["pooled"].detach() if self.needs_boxes else new["pooled"])
        else:
            fixation, new["visited"] = self.locator(lower, sigma, location, state["visited"])  # (5)

        probabilities = logits.detach().float().softmax(dim=1)
        if self.config.variance_control:
            beliefs = probabilities, state["probabilities"]
            if self.reads_labels and self.training:
                error = training_error(self.config.error, *beliefs, observation["label"])
            else:
                error = self_error(*beliefs)
            new |= control_variance(error, state, self.config)  # σ_{t+1} (6 to 8)

        new |= sums | {"lower": lower, "upper": upper, "probabilities": probabilities}
        baseline = self.baseline(lower, upper, observation["time"])
        cues = probabilities, observation["time"], fixation, lower, upper
        stop = self.stopper(*cues) if self.stopper else None
        return Step(logits, fixation, baseline, new, auxiliary, stop=stop)

    def _pooled(self, features: Tensor, state: Tensors) -> Tensors:
        """One sight of a box's object settles its class. Hints of a label add up."""
        evidence, pool = self.evidence(features), torch.maximum if self.needs_boxes else torch.add
        return {"evidence": evidence, "pooled": pool(state["pooled"], evidence)}

    def loss_terms(self, episodes: Episodes, recipe: Recipe) -> Tensors:
        terms = super().loss_terms(episodes, recipe)  # (16, 17)
        if self.gate is not None:
            states = [step.state for step in episodes.steps]
            gates = [
                torch.cat([each[name] for each in states]) for name in ("top_down", "bottom_up")
            ]
            terms |= gate_penalties(gates[0], gates[1], self.config)  # (18)
        if self.scout:
            teach = teaching.from_boxes if self.needs_boxes else teaching.from_labels
            terms |= teach(episodes, recipe)
        return terms

    def trace(self, state: Tensors) -> Tensors:
        """σ_t, both LSTMs' states, and the means of the gate and of its two inputs."""
        traces = {name: state[name] for name in ("sigma", "lower", "upper")}
        if self.gate is not None:
            traces["gate"] = state["gate"].mean(dim=1)
            traces |= {f"gate_{name}": state[name] for name in ("top_down", "bottom_up")}
        return traces
