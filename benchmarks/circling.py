"""The simplest agent for ap-gym's rules: it circles the centre, and learns from a replay buffer."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from eva_agents.training.muon import Muon

RADIUS, TURN = 0.28, 0.62  # of the circle, where the image is 2 wide; radians a step
SIDE, SEEN = 32, slice(6, 26)  # of the image, and the part of it that the CNN reads
BATCH, PASSES = 250, 5


class Circling(nn.Module):
    """Its state is a canvas (N, C + 1, SIDE, SIDE), whose last channel marks what it has seen."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, pool in ((4, 48, 2), (48, 96, 2), (96, 192, 5)):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
            layers += [convolution, nn.MaxPool2d(pool), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.cnn = nn.Sequential(*layers, nn.Flatten(), nn.Linear(192, 10))

    def forward(self, canvases: Tensor) -> Tensor:
        return self.cnn(canvases.contiguous(memory_format=torch.channels_last))

    @torch.no_grad()
    def predict(self, observation: Any, state: Any, episode_start: Any, deterministic: bool) -> Any:
        moves, canvas = look(observation, state)
        scores = np.full((len(moves), 10), 0.1, np.float32)
        if observation["time"].max() == 1:
            scores = self.eval()(torch.tensor(canvas[:, :, SEEN, SEEN])).softmax(dim=1).numpy()
        return np.c_[moves, scores], canvas


def look(observation: Any, canvas: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The next moves, and the canvas with this glimpse painted at the nearest whole pixel."""
    fovea, location = observation["fovea"], observation["location"]
    count, channels, side, _ = fovea.shape
    if canvas is None:
        canvas = np.zeros((count, channels + 1, SIDE, SIDE), np.float32)
    corners = np.rint((location + 1) * SIDE / 2 - side / 2).astype(int)
    for own, glimpse, (x, y) in zip(canvas, fovea, corners, strict=True):
        own[:-1, y : y + side, x : x + side] = 2 * glimpse - 1
        own[-1, y : y + side, x : x + side] = 1
    angle = np.arctan2(location[:, 1], location[:, 0]) + TURN
    way = RADIUS * np.c_[np.cos(angle), np.sin(angle)] - location
    return (way / np.linalg.norm(way, axis=1, keepdims=True)).astype(np.float32), canvas


def train(env: str, steps: int, seed: int, augment: bool) -> Circling:
    """Play `steps` steps, keep each episode's last canvas with its label, and learn from those."""
    envs: Any = gym.make_vec(env, BATCH, augment=augment)
    glimpses, kept = envs.unwrapped.core.config.glimpses, []
    for number in range(steps // (glimpses * BATCH)):
        observation, canvas = envs.reset(seed=None if number else seed)[0], None
        for _ in range(glimpses):
            moves, canvas = look(observation, canvas)
            observation, *_, info = envs.step(np.c_[moves, np.ones((BATCH, 10), np.float32)])
        assert canvas is not None
        kept.append((torch.tensor(canvas[:, :, SEEN, SEEN]).half(), torch.tensor(info["label"])))
    canvases, labels = map(torch.cat, zip(*kept, strict=True))

    torch.manual_seed(seed)
    agent = Circling()
    kernels = [weight for weight in agent.parameters() if weight.ndim == 4]
    rest = [weight for weight in agent.parameters() if weight.ndim < 4]
    rates = {Muon(kernels, 0, 0.01): 0.03, torch.optim.Adam(rest): 0.005}
    batches = [rows for _ in range(PASSES) for rows in torch.randperm(len(labels)).split(BATCH)]
    for number, rows in enumerate(batches):
        agent.zero_grad()
        nn.functional.cross_entropy(agent(canvases[rows].float()), labels[rows]).backward()
        for optimizer, rate in rates.items():
            optimizer.param_groups[0]["lr"] = rate * (1 - number / len(batches))
            optimizer.step()
    return agent
