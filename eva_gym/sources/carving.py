"""Cut held-out splits out of labelled pictures, with each group of related pictures kept whole."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from eva_gym.sources.files import Labelled

HELD_OUT = 0.1  # of each class, for each split that has to be carved out
MAX_PART = 0.4  # of all the pictures, for a split that takes a large group so as to have a class


def carve(files: Labelled, parts: int, group_of: Mapping[str, Hashable] = {}) -> list[Labelled]:
    """Return what remains, and then `parts` parts with about a tenth of each class.

    Groups are taken in the order of their names' hashes. That is the same on every machine, and
    nearly the same after some files are added or removed.
    """
    groups = _groups(files, group_of)
    counts = {key: Counter(files[name] for name in names) for key, names in groups.items()}
    quotas = quotas_of(files, parts)
    remaining = Counter(label for each in counts.values() for label in each)  # groups, by class
    held = [Counter[str]() for _ in range(parts)]
    part_of: dict[Hashable, int] = {}

    def is_free(key: Hashable) -> bool:
        """Training keeps at least one group of every class."""
        return key not in part_of and all(remaining[label] > 1 for label in counts[key])

    def take(key: Hashable, part: int) -> None:
        part_of[key] = 1 + part
        held[part].update(counts[key])
        remaining.subtract(counts[key].keys())

    for key, group in counts.items():
        for part, have in enumerate(held):
            gaps = [(quotas[label] - have[label], count) for label, count in group.items()]
            if is_free(key) and sum(abs(gap) - abs(gap - count) for gap, count in gaps) > 0:
                take(key, part)
    # A group that is far above a tenth of its class is still better than no picture of the class.
    for key in sorted(counts, key=lambda key: len(groups[key])):
        for part, have in reversed(list(enumerate(held))):
            needed = any(quotas[label] and not have[label] for label in counts[key])
            if needed and is_free(key) and have.total() + len(groups[key]) <= MAX_PART * len(files):
                take(key, part)
    splits: list[Labelled] = [{} for _ in range(1 + parts)]
    for name, label in files.items():
        splits[part_of.get(group_of.get(name, name), 0)][name] = label
    return splits


def folds_of(files: Labelled, group_of: Mapping[str, Hashable], count: int) -> list[set[str]]:
    """Deal out the groups, the largest first, each to the fold that most lacks its classes."""
    groups, sizes = _groups(files, group_of), Counter(files.values())
    for label in sizes:
        if (own := len({group_of[name] for name in files if files[name] == label})) < count:
            raise ValueError(
                f"The class {label} has only {own} pictures or groups of related pictures, which "
                f"is too few for {count} folds. Use fewer folds, or --ignore-classes {label}."
            )
    folds, held = [set[str]() for _ in range(count)], [Counter[str]() for _ in range(count)]
    for names in sorted(groups.values(), key=len, reverse=True):
        group = Counter(files[name] for name in names)
        crowding = [sum(n * have[k] / sizes[k] ** 2 for k, n in group.items()) for have in held]
        emptiest = crowding.index(min(crowding))
        folds[emptiest].update(names)
        held[emptiest].update(group)
    return folds


def _groups(files: Labelled, group_of: Mapping[str, Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name in sorted(files, key=lambda name: hashlib.sha256(os.fsencode(name)).digest()):
        groups[group_of.get(name, name)].append(name)
    return groups


def quotas_of(files: Labelled, parts: int) -> dict[str, int]:
    """How many pictures of each class a part should get. A tiny class stays in training."""
    sizes = Counter(files.values())
    return {k: max(1, round(HELD_OUT * n)) if n > parts else 0 for k, n in sizes.items()}
