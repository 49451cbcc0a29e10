"""An agent and its retina as one ONNX graph."""

import io
import json
import logging
import os
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from eva_agents.api.export_resize import fitting_nodes
from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.playing import Seen, play
from eva_agents.core.policy import own_choice
from eva_agents.core.registry import built_in_parent
from eva_agents.runs.loading import load
from eva_gym.basics.writing import write_new
from eva_gym.envs.retina import Retina
from eva_gym.envs.scene import Scene, margins
from eva_gym.envs.sight import Sight
from eva_gym.sources.contrast import SKETCH, with_contrast
from eva_gym.sources.pictures import DRAFT, GREY_WEIGHTS, REDUCING_GAP, RESIZE_FILTER

EXPORTABLE = ("eva", "eva-photo", "eva-glance", "downscaled", "ram", "dram")
# Each stands for all kinds of its class.
OPSET = 18
OUTPUTS = ["scores", "fixations"]


def export(agent: Agent | str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Write a new ONNX file, which does what `predict` does.

    Its input `image` is uint8 (N, H, W, 3). An agent for large pictures takes any size, and the
    others the run's own. Its outputs are `scores` (N, glimpses, classes), which
    are probabilities, and `fixations` (N, glimpses, 2) in ±1. Its metadata has `classes` as JSON,
    and says how pictures are brought to that size: `fit`, `resize` and `bit_depth`.
    """
    agent = agent if isinstance(agent, Agent) else load(agent)
    size = _checked_size(agent)
    image = torch.zeros(1, *size, 3, dtype=torch.uint8, device=agent.device)
    for name in ("torch.onnx", "onnxscript"):  # which report what they leave unoptimised
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), torch.no_grad():
        episode = _Episode(agent).eval()
        program = torch.onnx.export(episode, (image,), opset_version=OPSET, verbose=False)
    assert program is not None
    model = _for_each_image(program.model_proto, agent, size)
    metadata = {"classes": json.dumps(agent.spec.classes), "fit": agent.preparation.fit}
    metadata |= {"resize": RESIZE_FILTER.name.lower(), "reducing_gap": str(REDUCING_GAP)}
    metadata |= {"jpeg_draft": str(DRAFT), "bit_depth": str(agent.preparation.bit_depth or "")}
    metadata |= {"height": str(size[0]), "width": str(size[1])}
    helper.set_model_props(model, metadata)
    write_new(Path(path), model.SerializeToString())


def _checked_size(agent: Agent) -> tuple[int, int]:
    if not agent.spec.classes or agent.spec.has_target:
        raise ValueError("This agent cannot be exported: its answer is a place, and not a class.")
    reasons = {
        "only EVA's kinds, downscaled, RAM, MRAM and DRAM can be": built_in_parent(type(agent))
        not in EXPORTABLE,
        "a graph has one size of image, and its images had many": agent.image_size is None,
        "it is a control, which does not choose its fixations": agent.fixations != "learned",
        "its saccades have random errors": agent.spec.saccade_noise,
        "it sees neither grey nor RGB": agent.spec.channels not in (1, 3),
    }
    for reason in (reason for reason, holds in reasons.items() if holds):
        raise ValueError(f"This agent cannot be exported: {reason}. Use eva-gym predict instead.")
    assert agent.image_size
    return agent.image_size


class _OneImage(Scene):
    def _windows(self, rows: Tensor, corners: Tensor, side: int, stride: int) -> Tensor:
        """`unfold` is a view in torch, and in ONNX a copy of every window that an image has."""
        xs, ys = corners[0, :, None] + self._border + torch.arange(side, device=corners.device)
        square = self._planes.index_select(2, ys).index_select(3, xs)
        return square.unflatten(2, (-1, stride)).movedim(3, 0)


class _LargeScene(_OneImage):
    """It gives what `WindowScene` does, whose overview is made by Pillow before any contrast."""

    def __init__(self, retina: Retina, image: Tensor, contrast: float) -> None:
        self._original, self._contrast = image, contrast
        if contrast != 1:
            self._mean = _shrunk(image, *(min(side, SKETCH) for side in image.shape[1:3])).mean()
        super().__init__(retina, self._contrasted(image))

    def overview(self, shape: tuple[int, int], stretch: bool) -> Tensor:
        _, height, width, _ = self._original.shape
        top, left = (0, 0) if stretch else margins((height, width), shape)
        small = self._contrasted(_shrunk(self._original, shape[0] - 2 * top, shape[1] - 2 * left))
        return functional.pad(small.movedim(3, 1) / 255, (left, left, top, top))

    def _contrasted(self, image: Tensor) -> Tensor:
        return image if self._contrast == 1 else with_contrast(image, self._contrast, self._mean)


def _shrunk(image: Tensor, height: int, width: int) -> Tensor:
    """An image (1, H, W, C), averaged down as by Pillow, which rounds after each axis."""
    planes = image.movedim(3, 1).float()
    for pixels, cells in ((image.shape[2], width), (image.shape[1], height)):
        planes = (planes @ planes.new_tensor(_box_weights(pixels, cells)) + 0.501).floor().mT
    return planes.movedim(1, 3)


def _box_weights(pixels: int, cells: int) -> np.ndarray:
    identity = Image.fromarray(np.eye(pixels, dtype=np.float32))
    return np.array(identity.resize((cells, pixels), Image.Resampling.BOX))


class _Episode(nn.Module):
    """One image (1, H, W, 3), looked at greedily from its centre."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        agent, spec = self.agent, self.agent.spec
        if spec.channels == 1:
            grey = image.double() * image.new_tensor(GREY_WEIGHTS, dtype=torch.double)
            image = grey.sum(dim=3, keepdim=True).round().byte()
        if agent.sees_windows:
            scene: Scene = _LargeScene(spec.retina, image, spec.contrast)
        else:
            scene = _OneImage(
                spec.retina, image if spec.contrast == 1 else with_contrast(image, spec.contrast)
            )
        moves, location = spec.moves_in(spec.image_size), torch.zeros(1, 2, device=image.device)
        sight = Sight(scene, location, spec, mixed_sizes=False, cues={})
        scores, fixations, stopped = list[Tensor](), list[Tensor](), location[:, :1] > 0
        layout = spec.action_layout

        def observe() -> Tensors:
            return sight.observe(location, np.array([len(scores) + 1]), keep=False)

        def look(step: Step, actions: Tensor) -> Seen | None:
            nonlocal location, stopped
            believed = layout.scores(actions)
            scores.append(torch.where(stopped, scores[-1], believed) if scores else believed)
            fixations.append(torch.where(stopped, torch.nan, location))
            if len(scores) == spec.glimpses:
                return None
            stopped = stopped | (layout.stopping(actions)[:, None] > 0)
            location = moves.kept_inside(moves.aim(location, layout.move(actions)))
            sight.look(location, None)
            return Seen(observe())

        play(agent, observe(), partial(own_choice, agent, True), look)
        return torch.cat(scores), torch.cat(fixations)


def _for_each_image(model: onnx.ModelProto, agent: Agent, size: tuple[int, int]) -> onnx.ModelProto:
    """A loop around the graph, since tracing has fixed its batch at one."""
    body = onnx.compose.add_prefix_graph(model.graph, "episode/")
    for node in body.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    resizes = agent.takes_any_size and agent.preparation.fit != "crop"
    nodes = [
        *(fitting_nodes(size, agent.preparation.fit) if resizes else []),
        helper.make_node("Constant", [], ["axes"], value_ints=[1]),
        helper.make_node("Unsqueeze", ["fitted" if resizes else "image", "axes"], ["batches"]),
        helper.make_node("Scan", ["batches"], OUTPUTS, body=body, num_scan_inputs=1),
    ]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", agent.spec.glimpses, width])
        for name, width in zip(OUTPUTS, (len(agent.spec.classes), 2), strict=True)
    ]
    image = helper.make_tensor_value_info(
        "image", TensorProto.UINT8, ["N", *("HW" if resizes else size), 3]
    )
    model.graph.CopyFrom(helper.make_graph(nodes, "eva-gym", [image], outputs))
    return model
