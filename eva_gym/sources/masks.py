"""Segmentation masks that lie among the pictures, and must not be trained on."""

import re
from collections import defaultdict
from collections.abc import Mapping

from eva_gym.sources.cache import Entry
from eva_gym.sources.faults import Faults, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.listing import stem_of

MASK_WORD = re.compile(
    r"(?<![a-z])(masks?|seg|segmentations?|gt|ground[ _-]?truth|labels?|annotations?)(?![a-z])",
    re.IGNORECASE,
)
FLAT, TEXTURED = 0.9, 0.7  # the flatness of a mask, and the most that its picture is taken to have


def masks_among(
    labels: Labelled, entries: Mapping[str, Entry], told: str | None, faults: Faults
) -> list[str]:
    """Return the masks. Three signs mark one: a word such as `mask`, flat areas, and a picture.

    A file with all three is left out. For one with only two, the user has to say.
    """
    if told == "keep":
        return []
    pictures_named = defaultdict(list)
    for name in entries:
        if not MASK_WORD.search(name):
            pictures_named[_words(stem_of(name)), labels[name]].append(name)
    textured = {name for name, entry in entries.items() if entry["flatness"] < TEXTURED}
    sure, doubtful = [], []
    for name, entry in entries.items():
        called, flat = bool(MASK_WORD.search(name)), entry["flatness"] >= FLAT
        if not (called or flat):
            continue
        owners = [
            other
            for words in _owners_words(stem_of(name))
            for other in pictures_named.get((words, labels[name]), ())
            if other != name and (called or other in textured)
        ]
        if called and flat and owners:
            sure.append(name)
        elif owners or (called and flat and textured):
            doubtful.append(name)
    if doubtful and told is None:
        faults.add(
            "masks",
            f"{some_of(doubtful)} may be segmentation masks. Give --masks skip to leave them out, "
            "or --masks keep if they are pictures to classify.",
        )
    return sure + doubtful


def _words(stem: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", stem.casefold()))


def _owners_words(stem: str) -> set[tuple[str, ...]]:
    """The names that a mask's picture may have: `a` for `a`, `a_mask_2`, `mask_a` or `a_lesion`."""
    words = _words(stem)
    if word := MASK_WORD.search(stem):
        return {_words(part) for part in (stem[: word.start()], stem[word.end() :])}
    return {words, words[:-1]} if words and words[-1].isalpha() else {words}
