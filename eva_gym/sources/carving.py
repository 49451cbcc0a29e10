"""Split off held-out pictures, keeping each group of related pictures together."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from eva_gym.sources.files import Labelled

HELD_OUT = 0.1  # the fraction of each class that goes to each held-out split
# A split may grow to this fraction of all pictures, if it needs a large group to cover a class.
MAX_PART = 0.4


def carve(files: Labelled, parts: int, group_of: Mapping[str, Hashable] = {}) -> list[Labelled]:
    """Return the remaining pictures, then `parts` splits with about a tenth of each class.

    Groups are taken in the order of their names' hashes. That order is the same on every machine,
    and changes little when files are added or removed.
    """
    groups = _groups(files, group_of)
    counts = {key: Counter(files[name] for name in names) for key, names in groups.items()}
    quotas = quotas_of(files, parts)
    remaining = Counter(label for each in counts.values() for label in each)  # groups, by class
    held = [Counter[str]() for _ in range(parts)]
    part_of: dict[Hashable, int] = {}

    def is_free(key: Hashable) -> bool:
        """Return whether a group is unassigned, and training can spare it in every class."""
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
    # If a split still lacks a class, take a group of it even if that is far over the quota.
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
    """Assign each group, largest first, to the fold that is most short of its classes."""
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
    """Return how many pictures of each class a split should get. A tiny class gets none."""
    sizes = Counter(files.values())
    return {k: max(1, round(HELD_OUT * n)) if n > parts else 0 for k, n in sizes.items()}
