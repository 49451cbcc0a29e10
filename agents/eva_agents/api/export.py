"""An agent and its retina as one ONNX graph."""

import json
import math
import os
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from eva_agents.core.agent import Agent
from eva_agents.core.registry import BUILT_IN, built_in_parent, kind_of
from eva_agents.exporting.graph import episode_graph, for_all_images, for_each_image
from eva_agents.exporting.resize import fitting_nodes
from eva_agents.exporting.tracing import trace
from eva_agents.runs.loading import load
from eva_gym.basics.writing import write_new
from eva_gym.sources.pictures import DRAFT, REDUCING_GAP, RESIZE_FILTER

# Each name also covers the other kinds that share its class.
EXPORTABLE = ("eva", "eva-photo", "eva-glance", "downscaled", "ram", "dram")
BATCHED_PIXELS = 128**2  # Batching larger images takes more memory and is no faster.


def export(agent: Agent | str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Export an agent and its retina to a new ONNX file, which gives the results of `predict`.

    The input `image` is uint8 (N, H, W, 3). An agent for large pictures takes any size, and other
    agents take the size that they were trained on. The outputs are the class probabilities `scores`
    (N, glimpses, classes) and the `fixations` (N, glimpses, 2), from -1 to 1. The metadata has
    `classes` as JSON, and `fit`, `resize` and `bit_depth`, which say how to prepare pictures.
    """
    agent = agent if isinstance(agent, Agent) else load(agent)
    size = _checked_size(agent)
    # A user's own parts may fix the size of the batch while they are traced, as len() does.
    batched = kind_of(type(agent)) in BUILT_IN and math.prod(size) <= BATCHED_PIXELS
    traced = trace(agent, batched)
    model, episode = traced.model, episode_graph(traced, agent.spec.glimpses)
    model.graph.CopyFrom(_whole_graph(episode, agent, size, batched))
    helper.set_model_props(model, _metadata(agent, size))
    write_new(Path(path), model.SerializeToString())


def takes_any_size(agent: Agent) -> bool:
    """Return whether the agent's exported graph resizes pictures itself."""
    return agent.takes_any_size and agent.preparation.fit != "crop"


def _whole_graph(
    episode: onnx.GraphProto, agent: Agent, size: tuple[int, int], batched: bool
) -> onnx.GraphProto:
    resizes = takes_any_size(agent)
    nodes, pixels = (
        (fitting_nodes(size, agent.preparation.fit), "fitted") if resizes else ([], "image")
    )
    nodes += (for_all_images if batched else for_each_image)(episode, pixels)
    shape = ["N", *("HW" if resizes else size), 3]
    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, shape)]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", agent.spec.glimpses, width])
        for name, width in {"scores": len(agent.spec.classes), "fixations": 2}.items()
    ]
    return helper.make_graph(
        nodes, "eva-gym", inputs, outputs, episode.initializer if batched else []
    )


def _metadata(agent: Agent, size: tuple[int, int]) -> dict[str, str]:
    preparation = agent.preparation
    values = {
        "classes": json.dumps(agent.spec.classes),
        "height": size[0],
        "width": size[1],
        "fit": preparation.fit,
        "resize": RESIZE_FILTER.name.lower(),
        "reducing_gap": REDUCING_GAP,
        "jpeg_draft": DRAFT,
        "bit_depth": preparation.bit_depth or "",
        "depth_is_inferred": int(preparation.depth_is_inferred),
        "pages": preparation.pages or "",
    }
    return {name: str(value) for name, value in values.items()}


def _checked_size(agent: Agent) -> tuple[int, int]:
    if not agent.spec.classes or agent.spec.has_target:
        raise ValueError("This agent cannot be exported: its answer is a place, and not a class.")
    reasons = {
        "only EVA and its variants, downscaled, RAM, MRAM and DRAM are supported": built_in_parent(
            type(agent)
        )
        not in EXPORTABLE,
        "an ONNX model needs one image size, and the agent was trained on several": agent.image_size
        is None,
        "it is a control, which does not choose its fixations": agent.fixations != "learned",
        "its saccades have random errors": agent.spec.saccade_noise,
        "it sees neither grey nor RGB": agent.spec.channels not in (1, 3),
    }
    for reason in (reason for reason, holds in reasons.items() if holds):
        raise ValueError(f"This agent cannot be exported: {reason}. Use eva-gym predict instead.")
    assert agent.image_size
    return agent.image_size
