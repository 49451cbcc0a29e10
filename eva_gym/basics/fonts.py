"""Fonts for names in any script. Matplotlib's default font draws Chinese as identical boxes."""

import functools
import warnings

from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font

USUAL = "DejaVu Sans"
NO_CHARACTER = 0xFFFF  # A font with a glyph for this code has only placeholders.


def families_for(text: str) -> list[str]:
    """List the installed fonts that Matplotlib needs in order to draw the text."""
    return list(dict.fromkeys([USUAL, *filter(None, map(_family_with, text))]))


def legible(text: str) -> str:
    """Write each character that no font has as its code, so that different names look different."""
    shown = "".join(each if _family_with(each) else f"‹{ord(each):X}›" for each in text)
    if shown != text:
        warnings.warn(
            "No installed font has the script of some names, so figures show character codes. "
            "Install one, such as Noto Sans CJK, and delete Matplotlib's font cache.",
            stacklevel=1,
        )
    return shown


@functools.cache
def _family_with(character: str) -> str | None:
    if character.isascii():
        return USUAL
    upright = (font for font in fontManager.ttflist if font.style == "normal")
    for font in sorted(upright, key=lambda font: (font.name != USUAL, font.name)):
        if ord(character) in _characters_in(font.fname):
            return font.name
    return None


@functools.cache
def _characters_in(file: str) -> frozenset[int]:
    try:
        codes = frozenset(FT2Font(file).get_charmap())
    except OSError:  # Matplotlib's cache still lists a font that was removed.
        return frozenset()
    return frozenset() if NO_CHARACTER in codes else codes
