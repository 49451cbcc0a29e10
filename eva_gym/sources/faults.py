"""The faults of a data set, collected so that one error can name them all."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_NAMED = 100  # faults of one kind, in an error


class Faults:
    def __init__(self) -> None:
        self._by_kind: dict[str, list[str]] = defaultdict(list)

    def add(self, kind: str, text: str) -> None:
        """Record a fault. Each `kind` has its own limit, so that one cannot hide the others."""
        self._by_kind[kind].append(text)

    @contextmanager
    def caught(self, kind: str) -> Iterator[None]:
        """Turn a ValueError in the block into a fault."""
        try:
            yield
        except ValueError as error:
            self.add(kind, str(error))

    def check(self, root: Path) -> None:
        lines = []
        for texts in (list(dict.fromkeys(each)) for each in self._by_kind.values()):
            more = len(texts) - MAX_NAMED
            lines += texts[:MAX_NAMED] + [f"and {more:,} more of that kind"] * (more > 0)
        if lines:
            listed = "".join(f"\n- {line}" for line in lines)
            raise ValueError(f"Fix or remove these in {root}, and try again:{listed}")


def some_of(names: Collection[str], most: int = 3) -> str:
    """List the first few names, and count the rest."""
    first = ", ".join(list(names)[:most])
    return first if len(names) <= most else f"{first} and {len(names) - most:,} more"


def counted(count: int, noun: str = "picture") -> str:
    plural = "" if count == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{count:,} {noun}{plural}"
