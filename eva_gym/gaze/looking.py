"""Show a policy the images that people saw: on its own, or led by their eyes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.evaluation.evaluate import evaluate_unlabelled
from eva_gym.evaluation.rollouts import Rollouts
from eva_gym.evaluation.stopping import stop_early
from eva_gym.gaze.metrics import SIDE
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.sources.pictures import with_channels

MAX_ROLLOUTS = 1000


def scanpaths_of(
    agent: Any,
    people: Recordings,
    *,
    rollouts: int = 3,
    deterministic: bool = False,
    centred: bool = True,
    seed: int = 0,
) -> list[Scanpath]:
    """An agent's scanpaths on every image. `centred` starts them at its centre."""
    viewer, scanpaths = _Viewer(agent, people), []
    plan = viewer.empty_plan(centred)
    for number in range(whole_number("rollouts", rollouts, most=MAX_ROLLOUTS)):
        seen = viewer.look(plan, seed=seed + number, deterministic=deterministic)
        paths = zip(viewer.images, seen.fixations, seen.lengths, strict=True)
        scanpaths += [Scanpath(image, str(number + 1), path[:end]) for image, path, end in paths]
    return scanpaths


def responses_of(
    agent: Any, people: Recordings, threshold: float, rollouts: int = 3, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """(rollouts, images): the classes named, and the glimpses to `threshold`, from the centre.

    A timeout ends in a forced guess, and counts as one glimpse more than an episode has.
    """
    viewer, names = _Viewer(agent, people), np.array([*agent.spec.classes, ""])
    answers, glimpses = [], []
    for number in range(rollouts):
        seen = viewer.look(viewer.empty_plan(True), seed=seed + number, deterministic=False)
        stopped = stop_early(seen, threshold)
        answers.append(names[stopped.answers])
        glimpses.append(np.where(stopped.timed_out, agent.spec.glimpses + 1, stopped.glimpses))
    return np.array(answers), np.array(glimpses)


def guided(
    agent: Any, people: Recordings, counts: Iterable[int] | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """Appendix D.2: the first fixations are those of one person, drawn for each image.

    For each count, and first for 0, the share of answers that `changed` from the agent's own,
    from the centre, and the `accuracy`, which is None unless it knows the images' classes. Where
    the person made fewer fixations, the agent goes on by itself.
    """
    viewer, rng, glimpses = _Viewer(agent, people), np.random.default_rng(seed), agent.spec.glimpses
    paths = defaultdict(list)
    for path in people.scanpaths:
        paths[path.image].append(path.fixations)
    guides = [paths[image][rng.integers(len(paths[image]))] for image in viewer.images]
    truth = np.array([people.labels.get(image, "") for image in viewer.images])
    labelled = set(truth) <= set(agent.spec.classes)
    counts = (1, 2, 4, glimpses) if counts is None else counts
    rows, answers, names = [], [], np.array([*agent.spec.classes, ""])  # -1 is no answer
    for count in sorted({0, *(min(glimpses, whole_number("a count", n, 0)) for n in counts)}):
        plan = viewer.empty_plan(centred=True)
        for row, guide in enumerate(guides):
            plan[row, : min(count, len(guide))] = guide[:count]
        answers.append(names[viewer.look(plan, seed=seed).predictions])
        accuracy = float(np.mean(answers[-1] == truth)) if labelled else None
        changed = float(np.mean(answers[-1] != answers[0]))
        rows.append({"fixations": count, "changed": changed, "accuracy": accuracy})
    return rows


class _Viewer:
    def __init__(self, agent: Any, people: Recordings) -> None:
        self.agent, self.images, spec = agent, people.images, agent.spec
        size = spec.image_size or (SIDE, SIDE)
        self._pixels = with_channels(people.pixels(self.images, size), spec.channels)

    def empty_plan(self, centred: bool) -> np.ndarray:
        plan = np.full((len(self.images), self.agent.spec.glimpses, 2), np.nan)
        plan[:, 0] = 0 if centred else np.nan
        return plan

    def look(self, plan: np.ndarray, **how: Any) -> Rollouts:
        return evaluate_unlabelled(self.agent, self._pixels, fixations=plan, **how)
