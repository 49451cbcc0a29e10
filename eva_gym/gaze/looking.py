"""Show a policy the images that people saw: on its own, or led by their eyes."""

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
    """The scanpaths on every image of anything with a `predict` method.

    Args:
        centred: whether they start at the centre. Either way the start counts as forced.
        env: the id or the made environment that the policy is for, in which people's pictures
            then stand for its own. Our agents need none. For others it defaults to the like of
            CIFAR-10's, which `keywords` such as `glimpses` and `classes` change.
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
    """(rollouts, images): the classes named, and the glimpses to `threshold`.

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
    """Appendix D.2: the first fixations are those of one person, drawn for each image.

    For each count, and first for 0, the share of answers that `changed` from the agent's own,
    from the centre, and the `accuracy`, which is None unless it knows the images' classes. Where
    the person made fewer fixations, the agent goes on by itself.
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
