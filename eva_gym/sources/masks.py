"""Segmentation masks that lie among the pictures, and must not be trained on."""

import re
from collections import Counter
from collections.abc import Mapping

from eva_gym.sources.cache import Entry
from eva_gym.sources.faults import Faults, some_of
from eva_gym.sources.files import Labelled
from eva_gym.sources.listing import stem_of

MASK_WORD = re.compile(
    r"(?<![a-z])(masks?|seg|segmentations?|gt|ground[ _-]?truth|labels?|annotations?)(?![a-z])",
    re.IGNORECASE,
)
FLAT, TEXTURED = 0.9, 0.7  # A mask is at least FLAT in flatness, and its picture is below TEXTURED.


def masks_among(
    labels: Labelled, entries: Mapping[str, Entry], told: str | None, faults: Faults
) -> list[str]:
    """Return the files to leave out as masks.

    A mask has three signs: a word such as `mask` in its path, flat areas, and a matching picture. A
    file with all three is left out. If it has only two, the user must decide.
    """
    if told == "keep":
        return []
    unmarked = [name for name in entries if not MASK_WORD.search(name)]
    textured = [name for name in unmarked if entries[name]["flatness"] < TEXTURED]
    by_name = {(_words(stem_of(name)), labels[name]) for name in unmarked}
    by_beginning = Counter((each, labels[n]) for n in textured for each in _beginnings(n))
    sure, doubtful = [], []
    for name, entry in entries.items():
        is_called, is_flat = bool(MASK_WORD.search(name)), entry["flatness"] >= FLAT
        has_picture = is_called and any((each, labels[name]) in by_name for each in _unmarked(name))
        if is_flat and not has_picture:
            has_picture = any(by_beginning[each, labels[name]] == 1 for each in _beginnings(name))
        if is_called and is_flat and has_picture:
            sure.append(name)
        elif has_picture or (is_called and is_flat and textured):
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


def _unmarked(name: str) -> list[tuple[str, ...]]:
    """Return the parts of a name around its mask word, such as `a` for `a_mask_2`."""
    return [_words(part) for part in MASK_WORD.split(stem_of(name))[::2]]


def _beginnings(name: str) -> set[tuple[str, ...]]:
    """Return a name's word prefixes, so that `21_manual1` matches `21_training`.

    A prefix that is followed by a number is left out, since `21_2` would be another picture.
    """
    words = _words(stem_of(name))
    ends = [end for end in range(1, len(words)) if not words[end].isdecimal()]
    return {words[:end] for end in [*ends, len(words)]}
