"""Translate our options into the arguments of Stable-Baselines3's classes."""

import math
from typing import Any

from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC
from torch import nn, optim

from eva_agents.sb3.configs import OFF_POLICY, Sb3Config, Sb3Recipe
from eva_agents.sb3.extractor import GlimpseExtractor, SearchExtractor, TowerExtractor
from eva_agents.sb3.optimizer import MuonAndAdam

SAC_FEATURE_SCALE = 0.2  # Unscaled features would drown out the action in the critic's input.
CLASSES: dict[str, Any] = {
    "ppo": PPO,
    "a2c": A2C,
    "sac": SAC,
    "dqn": DQN,
    "recurrent-ppo": RecurrentPPO,
}


def policy_of(
    config: Sb3Config, observation_space: spaces.Space, steps: int, muon_gain: float = 0
) -> tuple[Any, dict[str, Any]]:
    """Return the policy's class and keywords, for episodes of length `steps`."""
    algorithm, glimpses = config.algorithm, isinstance(observation_space, spaces.Dict)
    recurrent, towers = algorithm == "recurrent-ppo", config.towers and glimpses
    layers = 1 if glimpses or recurrent else 2
    keywords: dict[str, Any] = {
        "net_arch": [config.hidden] * (int(algorithm == "dqn") if towers else layers),
        "activation_fn": nn.ReLU,
        "optimizer_class": optim.Adam,
    }
    if muon_gain:
        keywords |= {"optimizer_class": MuonAndAdam, "optimizer_kwargs": {"muon_gain": muon_gain}}
    if glimpses and "target" in observation_space.spaces:  # type: ignore[attr-defined]
        keywords["features_extractor_class"] = SearchExtractor
        keywords["features_extractor_kwargs"] = {"hidden": config.hidden}
    elif glimpses:
        sizes = {"channels": config.channels, "hidden": config.hidden}
        keywords["features_extractor_class"] = TowerExtractor if towers else GlimpseExtractor
        keywords["features_extractor_kwargs"] = sizes | ({"glimpses": steps} if towers else {})
    if algorithm not in OFF_POLICY:
        keywords["log_std_init"] = math.log(config.sigma)
    if algorithm == "sac" and towers:
        # Only the actor would train a shared extractor, so the one critic has its own.
        keywords |= {"net_arch": {"pi": [], "qf": [config.hidden] * 2}, "n_critics": 1}
        if keywords["features_extractor_class"] is TowerExtractor:
            keywords["features_extractor_kwargs"]["scale"] = SAC_FEATURE_SCALE
    if recurrent and towers:
        keywords |= {"shared_lstm": True, "enable_critic_lstm": False}
    if recurrent:
        keywords["lstm_hidden_size"] = config.hidden
    name = ("MultiInput" if glimpses else "Mlp") + ("LstmPolicy" if recurrent else "Policy")
    return CLASSES[algorithm].policy_aliases[name], keywords


def algorithm_keywords(config: Sb3Config, recipe: Sb3Recipe, glimpses: int) -> dict[str, Any]:
    """Return the algorithm's keywords. It plays one whole batch of episodes, and then learns."""
    steps = recipe.batch_size * glimpses
    batch = max(2, steps * recipe.passes // recipe.gradient_steps)
    common = {"learning_rate": lambda left: recipe.lr * left, "gamma": recipe.gamma}
    on_policy = {"n_steps": glimpses, "gae_lambda": recipe.gae_lambda, "ent_coef": recipe.ent_coef}
    on_policy["vf_coef"] = recipe.vf_coef
    # Choose a minibatch size that divides the steps. A leftover minibatch of one step could not
    # normalise its advantage.
    even = min(
        (n for n in range(2, steps + 1) if not steps % n),
        key=lambda n: abs(n - batch),
        default=steps,
    )
    ppo = on_policy | {"n_epochs": recipe.passes, "batch_size": even}
    off_policy = {
        "train_freq": glimpses,
        "gradient_steps": recipe.gradient_steps,
        "batch_size": batch,
        "buffer_size": max(recipe.buffer_size, steps),
        "learning_starts": 0,
        "tau": 0.05,
    }
    exploration = {"exploration_fraction": 0.5, "exploration_final_eps": 0.05}
    own: dict[str, dict[str, Any]] = {
        "ppo": ppo,
        "recurrent-ppo": ppo,
        "a2c": on_policy | {"normalize_advantage": True},
        "sac": off_policy | {"ent_coef": recipe.ent_coef},
        "dqn": off_policy | exploration | {"tau": 0.5, "target_update_interval": steps},
    }
    return common | own[config.algorithm]
