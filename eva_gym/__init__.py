"""Gymnasium environments in which an agent classifies an image from glimpses that it chooses."""

from eva_gym import registration as _registration
from eva_gym.discrete import DiscreteActions
from eva_gym.evaluation import Policy, evaluate
from eva_gym.retina import Retina
from eva_gym.rollouts import Rollouts
from eva_gym.sources.source import ImageSource
from eva_gym.stopping import choose_threshold, stop_early

__all__ = [
    "DiscreteActions",
    "ImageSource",
    "Policy",
    "Retina",
    "Rollouts",
    "choose_threshold",
    "evaluate",
    "stop_early",
]

_registration.register_all()
