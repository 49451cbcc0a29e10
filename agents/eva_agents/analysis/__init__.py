"""Analyses of an agent's behaviour. Each returns data, and has a function that draws it."""

from eva_agents.analysis.controls import controls_figure
from eva_agents.analysis.density import density, density_figure
from eva_agents.analysis.examples import divergent, failures, revisions
from eva_agents.analysis.outcomes import (
    accuracy_figure,
    calibration,
    calibration_figure,
    confusion,
    confusion_figure,
    learning_figure,
)
from eva_agents.analysis.perturbations import perturbations, perturbations_figure
from eva_agents.analysis.reaction_times import reaction_times, reaction_times_figure
from eva_agents.analysis.sensitivity import sensitivity, sensitivity_figure
from eva_agents.analysis.states import signals_figure, trajectories, trajectories_figure
from eva_agents.analysis.story import Story, stories_animation, stories_figure

__all__ = [
    "Story",
    "accuracy_figure",
    "calibration",
    "calibration_figure",
    "confusion",
    "confusion_figure",
    "controls_figure",
    "density",
    "density_figure",
    "divergent",
    "failures",
    "learning_figure",
    "perturbations",
    "perturbations_figure",
    "reaction_times",
    "reaction_times_figure",
    "revisions",
    "sensitivity",
    "sensitivity_figure",
    "signals_figure",
    "stories_animation",
    "stories_figure",
    "trajectories",
    "trajectories_figure",
]
