"""Pictures a second of eva-glance, beside its backbone on every tile of the picture (one core).

The times do not depend on the weights, so nothing is trained or downloaded. Each agent has the
sizes with which training starts at that working size. Pictures are in memory, and the tiles' times
include neither cutting them out nor normalising them.
"""

import math
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import timm
import torch
from measuring import report, seconds_for, session_of

import eva_agents
from eva_agents.glance.agent import EvaGlance
from eva_agents.glance.config import GlanceConfig
from eva_agents.glance.networks import BACKBONE
from eva_agents.glance.sizes import sensing_for
from eva_gym.sources.windowed import PictureList

SIZES = ((800, 1360), (2530, 4300))  # The second has ten times the area.
CLASSES = tuple("abcdefgh")
TILE, PICTURES = 224, 8
TILE_BATCHES = (1, 4, 16)  # The quickest counts.


@torch.inference_mode()
def seconds_a_tile(folder: Path) -> dict[str, float]:
    network: Any = timm.create_model(BACKBONE, num_classes=len(CLASSES)).eval()
    batches = [torch.rand(count, 3, TILE, TILE) for count in TILE_BATCHES]
    with warnings.catch_warnings(action="ignore"):
        how: Any = {"input_names": ["tiles"], "dynamic_shapes": ({0: torch.export.Dim.DYNAMIC},)}
        torch.onnx.export(network, (batches[-1],), folder / "tiles.onnx", verbose=False, **how)
    session = session_of(folder / "tiles.onnx")
    network.to(memory_format=torch.channels_last)
    calls = {
        "torch": lambda x: partial(network, x.contiguous(memory_format=torch.channels_last)),
        "ONNX Runtime": lambda x: partial(session.run, None, {"tiles": x.numpy()}),
    }
    return {
        name: min(seconds_for(call(x), 1) / len(x) for x in batches) for name, call in calls.items()
    }


def seconds_a_picture(size: tuple[int, int], folder: Path) -> dict[str, float]:
    pixels = np.random.default_rng(0).integers(0, 256, (PICTURES, *size, 3), np.uint8)
    source = PictureList(list(pixels), np.zeros(PICTURES, int), CLASSES)
    spec = eva_agents.Spec.of(gym.make("EvaImages-v0", images=source, **sensing_for(size, True)))
    agent = EvaGlance(spec, GlanceConfig(pretrained=False)).eval()
    eva_agents.export(agent, graph := folder / f"{size[0]}.onnx")
    calls: Any = {
        "torch": partial(eva_agents.predict, agent, list(pixels)),
        "ONNX Runtime": partial(session_of(graph).run, None, {"image": pixels}),
    }
    return {name: seconds_for(call) / PICTURES for name, call in calls.items()}


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        a_tile = seconds_a_tile(Path(folder))
        for size in SIZES:
            tiles = math.prod(math.ceil(side / TILE) for side in size)
            rows += [
                {
                    "Picture": "{1}×{0}".format(*size),
                    "Run by": name,
                    "eva-glance, pictures a second": 1 / seconds,
                    "Every tile, pictures a second": 1 / (tiles * a_tile[name]),
                    "Ratio": tiles * a_tile[name] / seconds,
                }
                for name, seconds in seconds_a_picture(size, Path(folder)).items()
            ]
    report("tiles", rows)


if __name__ == "__main__":
    main()
