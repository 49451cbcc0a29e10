"""The report's sections, in order. Each returns a caption and a figure, or says why it cannot."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import eva_gym
from eva_agents import analysis
from eva_agents.analysis.outcomes import MAX_CONFUSED, gives_probabilities
from eva_agents.analysis.sensitivity import has_recurrent_state
from eva_agents.analysis.states import CLASSES_SHOWN, scalar_traces, vector_traces
from eva_agents.report.study import Study
from eva_agents.runs.loading import read_curves
from eva_gym.basics.arrays import evenly
from eva_gym.gaze.metrics import density_of
from eva_gym.gaze.saliency import spectral_residual
from eva_gym.sources.pictures import with_channels

Section = tuple[str, Figure | None]
PICTURED, EXAMPLES, SEEDS = 5, 2, 3
NO_PATH: Section = "This agent takes a single glimpse, so it has no scanpath.", None
NO_PROBABILITIES: Section = "This agent names a class without giving probabilities.", None


def accuracy(study: Study) -> Section:
    caption = "If the episode had ended after each glimpse, and at its end for each class."
    return caption, analysis.accuracy_figure(study.rollouts)


def confusion(study: Study) -> Section:
    classes = study.rollouts.classes
    if len(classes) > MAX_CONFUSED:
        return f"There are over {MAX_CONFUSED:,} classes, which is too many to draw.", None
    sheet = analysis.confusion_figure(analysis.confusion(study.rollouts), classes)
    caption = "Each row shows what the images of one class were taken for."
    if unanswered := int(np.sum(study.rollouts.predictions < 0)):
        caption += f" The {unanswered:,} images that got no answer are not counted."
    return caption, sheet


def calibration(study: Study) -> Section:
    if not gives_probabilities(study.rollouts.scores[:, -1]):
        return NO_PROBABILITIES
    caption = "Above the dotted line the agent is right more often than it expects to be."
    return caption, analysis.calibration_figure(analysis.calibration(study.rollouts))


def reaction_times(study: Study) -> Section:
    if study.agent.spec.glimpses == 1:
        return NO_PATH
    if not gives_probabilities(study.rollouts.scores[:, -1]):
        return NO_PROBABILITIES
    caption = (
        "The agent answers once it is confident enough. If it never is, the trial times out. On "
        "the right it trades speed for accuracy, at the thresholds that most trials reach."
    )
    return caption, analysis.reaction_times_figure(study.rollouts, study.threshold)


def learning(study: Study) -> Section:
    if not (points := read_curves(study.run)):
        return "The run's folder holds no curves.", None
    caption = "Accuracy jumps where a stage of the recipe changes the episodes."
    return caption, analysis.learning_figure(points)


def controls(study: Study) -> Section:
    if study.agent.spec.glimpses == 1:
        return NO_PATH
    indices = study.rollouts.indices
    how = {"validation": study.validation, "seed": study.seed, "indices": indices}
    how["deterministic"] = study.agent.deterministic
    caption = (
        "An agent that looks does better with its own scanpath than with another image's, or with "
        "the best path that we found on the validation images. Lines are 95% intervals over the "
        f"{len(indices):,} images, paired for the leads."
    )
    return caption, analysis.controls_figure(eva_gym.controls(study.agent, study.envs, **how))


def perturbations(study: Study) -> Section:
    if study.agent.spec.glimpses == 1:
        return NO_PATH
    found = analysis.perturbations(
        study.agent, study.envs, study.sample, study.seed, study.agent.deterministic
    )
    caption = (
        f"The paper's Table 3, on {len(study.sample.labels):,} images: the same weights with their "
        "fixations replaced. Shuffled keeps the agent's own places in another order. A network "
        "trained on a control may do better with it than this one does."
    )
    return caption, analysis.perturbations_figure(found)


def states(study: Study) -> Section:
    names = vector_traces(study.sample)[:4]
    if not names or not has_recurrent_state(study.agent):
        return "This agent reports no recurrent state.", None
    caption = (
        "The paper's Figure 6: each class's mean state after each glimpse, in the state's first "
        f"two principal components. At most {CLASSES_SHOWN} classes are drawn."
    )
    found = {name: analysis.trajectories(study.sample, name) for name in names}
    return caption, analysis.trajectories_figure(found)


def signals(study: Study) -> Section:
    if not scalar_traces(study.sample):
        return "This agent has no variance control and no gate.", None
    caption = "The mean over images, in a band that holds the middle 80% of them."
    return caption, analysis.signals_figure(study.sample)


def density(study: Study) -> Section:
    spec, people = study.agent.spec, study.people
    if spec.glimpses == 1:
        return NO_PATH
    caption = "The paper's Figure 8: 100 sampled rollouts an image, and spectral-residual saliency."
    count = len(people.images) if people else len(study.envs.task.source)
    rows = evenly(count, PICTURED)
    if people:
        names = [people.images[row] for row in rows]
        images = list(people.pixels(names, (224, 224)))
        seen: Any = with_channels(
            people.pixels(names, spec.image_size or (224, 224), study.agent.preparation),
            spec.channels,
        )
    else:
        images = list(map(study.envs.core.image, rows))
        seen = [study.envs.task.source[np.array([row])][0] for row in rows]  # at full contrast
        caption += " To add people's gaze, give --gaze.root."
    maps = {
        "Saliency": [spectral_residual(image) for image in images],
        "The agent": [analysis.density(study.agent, image, seed=study.seed) for image in seen],
    }
    if people:
        paths = [[p.fixations for p in people.scanpaths if p.image == name] for name in names]
        maps["People"] = [density_of(np.concatenate(each)) for each in paths]
    return caption, analysis.density_figure(images, {**maps})


def sensitivity(study: Study) -> Section:
    if study.agent.spec.glimpses == 1:
        return NO_PATH
    caption = f"The paper's Figure 10, on {len(study.sample.labels):,} images. "
    if has_recurrent_state(study.agent):
        caption += "State noise is the standard deviation of what is added to the initial state."
    else:
        caption += "This agent has no recurrent state to disturb."
    found = analysis.sensitivity(
        study.agent, study.envs, study.sample, study.seed, study.agent.deterministic
    )
    return caption, analysis.sensitivity_figure(found)


def revisions(study: Study) -> Section:
    caption = "The paper's Figure 11: right in the end, after being most misled."
    return episodes(study, analysis.revisions(study.rollouts), caption)


def failures(study: Study) -> Section:
    caption = "The paper's Figure 12: the most confident mistakes."
    return episodes(study, analysis.failures(study.rollouts), caption)


def seeds(study: Study) -> Section:
    numbers = range(study.seed, study.seed + SEEDS)
    runs = [study.evaluate(500, seed=number, deterministic=False) for number in numbers]
    if not len(rows := analysis.divergent(runs)):
        return f"No image was both right and wrong under {SEEDS} seeds.", None
    stories = [
        study.story(run, rows[0], f", seed {n}") for n, run in zip(numbers, runs, strict=True)
    ]
    caption = (
        f"The paper's Figure 13, with sampled fixations. {len(rows)} of {len(runs[0].labels)} "
        f"images were right under some of {SEEDS} seeds and wrong under others."
    )
    return caption, analysis.stories_figure(stories)


def episodes(study: Study, rows: np.ndarray, caption: str) -> Section:
    if not len(rows):
        return "There was no such episode.", None
    stories = [study.story(study.rollouts, row) for row in rows[:EXAMPLES]]
    return caption, analysis.stories_figure(stories)


SECTIONS: dict[str, Callable[[Study], Section]] = {
    "Accuracy": accuracy,
    "Confusion": confusion,
    "Calibration": calibration,
    "Reaction times": reaction_times,
    "Learning": learning,
    "The test of looking": controls,
    "Other fixations": perturbations,
    "Recurrent states": states,
    "σ and the gate": signals,
    "Where it looks": density,
    "Sensitivity to the start": sensitivity,
    "Changes of mind": revisions,
    "Failures": failures,
    "One image, several seeds": seeds,
}
