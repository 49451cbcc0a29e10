"""Show how human gaze data was read, as text and drawn on its pictures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import BLUE, ORANGE, draw_path, figure, panels, short, show_image
from eva_gym.gaze.options import Options
from eva_gym.gaze.own_recordings import reading_of, stimuli_in
from eva_gym.gaze.recordings import Recordings, Scanpath, share_outside
from eva_gym.sources.faults import some_of
from eva_gym.sources.pictures import read_picture, upright_size

PICTURED, COLUMNS, SIDE = 11, 4, 400
MOST_NAMED, MOST_DOTS, LONGEST_PATH = 5, 3000, 12
FRAMED = 96  # per cent of the fixations, so that one stray does not shrink the picture


@dataclass(frozen=True)
class Inspection:
    scanpaths: Sequence[Scanpath]
    sizes: Mapping[str, tuple[float, float]]  # of the pictures with gaze, or of all if none has
    pixels_of: Callable[[str], np.ndarray]
    unseen: int = 0  # the number of pictures without gaze
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    faults: list[str] = field(default_factory=list)

    @classmethod
    def of_tables(cls, root: Path, fixations: Path, options: Options) -> "Inspection":
        """Inspect gaze tables. If they are unreadable, keep only the pictures and the error."""
        files = stimuli_in(root)

        def pixels_of(image: str) -> np.ndarray:
            return read_picture(files[image], (SIDE, SIDE), "stretch").pixels

        try:
            read = reading_of(files, fixations.expanduser(), options)
        except ValueError as error:
            sizes = {image: upright_size(file) for image, file in files.items()}
            return cls([], sizes, pixels_of, faults=[str(error)])
        seen = sorted({path.image for path in read.scanpaths})
        sizes, unseen = (
            {image: upright_size(files[image]) for image in seen},
            len(files) - len(seen),
        )
        return cls(read.scanpaths, sizes, pixels_of, unseen, read.files, read.notes, read.faults)

    @classmethod
    def of_recordings(cls, people: Recordings) -> "Inspection":
        def pixels_of(image: str) -> np.ndarray:
            return people.pixels([image], (SIDE, SIDE))[0]

        sizes = dict(zip(people.images, map(tuple, people.shown_sizes(people.images)), strict=True))
        return cls(people.scanpaths, sizes, pixels_of, notes=people.notes)

    def text(self, pixels_per_degree: float | None = None) -> str:
        lines = [f"Files: {_some(self.files)}"] if self.files else []
        for fact in next(iter(self.files.values()), ()):
            files_of = defaultdict(list)
            for name, facts in self.files.items():
                files_of[facts[fact]].append(name)
            for value, names in files_of.items():
                lines.append(f"{fact}: {value}" + f"; files: {_some(names)}" * (len(files_of) > 1))
        lines.append(f"Pictures: {_some(self.sizes)}")
        lines += [f"Pictures with no gaze: {self.unseen:,}"] if self.unseen else []
        lines.append(f"Sizes: {_commonest(self.sizes.values())}")
        if paths := self.scanpaths:
            shown = np.array(list(self._shown().values()))
            lines.append(f"Shown at: {_commonest(shown)}")
            if pixels_per_degree:
                lines.append(f"In degrees: {_commonest((shown / pixels_per_degree).round(1))}")
            counts = [len(path.fixations) for path in paths]
            lines += [
                f"People: {_some(dict.fromkeys(path.subject for path in paths))}",
                f"Trials: {len(paths):,}",
                f"Fixations: {sum(counts):,}, with {min(counts)} to {max(counts)} in a trial",
                f"Off their picture: {share_outside([path.fixations for path in paths]):.1%}",
            ]
        return "\n".join([*lines, *self.notes])

    def sheet(self) -> Figure:
        """Draw a few pictures with their fixations and one scanpath, and then all gaze together."""
        every, shown, paths_on = list(self.sizes), self._shown(), defaultdict(list)
        images = [every[n] for n in evenly(len(every), PICTURED)]
        for path in self.scanpaths:
            paths_on[path.image].append(path)
        count = len(images) + bool(self.scanpaths)
        rows, columns = -(-count // COLUMNS), min(count, COLUMNS)
        with figure(max(7, 3.2 * columns), 3 * rows + 0.6) as sheet:
            grid = panels(sheet, count, COLUMNS)
            for axes, image in zip(grid, images, strict=False):
                width, height = shown[image]
                show_image(axes, self.pixels_of(image), height / width)
                _draw_gaze(axes, paths_on[image])
                for path in paths_on[image][:1]:
                    draw_path(axes, path.fixations[:LONGEST_PATH], "white")
                axes.set_title(short(image))
            if self.scanpaths:
                width, height = np.median(list(shown.values()), axis=0)
                show_image(grid[-1], np.full((1, 1, 3), 235, np.uint8), height / width)
                _draw_gaze(grid[-1], self.scanpaths)
                grid[-1].set_title("All the pictures")
            title = "Fixations in blue, or in orange off the picture, and one trial in white"
            sheet.suptitle(title if self.scanpaths else "No gaze was read for these pictures")
            return sheet

    def _shown(self) -> dict[str, tuple[float, float]]:
        return {**self.sizes, **{path.image: path.shown for path in self.scanpaths if path.shown}}


def _draw_gaze(axes: Any, paths: Sequence[Scanpath]) -> None:
    if not paths:
        return
    points = np.concatenate([path.fixations for path in paths])
    low, high = np.percentile(points, [100 - FRAMED, FRAMED], axis=0)
    margin = 0.05 * (np.maximum(high, 1) - np.minimum(low, -1))
    low, high = np.minimum(low, -1) - margin, np.maximum(high, 1) + margin
    points = points[evenly(len(points), MOST_DOTS)]
    colours = np.where((np.abs(points) > 1).any(axis=1), ORANGE, BLUE)
    size = np.clip(2000 / len(points), 3, 20)
    points = points.clip(low + margin / 2, high - margin / 2)
    axes.scatter(*points.T, size, colours, edgecolors="white", linewidths=0.3, alpha=0.7)
    axes.plot([-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1], color="black", linewidth=0.8)
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))


def _some(names: Collection[str]) -> str:
    return f"{len(names):,} ({some_of(names, MOST_NAMED)})"


def _commonest(sizes: Iterable[Any]) -> str:
    counts = Counter(f"{width:g}×{height:g}" for width, height in sizes)
    return some_of([f"{size} ({count:,})" for size, count in counts.most_common()], MOST_NAMED)
