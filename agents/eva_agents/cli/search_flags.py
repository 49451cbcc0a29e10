"""The flags that choose the trials of a search."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import tyro


@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    condition: tuple[Literal["feature", "conjunction", "serial"], ...] = ()
    """Of the search displays: how the other items differ from the target. By default all three."""
    items: tuple[Literal[4, 8, 16], ...] = ()
    """How many items a search display has. By default all three."""
    absent: float | None = None
    """The share of search trials that have no target. The agent then also has to say so."""
    trials: Path | None = None
    """A CSV file of trials in real scenes; by default the root's trials.csv or ViSioNS's list."""
    margin: float | None = None
    """How near to the target's box counts as on it, in pixels; by default 1/64 of the picture."""
    exact_targets: tyro.conf.DisallowNone[bool | None] = None
    """Show the targets of real scenes as they are. By default each is changed a little."""
    target_seed: int | None = None
    """Decides how each of those targets is shifted, scaled and lit."""

    def search_keywords(self) -> dict[str, Any]:
        """Return those that were given, as keywords of an environment."""
        values = {each.name: getattr(self, each.name) for each in fields(SearchFlags)}
        return {name: value for name, value in values.items() if value not in (None, ())}
