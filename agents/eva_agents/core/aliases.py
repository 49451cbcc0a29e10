"""The recipes' former names. They still work as fields and as flags, and in stored configs."""

import functools
from dataclasses import fields
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")

RENAMED = {
    "adam_rate": "lr",
    "muon_rate": "muon_lr",
    "locator_rate": "locator_lr",
    "backbone_rate": "backbone_lr",
    "discount": "gamma",
    "entropy": "ent_coef",
    "rate": "lr",
    "smoothing": "gae_lambda",
    "updates": "gradient_steps",
    "buffer": "buffer_size",
}


def aliases_of(recipe: Any) -> dict[str, str]:
    """The part of `RENAMED` that applies to a recipe, or to its class."""
    names = {each.name for each in fields(recipe)}
    return {old: new for old, new in RENAMED.items() if new in names}


def with_aliases(recipe: type[T]) -> type[T]:
    """Make a dataclass take the old names as keywords, and have them as attributes."""
    aliases, init = aliases_of(recipe), recipe.__init__

    @functools.wraps(init)
    def init_with_aliases(self: T, *arguments: Any, **keywords: Any) -> None:
        # The old name wins, since `dataclasses.replace` also passes the field's present value.
        given = {old: new for old, new in aliases.items() if old in keywords}
        renamed = {new: keywords.pop(old) for old, new in given.items()}
        try:
            init(self, *arguments, **keywords | renamed)
        except ValueError as error:
            said = str(error)
            notes = [f" {old} is now {new}." for old, new in given.items() if said.startswith(new)]
            raise ValueError("".join([said, *notes])) from None

    recipe.__init__ = init_with_aliases  # type: ignore[assignment, method-assign]
    for old, new in aliases.items():
        setattr(recipe, old, property(attrgetter(new)))
    return recipe
