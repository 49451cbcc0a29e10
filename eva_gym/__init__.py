"""Gymnasium environments in which an agent classifies an image from glimpses that it chooses."""

from eva_gym import registration as _registration
from eva_gym.envs.classification import Classification
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.retina import Retina
from eva_gym.envs.search import Search
from eva_gym.envs.task import Task, Turn
from eva_gym.evaluation.controls import controls
from eva_gym.evaluation.evaluate import Policy, evaluate
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.evaluation.search import search_results
from eva_gym.evaluation.searchers import IdealSearcher, RandomSearcher
from eva_gym.evaluation.stopping import choose_threshold, stop_early
from eva_gym.sources.source import ImageSource
from eva_gym.sources.windowed import WindowSource
from eva_gym.wrappers.discrete import DiscreteActions

__all__ = [
    "Classification",
    "DiscreteActions",
    "EnvConfig",
    "IdealSearcher",
    "ImageSource",
    "Policy",
    "RandomSearcher",
    "Retina",
    "Rollouts",
    "Search",
    "Task",
    "Turn",
    "WindowSource",
    "choose_threshold",
    "controls",
    "evaluate",
    "search_results",
    "stop_early",
]

_registration.register_all()
