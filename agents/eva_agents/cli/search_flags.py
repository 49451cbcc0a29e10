"""The flags that choose the trials of a search."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import tyro


@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    condition: tuple[Literal["feature", "conjunction", "serial"], ...] = ()
    """For search displays: how the distractors differ from the target. The default is all three."""
    items: tuple[Literal[4, 8, 16], ...] = ()
    """The number of items in a search display. The default is all three sizes."""
    absent: float | None = None
    """The fraction of search trials without a target. The agent must then report its absence."""
    trials: Path | None = None
    """A CSV file of search trials in real scenes.
    The default is trials.csv in --root, or the list of a ViSioNS data set.
    """
    margin: float | None = None
    """A fixation within this many pixels of the target's box is on the target.
    The default is 1/64 of the picture's longer side, or a ViSioNS data set's own margin.
    """
    exact_targets: tyro.conf.DisallowNone[bool | None] = None
    """Show the targets of real scenes unchanged.
    By default each is slightly shifted, scaled and relit.
    """
    target_seed: int | None = None
    """The seed for those changes to the targets."""

    def search_keywords(self) -> dict[str, Any]:
        """Return the flags that were given, as environment keywords."""
        values = {each.name: getattr(self, each.name) for each in fields(SearchFlags)}
        return {name: value for name, value in values.items() if value not in (None, ())}
