"""Put each picture in train, val or test, keeping related pictures in the same split."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from eva_gym.sources.carving import carve, folds_of, quotas_of
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.trained_on import LEFT_OUT

# For each held-out picture with a relative: its split, the relative, and that one's split.
Leaks = dict[str, tuple[str, str, str]]
# If related pictures are in two splits, those in the earlier one stay.
ORDER = ("train", "test", "val")
# Grouping may keep classes out of a split if they make up at most this fraction of the pictures.
MOST_UNTESTED = 0.2
INDEPENDENT = "If the pictures are independent, give --groups none (in Python, groups='none')."


@dataclass
class Splitting:
    part_of: dict[str, str]  # each picture's split, or LEFT_OUT
    to_carve: tuple[str, ...]
    notes: list[str]
    left_out: Leaks = field(default_factory=dict)

    @classmethod
    def as_given(cls, given: Mapping[str, str]) -> "Splitting":
        held_out = {*given.values()} - {"train"}
        if len(held_out) == 2:
            return cls(dict(given), (), [])
        if not held_out:
            note = "The val and test splits are each a tenth of every class."
            return cls(dict(given), ("val", "test"), [note])
        notes = ["The val split is a tenth of every class in the given train split."]
        notes += ["The val folder serves as the test split."] * ("val" in held_out)
        return cls(
            {k: "train" if v == "train" else "test" for k, v in given.items()}, ("val",), notes
        )

    @classmethod
    def as_fold(
        cls, labels: Labelled, group_of: Mapping[str, int], fold: int, folds: int
    ) -> "Splitting":
        """Test on one of several folds of all the pictures, whatever splits they were given."""
        tested = folds_of(labels, group_of, folds)[fold - 1]
        note = f"The test split is fold {fold} of {folds}, and the val split a tenth of the rest."
        return cls(
            {name: "test" if name in tested else "train" for name in labels}, ("val",), [note]
        )

    def members(self, part: str) -> list[str]:
        return [name for name, own in self.part_of.items() if own == part]

    def leaks(self, group_of: Mapping[str, int]) -> Leaks:
        """Return the held-out pictures that have a relative in another split."""
        first: dict[int, tuple[str, str]] = {}
        found = {}
        for split in ORDER:
            for name in self.members(split):
                relative, its_split = first.setdefault(group_of[name], (name, split))
                if its_split != split:
                    found[name] = split, relative, its_split
        return found

    def leave_out(self, leaks: Leaks, faults: Faults) -> None:
        self.left_out |= leaks
        self.part_of |= dict.fromkeys(leaks, LEFT_OUT)
        for split in {split for split, _, _ in leaks.values()} - {*self.part_of.values()}:
            name, relative = next((k, each[1]) for k, each in leaks.items() if each[0] == split)
            faults.add(
                "groups",
                f"Every picture of the {split} split has a copy or a relative in another split. "
                f"For example, {name} is related to {relative}. Give --splits none to have new "
                "splits made. " + INDEPENDENT,
            )

    def carve(self, labels: Labelled, group_of: Mapping[str, int], faults: Faults) -> None:
        """Cut the splits that were not given out of the training pictures."""
        if not self.to_carve:
            return
        pool = {name: labels[name] for name in self.members("train")}
        _, *parts = carve(pool, len(self.to_carve), group_of)
        quotas, sizes = quotas_of(pool, len(parts)), Counter(pool.values())
        for split, part in zip(self.to_carve, parts, strict=True):
            self.part_of |= dict.fromkeys(part, split)
            lacking = sorted({label for label in quotas if quotas[label]} - {*part.values()})
            if not lacking:
                continue
            if part and sum(sizes[label] for label in lacking) <= MOST_UNTESTED * len(pool):
                self.notes.append(f"The {split} split has no {some_of(lacking)}: too few groups.")
                continue
            largest, count = Counter(group_of[name] for name in pool).most_common(1)[0]
            members = [name for name in pool if group_of[name] == largest]
            faults.add(
                "groups",
                f"Keeping related pictures together leaves no {some_of(lacking)} for a held-out "
                f"split. The largest group has {counted(count)} ({some_of(members)}). "
                + INDEPENDENT,
            )
