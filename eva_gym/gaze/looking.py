"""Run a policy on the images that people saw, either freely or along their fixations."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from eva_gym.basics.checks import whole_number
from eva_gym.evaluation.stopping import stop_early
from eva_gym.gaze.recordings import Recordings, Scanpath
from eva_gym.gaze.viewer import viewing

MAX_ROLLOUTS = 1000


def scanpaths_of(
    agent: Any,
    people: Recordings,
    *,
    rollouts: int = 3,
    deterministic: bool = False,
    centred: bool = True,
    seed: int = 0,
    env: Any = None,
    **keywords: Any,
) -> list[Scanpath]:
    """Run a policy on every image that people saw, and return its scanpaths.

    Args:
        agent: any object with a `predict` method.
        people: the recordings whose images are shown.
        rollouts: the number of scanpaths on each image.
        deterministic: whether to take the most likely fixations instead of sampling them.
        centred: whether scanpaths start at the centre. The start always counts as forced.
        seed: the seed of the first rollout.
        env: the environment that the policy expects, or its id. People's pictures replace its
            images. Our agents do not need it. For other policies, the default resembles
            CIFAR-10's environment, and `keywords` such as `glimpses` and `classes` change it.
    """
    whole_number("rollouts", rollouts, most=MAX_ROLLOUTS)
    with viewing(agent, people, env, **keywords) as viewer:
        plan, how = viewer.empty_plan(centred), {"deterministic": deterministic}
        played = (viewer.look(plan, seed=seed + n, **how) for n in range(rollouts))
        return [
            Scanpath(image, str(number), path[:end], forced=True)
            for number, seen in enumerate(played, 1)
            for image, path, end in zip(viewer.images, seen.fixations, seen.lengths, strict=True)
        ]


def responses_of(
    agent: Any,
    people: Recordings,
    threshold: float,
    rollouts: int = 3,
    seed: int = 0,
    deterministic: bool = False,
    centred: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the answers and the glimpses needed to reach `threshold`, each (rollouts, images).

    A timeout ends in a forced guess, and counts as one glimpse more than an episode has.
    """
    names, answers, glimpses = np.array([*agent.spec.classes, ""]), [], []
    with viewing(agent, people) as viewer:
        plan = viewer.empty_plan(centred)
        for number in range(rollouts):
            seen = viewer.look(plan, seed=seed + number, deterministic=deterministic)
            stopped = stop_early(seen, threshold)
            answers.append(names[stopped.answers])
            glimpses.append(np.where(stopped.timed_out, viewer.glimpses + 1, stopped.glimpses))
    return np.array(answers), np.array(glimpses)


def guided(
    agent: Any, people: Recordings, counts: Iterable[int] | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """Make the agent follow a person's first fixations, and measure how its answers change.

    This is appendix D.2 of the EVA paper. One person is drawn at random for each image. When their
    fixations run out, the agent continues by itself.

    The result has a row for 0 and for each of `counts`. In it, `fixations` is the count, and
    `changed` is the fraction of answers that differ from those of the unguided agent, which starts
    at the centre. `accuracy` is None unless the agent knows the images' classes.
    """
    images, rng, glimpses = people.images, np.random.default_rng(seed), agent.spec.glimpses
    paths = defaultdict(list)
    for path in people.scanpaths:
        paths[path.image].append(path.fixations)
    guides = [paths[image][rng.integers(len(paths[image]))] for image in images]
    truth = np.array([people.labels.get(image, "") for image in images])
    labelled = set(truth) <= set(agent.spec.classes)
    counts = (1, 2, 4, glimpses) if counts is None else counts
    rows, answers, names = [], [], np.array([*agent.spec.classes, ""])  # -1 is no answer
    with viewing(agent, people) as viewer:
        for count in sorted({0, *(min(glimpses, whole_number("a count", n, 0)) for n in counts)}):
            plan = viewer.empty_plan(centred=True)
            for row, guide in enumerate(guides):
                plan[row, : min(count, len(guide))] = guide[:count]
            answers.append(names[viewer.look(plan, seed=seed).predictions])
            accuracy = float(np.mean(answers[-1] == truth)) if labelled else None
            changed = float(np.mean(answers[-1] != answers[0]))
            rows.append({"fixations": count, "changed": changed, "accuracy": accuracy})
    return rows
