"""The options and presets of Stable-Baselines3's algorithms."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, get_args

import tyro

from eva_agents.core.recipe import Budget, check_options
from eva_agents.core.regimes import Regime, regime_of
from eva_agents.core.registry import Presets
from eva_agents.parts.options import ClassifierOptions, check_sigma, check_widths
from eva_gym.envs.properties import Properties
from eva_gym.wrappers.discrete import Answers

Algorithm = Literal["ppo", "a2c", "sac", "dqn", "recurrent-ppo"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)


@dataclass(frozen=True)
class Sb3Config(ClassifierOptions):
    """The policy. Without --classifier, it must also learn to classify from the reward alone."""

    algorithm: Annotated[Algorithm, tyro.conf.Suppress] = "ppo"
    grid: int = 5
    """The side of the grid of discrete fixations; 0 for continuous actions."""
    answers: Answers = "instead"
    """How a discrete action names a class: instead of a move, beside it, or as one joint choice."""
    canvas: int = 16
    """The side of the canvas that the agent paints if the environment has none. 0 turns it off."""
    channels: tuple[int, int] = (24, 48)
    """The channels of the two convolutions that read the canvas, or the glimpse if there is none.
    """
    towers: bool = False
    """Read the canvas and the glimpse with separate CNNs, without pooling."""
    hidden: int = 128
    """The number of units in each hidden layer, and in the LSTM."""
    sigma: float = 0.3
    """The initial standard deviation of continuous actions, for PPO and A2C."""

    def __post_init__(self) -> None:
        check_options(self)
        check_widths(self, "hidden")
        check_sigma(self.sigma)
        if self.algorithm == ("sac" if self.grid else "dqn"):
            raise ValueError(
                "SAC needs continuous actions (--grid 0), and DQN needs a grid (--grid above 0)."
            )


@dataclass(frozen=True)
class Sb3Recipe(Budget):
    """Training settings. Each batch of episodes is followed by a few gradient steps."""

    trainer: ClassVar[str] = "eva_agents.sb3.trainer:Sb3Trainer"
    has_bfloat16: ClassVar[bool] = False

    lr: float = 2e-3
    """Adam's learning rate, which falls to zero over the run."""
    gradient_steps: int = 4
    """Gradient steps after each batch. PPO splits its passes among them; A2C always takes one."""
    passes: int = 2
    """How many times each step is used for learning, on average. A2C always uses it once."""
    gamma: float = 1.0
    """The discount factor γ."""
    gae_lambda: float = 0.9
    """The λ of generalised advantage estimation (GAE), for PPO and A2C."""
    ent_coef: float = 0.01
    """The weight of the entropy bonus, for all but DQN."""
    buffer_size: int = 50_000
    """The number of steps in the replay buffer, for SAC and DQN."""
    vf_coef: float = 0.5
    """The weight of the critic's loss, for PPO and A2C."""
    muon_gain: float = 0.0
    """Train the hidden layers with Muon, at this multiple of Adam's rate. 0 uses only Adam."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self, "gradient_steps", "passes", "buffer_size")
        self.check_shares("gamma", "gae_lambda")


# Changes to the recipe's defaults. When the policy also answers, nearly all the signal is in the
# last step. λ = 0 keeps that step's noisy reward out of the earlier steps.
_ANSWERING: dict[str, Any] = {"gae_lambda": 0.0, "passes": 1}
# A frozen classifier's confidence shows how useful a glimpse was, so the critic is reliable.
_LOOKING: dict[str, Any] = {"gae_lambda": 0.3, "ent_coef": 0.0}
_REPLAYING: dict[str, Any] = {"passes": 1, "lr": 1e-3}
_OWN: dict[Algorithm, dict[str, Any]] = {
    "a2c": {"batch_size": 64},
    "sac": _REPLAYING | {"ent_coef": 0.002},
    "dqn": _REPLAYING,
}
OFF_POLICY = ("sac", "dqn")
FIXATIONS_ONLY = "fixations-only"

# Settings for the easy ids. `_EASY` lists changes to the config and to the recipe, by algorithm and
# then by regime. Training takes 10 to 17 minutes on one core.
_EASY_CONFIG = Sb3Config(grid=4, answers="beside", towers=True, channels=(16, 32))
_EASY_RECIPE = Sb3Recipe(
    epochs=20,
    augment=False,
    lr=3e-3,
    gradient_steps=6,
    passes=1,
    gamma=0.9,
    gae_lambda=0,
    ent_coef=0.15,
    vf_coef=2,
    muon_gain=4,
)
_EASY_REPLAY = {"epochs": 10, "lr": 1e-3, "muon_gain": 10, "gradient_steps": 4, "gamma": 0.2}
_SAC = {"epochs": 7, "batch_size": 64, "gradient_steps": 2, "passes": 2, "lr": 2e-3}

_SEARCH = {"epochs": 3, "batch_size": 128, "gamma": 0.85, "gae_lambda": 0.5}
_SEARCH |= {"muon_gain": 0, "ent_coef": 0.01, "vf_coef": 0.5}
_WIDER = {"channels": (32, 32)}
_HARDER = {"epochs": 10, "muon_gain": 5, "gradient_steps": 8, "ent_coef": 0.05}
_EASY: dict[str | Regime, tuple[dict[str, Any], dict[str, Any]]] = {
    "ppo": ({}, {}),
    "recurrent-ppo": ({}, {"epochs": 12, "batch_size": 128, "gradient_steps": 3}),
    "a2c": ({}, {"epochs": 16, "batch_size": 64}),
    "dqn": ({"grid": 3, "answers": "joint"}, _EASY_REPLAY | {"batch_size": 64, "passes": 2}),
    "sac": ({}, _EASY_REPLAY | _SAC | {"ent_coef": 0.002, "gamma": 0.5}),
    Regime.SEARCH: ({"grid": 6, "hidden": 32}, _SEARCH),
    Regime.SMALL_CANVAS: ({}, {"epochs": 100, "validate_every": 10}),
    Regime.CLUTTERED_CANVAS: (_WIDER, _HARDER | {"gamma": 0.3, "gae_lambda": 0.5, "vf_coef": 1}),
    Regime.MANY_COLOUR: (_WIDER, _HARDER | {"gamma": 0.5}),
}


def _easy(algorithm: Algorithm, env: Properties) -> tuple[Sb3Config, Sb3Recipe]:
    options, how = (
        {**a, **b}
        for a, b in zip(_EASY[algorithm], _EASY.get(regime_of(env), ({}, {})), strict=True)
    )
    options |= {"grid": 0} if algorithm == "sac" else {}
    return replace(_EASY_CONFIG, algorithm=algorithm, **options), replace(_EASY_RECIPE, **how)


def sb3_presets(algorithm: Algorithm, env: Properties) -> Presets:
    def recipe(protocol: dict[str, Any]) -> Sb3Recipe:
        return replace(Sb3Recipe(epochs=5, batch_size=128), **protocol | _OWN.get(algorithm, {}))

    config = Sb3Config(algorithm=algorithm, grid=0 if algorithm == "sac" else 5)
    config = replace(config, canvas=0) if algorithm == "recurrent-ppo" else config
    # Neighbouring locations have similar values, and continuous actions exploit that.
    looking = replace(config, grid=config.grid if algorithm == "dqn" else 0, sigma=0.2)
    batch = {"batch_size": 256} if algorithm in OFF_POLICY else {}
    return {
        "default": _easy(algorithm, env)
        if env.discrete_actions or env.search
        else (config, recipe(_ANSWERING)),
        FIXATIONS_ONLY: (looking, recipe(_LOOKING | batch)),
    }
