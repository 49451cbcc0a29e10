"""The flags that choose the trials of a search."""

from dataclasses import dataclass, fields
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    condition: tuple[Literal["feature", "conjunction", "serial"], ...] = ()
    """Of the search displays: how the other items differ from the target. By default all three."""
    items: tuple[Literal[4, 8, 16], ...] = ()
    """How many items a search display has. By default all three."""
    absent: float | None = None
    """The share of search trials that have no target. The agent then also has to say so."""

    def search_keywords(self) -> dict[str, Any]:
        """Return those that were given, as keywords of an environment."""
        values = {each.name: getattr(self, each.name) for each in fields(SearchFlags)}
        return {name: value for name, value in values.items() if value not in (None, ())}
