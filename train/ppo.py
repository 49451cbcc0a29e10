"""PPO in one file, in the manner of CleanRL. Copy it and change anything.

It learns from the reward alone, and takes nothing from eva-gym but the environment and `evaluate`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tyro
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

import eva_gym


@dataclass(frozen=True)
class Args:
    """Train PPO on one of the easy ids."""

    env_id: str = "EvaMNISTEasy-v0"
    """The id of an environment with MultiDiscrete actions."""
    seed: int = 0
    """The random seed."""
    total_timesteps: int = 3_000_000
    """The number of environment steps to train for."""
    num_envs: int = 256
    """The number of parallel environments."""
    num_steps: int = 6
    """The number of steps of each environment in a rollout."""
    num_minibatches: int = 4
    """The number of minibatches in a rollout."""
    update_epochs: int = 2
    """The number of passes over each rollout."""
    learning_rate: float = 2e-3
    """The initial learning rate, which falls linearly to zero."""
    gamma: float = 0.5
    """The discount factor."""
    gae_lambda: float = 0.5
    """The λ of generalised advantage estimation."""
    clip_coef: float = 0.2
    """How far the probability ratio may move from 1 before it is clipped."""
    ent_coef: float = 0.01
    """The weight of the entropy bonus."""
    vf_coef: float = 0.5
    """The weight of the value loss."""
    max_grad_norm: float = 0.5
    """The norm to which gradients are clipped."""
    log_dir: Path | None = None
    """The folder for TensorBoard's logs. The default is a new folder under runs/."""


class Agent(nn.Module):
    """An MLP on the flattened observation, with a categorical head for each entry of the action."""

    def __init__(self, inputs: int, choices: list[int]) -> None:
        super().__init__()
        self.choices = choices
        layers = nn.Linear(inputs, 256), nn.LayerNorm(256), nn.ReLU(), nn.Linear(256, 128)
        self.body = nn.Sequential(*layers, nn.ReLU())
        self.actor, self.critic = nn.Linear(128, sum(choices)), nn.Linear(128, 1)

    def forward(self, observations: Tensor) -> tuple[list[Categorical], Tensor]:
        features = self.body(observations)
        heads = self.actor(features).split(self.choices, dim=1)
        return [Categorical(logits=head) for head in heads], self.critic(features)[:, 0]

    @torch.no_grad()
    def predict(self, observation: Any, state: Any, episode_start: Any, deterministic: bool) -> Any:
        """Choose actions through Stable-Baselines3's interface, for `eva_gym.evaluate`."""
        heads, _ = self(flattened(observation))
        return torch.stack(
            [h.mode if deterministic else h.sample() for h in heads], 1
        ).numpy(), None


def flattened(observation: dict[str, np.ndarray]) -> Tensor:
    return torch.cat([torch.as_tensor(x).flatten(1) for x in observation.values()], dim=1)


def log_prob(heads: list[Categorical], actions: Tensor) -> Tensor:
    return torch.stack([h.log_prob(a) for h, a in zip(heads, actions.T, strict=True)]).sum(dim=0)


def update(agent: Agent, optimizer: Any, batch: list[Tensor], args: Args) -> None:
    for _ in range(args.update_epochs):
        for rows in torch.randperm(len(batch[0])).chunk(args.num_minibatches):
            observations, actions, old_log_probs, advantages, returns = (x[rows] for x in batch)
            heads, values = agent(observations)
            ratios = (log_prob(heads, actions) - old_log_probs).exp()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            clipped = ratios.clamp(1 - args.clip_coef, 1 + args.clip_coef)
            policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
            entropy = torch.stack([head.entropy().mean() for head in heads]).sum()
            value_loss = (values - returns).square().mean()
            optimizer.zero_grad()
            (policy_loss - args.ent_coef * entropy + args.vf_coef * value_loss).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), args.max_grad_norm)
            optimizer.step()


def train(args: Args, writer: SummaryWriter) -> Agent:
    torch.manual_seed(args.seed)
    # In this mode every step is a real one: the last of an episode returns the next one's start.
    made = gym.make_vec(args.env_id, args.num_envs, autoreset_mode="SameStep")
    envs: Any = gym.wrappers.vector.RecordEpisodeStatistics(made)
    if not isinstance(envs.single_action_space, gym.spaces.MultiDiscrete):
        raise SystemExit(f"{args.env_id} has no MultiDiscrete actions. Use an easy id.")
    observation = flattened(envs.reset(seed=args.seed)[0])
    agent = Agent(observation.shape[1], envs.single_action_space.nvec.tolist())
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5)
    iterations = max(1, args.total_timesteps // (args.num_envs * args.num_steps))

    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - iteration / iterations)
        steps = []
        with torch.no_grad():
            for _ in range(args.num_steps):
                heads, value = agent(observation)
                action = torch.stack([head.sample() for head in heads], dim=1)
                seen, reward, terminated, _, _ = envs.step(action.numpy())
                outcome = torch.tensor(reward), torch.tensor(~terminated)
                steps.append((observation, action, log_prob(heads, action), value, *outcome))
                observation = flattened(seen)
            *batch, values, rewards, going_on = map(torch.stack, zip(*steps, strict=True))
            next_values = torch.cat([values[1:], agent(observation)[1][None]])

        advantages = rewards + args.gamma * next_values * going_on - values
        for t in reversed(range(args.num_steps - 1)):
            advantages[t] += args.gamma * args.gae_lambda * going_on[t] * advantages[t + 1]
        batch += [advantages, advantages + values]
        update(agent, optimizer, [x.flatten(0, 1) for x in batch], args)

        if (iteration + 1) % 50 == 0 or iteration + 1 == iterations:
            step = (iteration + 1) * args.num_envs * args.num_steps
            accuracy = eva_gym.evaluate(agent, args.env_id, split="val").accuracy
            writer.add_scalar("charts/episodic_return", np.mean(envs.return_queue or 0), step)
            writer.add_scalar("accuracy/val", accuracy, step)
            print(f"step {step:,}: validation accuracy {accuracy:.2%}")
    return agent


if __name__ == "__main__":
    args = tyro.cli(Args)
    with SummaryWriter(args.log_dir, comment=f"-ppo-{args.env_id}") as writer:
        agent = train(args, writer)
    print(f"Test accuracy: {eva_gym.evaluate(agent, args.env_id).accuracy:.2%}")
