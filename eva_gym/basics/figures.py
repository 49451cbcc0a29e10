"""The shared style of all figures. They are made without pyplot, so they touch no global state."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from eva_gym.basics.arrays import rgb
from eva_gym.basics.fonts import USUAL, families_for, legible

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
COLOURS = (BLUE, ORANGE, GREEN, PINK, "#E69F00", "#56B4E9", "#000000")
GREY = "#C8C8C8"
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.family": USUAL,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "text.parse_math": False,  # names stay text, even with a $ in them
}


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """Create a figure, sized in inches. The style applies to what is drawn in this context."""
    with mpl.rc_context(STYLE):
        sheet = Figure((width, height), dpi=110, layout="constrained")
        yield sheet
        _make_legible(sheet)


def panels(sheet: Figure, count: int, columns: int, **keywords: Any) -> list[Any]:
    """Return `count` axes in a grid, in reading order."""
    columns = min(columns, count)
    axes = list(sheet.subplots(math.ceil(count / columns), columns, squeeze=False, **keywords).flat)
    for spare in axes[count:]:
        spare.remove()
    for above_spare in axes[max(0, count - columns) : count]:
        above_spare.xaxis.set_tick_params(labelbottom=True)
    return axes[:count]


def show_image(axes: Any, pixels: np.ndarray, aspect: float | None = None) -> None:
    """Draw uint8 pixels (H, W, C) in fixation coordinates. `aspect` is height over width."""
    aspect = aspect or pixels.shape[0] / pixels.shape[1]
    axes.imshow(rgb(pixels), extent=(-1, 1, 1, -1), aspect=aspect)
    axes.set(xticks=[], yticks=[], xlim=(-1, 1), ylim=(1, -1))
    axes.spines[:].set_visible(False)


def draw_path(axes: Any, fixations: np.ndarray, colour: str) -> None:
    outline = [withStroke(linewidth=3, foreground="black")]
    axes.plot(*fixations.T, "o-", color=colour, linewidth=1.5, markersize=3, path_effects=outline)
    axes.plot(*fixations[0], "s", color=colour, markeredgecolor="black", markersize=7)


def number_path(axes: Any, points: np.ndarray, colour: Any, size: float = 6.5) -> None:
    outline = [withStroke(linewidth=2.5, foreground="black")]
    axes.plot(*points.T, color=colour, linewidth=1.2, path_effects=outline)
    disc = {"boxstyle": "round,pad=0.2,rounding_size=0.7", "facecolor": colour, "linewidth": 0.5}
    visits = defaultdict(list)  # a place that is visited again has all its numbers
    for number, point in enumerate(points.round(3).tolist(), 1):
        visits[tuple(point)].append(str(number))
    for place, numbers in reversed(visits.items()):
        label = ",".join(numbers[:3]) + "…" * (len(numbers) > 3)
        text = axes.text(*place, label, size=size, ha="center", va="center", bbox=disc)
        text.set_in_layout(False)


def bars(axes: Any, names: Sequence[str], values: Any, form: str = "{:.1f}") -> None:
    """Draw labelled horizontal bars, with the first on top."""
    axes.bar_label(axes.barh(np.arange(len(names)), values, color=BLUE), fmt=form, padding=3)
    axes.set_yticks(np.arange(len(names)), map(short, names))
    axes.yaxis.set_inverted(True)
    axes.margins(x=0.15, y=0.02)


def name_points(axes: Any, points: Sequence[tuple[str, float, float]]) -> None:
    """Label points in a column on the right, highest first, with a line to each point."""
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.7, "relpos": (0, 0.5)}
    for place, (name, x, y) in enumerate(sorted(points, key=lambda point: -point[2])):
        slot = (1.04, 1 - (place + 0.5) / len(points))
        style = {"textcoords": "axes fraction", "va": "center", "arrowprops": line, "zorder": 1}
        axes.annotate(short(name, 64), (x, y), slot, **style)


def short(name: str, most: int = 26) -> str:
    """Shorten a name in the middle, since names often differ only at one end."""
    name, half = legible(name), most // 2
    return name if len(name) <= most else f"{name[:half]}…{name[half + 1 - most :]}"


def files_of(sheets: Mapping[str, Figure], kinds: Sequence[str]) -> dict[str, bytes]:
    """Return the content of a file `NAME.KIND` for each figure and each format."""
    return {
        f"{name}.{kind}": content
        for name, sheet in sheets.items()
        for kind, content in zip(kinds, _in_formats(sheet, kinds), strict=True)
    }


def rendered(sheet: Figure, kind: str = "png") -> bytes:
    """Return the content of a figure's file, in a format such as png or pdf."""
    return _in_formats(sheet, [kind])[0]


def _in_formats(sheet: Figure, kinds: Sequence[str]) -> list[bytes]:
    files, layout = [io.BytesIO() for _ in kinds], sheet.get_layout_engine()
    _make_legible(sheet)
    with mpl.rc_context(STYLE):  # Some ticks are made only now.
        # Given a layout engine, `savefig` would draw the whole figure twice for each format.
        if layout:
            layout.execute(sheet)
        sheet.set_layout_engine(None)
        for file, kind in zip(files, kinds, strict=True):
            sheet.savefig(file, format=kind)
    sheet.set_layout_engine(layout)
    return [file.getvalue() for file in files]


def _make_legible(sheet: Figure) -> None:
    for text in sheet.findobj(Text):
        if not (words := text.get_text()).isascii():
            text.set(text=legible(words), fontfamily=families_for(words))
