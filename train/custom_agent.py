"""A complete agent that looks for a digit. Copy this file, and change it to write your own.

Its memory is a gated recurrent unit (GRU). Run it with: python train/custom_agent.py
"""

from pathlib import Path

import torch
import tyro
from torch import Tensor, nn
from torch.distributions import Normal

import eva_agents
import eva_gym
from eva_agents import Agent, Spec, Step

HIDDEN = 128


class GruAgent(Agent):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        pixels = spec.channels * spec.scales * spec.fovea**2
        self.what = nn.Sequential(nn.Linear(pixels, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN))
        self.where = nn.Linear(2, HIDDEN)
        self.core = nn.GRUCell(HIDDEN, HIDDEN)
        self.classifier = nn.Linear(HIDDEN, len(spec.classes))
        self.locator = nn.Linear(HIDDEN, 2)
        self.baseline = nn.Linear(HIDDEN, 1)

    def initial_state(self, observation: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the memory before the first glimpse, with one row for each image."""
        location = observation["location"]
        return {"hidden": location.new_zeros(len(location), HIDDEN)}

    def encode(self, observation: dict[str, Tensor]) -> Tensor:
        """Turn a glimpse and its location into features."""
        pixels = torch.cat([observation["fovea"], observation["periphery"]], dim=1).flatten(1)
        return (self.what(pixels) + self.where(observation["location"])).relu()

    def update(self, features: Tensor, state: dict[str, Tensor]) -> Step:
        """Add the features to the memory, name a class, and choose where to look next."""
        hidden = self.core(features, state["hidden"])
        return Step(
            logits=self.classifier(hidden),
            fixation=Normal(self.locator(hidden).tanh(), 0.15),  # (-1, -1) is the top left
            baseline=self.baseline(hidden.detach())[:, 0],  # the reward that it expects
            state={"hidden": hidden},
        )


def main(env: str = "EvaDigits-v0", epochs: int = 5, run_dir: Path | None = None) -> None:
    """Train the agent, load it back from its run folder, and evaluate it."""
    recipe = eva_agents.Recipe(epochs=epochs, batch_size=128)
    trained = eva_agents.train(GruAgent, env, recipe=recipe, run_dir=run_dir)

    agent = eva_agents.load(trained.run_dir, GruAgent)
    print(f"Test accuracy: {eva_gym.evaluate(agent, env, split='test').accuracy:.2%}")
    agent.fixations = "random"
    print(f"With random fixations: {eva_gym.evaluate(agent, env, split='test').accuracy:.2%}")


if __name__ == "__main__":
    tyro.cli(main)
