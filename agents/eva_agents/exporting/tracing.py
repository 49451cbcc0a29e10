"""Trace the start of an episode and one step of it, so that the time is the same for any length."""

import gc
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Tensors
from eva_agents.core.policy import own_choice
from eva_agents.exporting.scene import TracedScene, TracedWindows
from eva_gym.envs.canvas import canvas_of, strokes
from eva_gym.envs.sight import Sight
from eva_gym.sources.pictures import GREY_WEIGHTS

OPSET = 18


class Traced(NamedTuple):
    """A graph whose inputs are `pixels` and then `NAME/now` for each name in `carried`.

    Its outputs are `NAME/first` and `NAME/next` for each of those, `NAME/step` for each name in
    `recorded`, and `going_on`, which is false once every episode has stopped.
    """

    model: onnx.ModelProto
    carried: list[str]
    recorded: list[str]


def trace(agent: Agent, batched: bool) -> Traced:
    """Trace an agent and its retina. Without `batched`, the graph takes one image."""
    assert agent.image_size
    images = torch.zeros(1 + batched, *agent.image_size, 3, dtype=torch.uint8, device=agent.device)
    with _quietly_and_uncollected(), torch.no_grad():
        episode = _Episode(agent).eval()
        # Tracing would take inputs that share their memory for one.
        carried = {name: x.clone() for name, x in episode.start(images)[1].items()}
        recorded = ["scores", "fixations", *["evidence"] * agent.traces_evidence]
        outputs = [f"{name}/{when}" for when in ("first", "next") for name in carried]
        batch = {0: torch.export.Dim.DYNAMIC}
        program = torch.onnx.export(
            episode,
            (images,),
            kwargs={"now": carried},
            input_names=["pixels", *(f"{name}/now" for name in carried)],
            output_names=[*outputs, *(f"{name}/step" for name in recorded), "going_on"],
            dynamic_shapes=(batch, dict.fromkeys(carried, batch)) if batched else None,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return Traced(program.model_proto, list(carried), recorded)


@contextmanager
def _quietly_and_uncollected() -> Iterator[None]:
    """Hide the exporter's reports, and keep the garbage collector from scanning its objects."""
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            yield
    finally:
        gc.set_threshold(*thresholds)


class _Episode(nn.Module):
    """An episode on images (N, H, W, 3), with greedy fixations that start at the centre."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent, self.spec = agent, agent.spec

    def forward(self, images: Tensor, now: Tensors) -> list[Tensor]:
        sight, first = self.start(images)
        following, recorded = self.step(sight, now)
        going_on = (following["stopped"] == 0).any()
        outputs = [*first.values(), *(following[name] for name in first), *recorded, going_on]
        return [each.clone() for each in outputs]  # Each output needs a name of its own.

    def start(self, images: Tensor) -> tuple[Sight, Tensors]:
        """Return what is seen at first, and the values that one step hands on to the next."""
        spec = self.spec
        if spec.channels == 1:
            grey = images.double() * images.new_tensor(GREY_WEIGHTS, dtype=torch.double)
            images = grey.sum(dim=3, keepdim=True).round().byte()
        kind = TracedWindows if self.agent.sees_windows else TracedScene
        self._scene = kind(spec.retina, images, spec.contrast)
        zeros = torch.zeros(images.shape[0], 1, device=images.device)
        own = {"location": zeros.repeat(1, 2), "taken": zeros + 1, "stopped": zeros}
        own |= {"scores": zeros.repeat(1, len(spec.classes))}
        sight = Sight(self._scene, own["location"], replace(spec, canvas=None), False, {})
        observation, painted = self._observe(sight, own)
        state = self.agent.initial_state(observation)
        own |= {name: torch.zeros_like(each) for name, each in painted.items()}
        return sight, own | {f"state.{name}": each for name, each in state.items()}

    def step(self, sight: Sight, now: Tensors) -> tuple[Tensors, list[Tensor]]:
        agent, layout, location = self.agent, self.spec.action_layout, now["location"]
        sight.look(location, None)
        observation, painted = self._observe(sight, now)
        state = {name[6:]: each for name, each in now.items() if name.startswith("state.")}
        step = agent.step(observation, state)
        fixations, stopping = own_choice(agent, True, step, observation)
        actions = agent.as_actions(fixations, step.logits, location, stopping)

        moves, stopped = self.spec.moves_in(self.spec.image_size), now["stopped"] > 0
        following = {
            "location": moves.kept_inside(moves.aim(location, layout.move(actions))),
            "taken": now["taken"] + 1,
            "stopped": (stopped | (layout.stopping(actions)[:, None] > 0)).float(),
            "scores": torch.where(stopped, now["scores"], layout.scores(actions)),
        }
        recorded = [following["scores"], torch.where(stopped, torch.nan, location)]
        recorded += [agent.trace(step.state)["evidence"]] if agent.traces_evidence else []
        return following | painted | {f"state.{k}": x for k, x in step.state.items()}, recorded

    def _observe(self, sight: Sight, now: Tensors) -> tuple[Tensors, Tensors]:
        """Return the observation, and the canvas's strokes so far if there is one."""
        location, scene = now["location"], self._scene
        seen = sight.observe(location, np.ones(1), keep=False)
        seen["time"] = now["taken"] / self.spec.glimpses
        if not self.spec.canvas:
            return seen, {}
        painted = strokes(seen, location, scene.extent, scene.retina, self.spec.canvas)
        painted = painted + now.get("strokes", 0)
        return seen | {"canvas": canvas_of(painted)}, {"strokes": painted}
