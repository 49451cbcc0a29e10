"""A sheet of a folder's pictures as an agent gets them, with their classes and boxes."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import figure, panels, short, show_image
from eva_gym.sources.boxes import OTHER
from eva_gym.sources.data_set import DataSet
from eva_gym.sources.views import shrunk

COLUMNS, MAX_PICTURES = 6, 30
PANEL = 2.3  # inches
MAX_SIDE = 600  # pixels that are drawn of a large picture
OWN_COLOUR, OTHER_COLOUR = "#FFE100", "#56B4E9"


def contact_sheet(data: DataSet) -> Figure:
    names = _sample(data)
    source: Any = data.source(names)
    images = [_small(source[np.array([number])][0]) for number in range(len(names))]
    aspect = float(np.clip(np.median([len(image) / image.shape[1] for image in images]), 0.4, 1.5))
    columns = min(COLUMNS, len(names))
    height = math.ceil(len(names) / columns) * (PANEL * aspect + 0.45) + 0.4
    with figure(max(columns * PANEL, 8), height) as sheet:
        title = "Pictures as the agent gets them"
        if source.objects is not None:
            title += ". Boxes of the picture's class are yellow, and others are blue"
        sheet.suptitle(title, x=0.01, ha="left", weight="bold")
        for number, axes in enumerate(panels(sheet, len(names), columns)):
            name, label = names[number], source.labels[number]
            show_image(axes, images[number])
            heading = f"{short(source.classes[label], 22)} ({data.splitting.part_of[name]})"
            axes.set_title(f"{heading}\n{short(name, 32)}", fontsize=8)
            for box in () if source.objects is None else source.objects[number]:
                _draw_box(axes, box, OWN_COLOUR if box[4] == label != OTHER else OTHER_COLOUR)
        return sheet


def _sample(data: DataSet) -> list[str]:
    """Pick the same number of pictures from each class, spread evenly over its files."""
    by_class = defaultdict(list)
    for name, label in data.labels.items():
        by_class[label].append(name)
    classes = [each for _, each in sorted(by_class.items())]
    classes = [classes[number] for number in evenly(len(classes), MAX_PICTURES)]
    count = MAX_PICTURES // len(classes)
    count = min(count - count % COLUMNS, 2 * COLUMNS) if count >= COLUMNS else count
    return [each[number] for each in classes for number in evenly(len(each), count)]


def _small(image: np.ndarray) -> np.ndarray:
    zoom = min(1, MAX_SIDE / max(image.shape[:2]))
    return shrunk(image, (math.ceil(zoom * len(image)), math.ceil(zoom * image.shape[1])))


def _draw_box(axes: Any, box: np.ndarray, colour: str) -> None:
    left, top, right, bottom = box[:4].tolist()
    outline = [withStroke(linewidth=2, foreground="black")]
    style: Any = {"fill": False, "edgecolor": colour, "linewidth": 1, "path_effects": outline}
    axes.add_patch(Rectangle((left, top), right - left, bottom - top, **style))
