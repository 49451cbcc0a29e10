"""The user's changes to a data set's classes: merging some, ignoring some, and naming them all."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from eva_gym.sources.faults import Faults, some_of

NONE = "none"  # the class of a picture with no box
Merges = Mapping[str, str] | Sequence[str] | str | None
Names = Sequence[str] | str | None


class ClassNames:
    def __init__(self, merge: Merges, ignore: Names) -> None:
        if not isinstance(merge, Mapping):
            pairs = [each.partition("=") for each in _listed(merge)]
            if not all(old.strip() and new.strip() for old, _, new in pairs):
                raise ValueError(
                    f"merge_classes is {merge!r}. Write each as OLD=NEW, with spaces between them, "
                    "or in Python give a dict from old names to new ones."
                )
            merge = {old: new for old, _, new in pairs}
        self._new: dict[str, str | None] = {
            str(k).strip(): str(v).strip() for k, v in merge.items()
        }
        self._new |= dict.fromkeys(name.strip() for name in _listed(ignore))
        self._by_folded = {folded(old): new for old, new in self._new.items()}
        self._met: dict[str, str] = {}

    def renamed(self, name: str) -> str | None:
        """Return a class's new name, or None if it is ignored. Case only breaks ties."""
        self._met.setdefault(folded(name), name)
        return self._new.get(name, self._by_folded.get(folded(name), name))

    def mentions(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def check_all_were_met(self, faults: Faults) -> None:
        if unmet := [repr(name) for name in self._new if folded(name) not in self._met]:
            faults.add(
                "classes",
                f"There is no class {some_of(unmet)} to merge or ignore. The classes are "
                f"{some_of(sorted(self._met.values()), 30)}. To name several, put spaces between "
                "them.",
            )


def chosen_among(
    labels: Iterable[str], classes: Mapping[str, str] | Sequence[str]
) -> dict[str, str]:
    """Map each label to its name in `classes`, a list or a dict from folders to names."""
    if not isinstance(classes, Mapping):
        classes = {name: name for name in classes}
    names = {name: name for name in classes.values()} | dict(classes)
    if unknown := sorted(set(labels) - names.keys()):
        folder, name = next(iter(classes.items()))
        raise ValueError(
            f"{', '.join(unknown[:5])} is not among the {len(classes):,} classes to choose from. "
            f"Name each folder after its class, as in {' or '.join({folder: 0, name: 0})}."
        )
    return names


def folded(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


def check_are_distinct(classes: Iterable[str], names: ClassNames, faults: Faults) -> None:
    """Report names such as `Cat` and `cat`, or `1` and `1.0`, which are probably one class."""
    first: dict[str, str] = {}
    for name in sorted(classes):
        other = first.setdefault(re.sub(r"^(\d+)[.,]0+$", r"\1", folded(name)), name)
        if other != name and not names.mentions(name):
            faults.add(
                "spelling",
                f"The classes {other!r} and {name!r} are nearly alike. If they are the same "
                f"class, give --merge-classes '{name}={other}'. If they are different, give "
                f"--merge-classes '{name}={name}' '{other}={other}'.",
            )
