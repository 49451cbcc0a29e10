"""Names in any script. Matplotlib's own font would draw Chinese ones as identical boxes."""

import functools
import logging
import warnings

from matplotlib import font_manager

# What Linux, Windows and macOS have for the scripts that DejaVu Sans lacks.
FALLBACKS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback", "NanumGothic"),
    *("Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Tamil", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Arial Unicode MS", "Hiragino Sans GB", "Apple SD Gothic Neo"),
)
INSTALLED = {font.name for font in font_manager.fontManager.ttflist}
FAMILIES = ["DejaVu Sans", *(name for name in FALLBACKS if name in INSTALLED)]
# Some have no bold, which Matplotlib would report for titles in any script.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: not any(name in record.getMessage() for name in FAMILIES[1:])
)


def legible(text: str) -> str:
    """A character that no font has becomes its code, so that different names look different."""
    if text.isascii():
        return text
    return "".join(c if c.isspace() or ord(c) in _drawable() else _code(c) for c in text)


def _code(character: str) -> str:
    warnings.warn(
        "No installed font has the script of some names, so figures show their characters' codes. "
        "Install one, such as Noto Sans CJK, and delete Matplotlib's font cache.",
        stacklevel=1,
    )
    return f"‹{ord(character):X}›"


@functools.cache
def _drawable() -> set[int]:
    fonts = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in FAMILIES)
    return {code for font in fonts for code in font_manager.get_font(font).get_charmap()}
