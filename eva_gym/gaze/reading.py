"""Turn gaze tables into scanpaths, and record what was understood and what is wrong."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.tables import as_written
from eva_gym.gaze import lost_gaze, participants, plausibility, samples
from eva_gym.gaze.columns import OUR_EXPORT, SAY_WHERE, Columns, read_columns
from eva_gym.gaze.options import Options
from eva_gym.gaze.placement import Placement, placement_of
from eva_gym.gaze.plausibility import Placed
from eva_gym.gaze.recordings import Frame, Scanpath, too_many_outside
from eva_gym.gaze.trials import (
    TrialKey,
    answers_in,
    filled_numbers,
    in_order,
    is_chronological,
    meant_as_gaze,
    trials_of,
)
from eva_gym.sources.faults import counted, some_of
from eva_gym.sources.names import FileNames

Trials = dict[TrialKey, np.ndarray]  # each trial's row numbers
FrameOf = Callable[[str], Frame]
MOST_NAMED, MOST_STIMULI = 30, 5  # how many unused columns and stimuli a note lists
LEAST_IN_FIXATIONS = 0.25  # the minimum fraction of samples; people fixate about 80% of the time


@dataclass
class Reading:
    """The result of reading gaze. If it has `faults`, its scanpaths can be drawn but not scored."""

    placed: list[Placed] = field(default_factory=list)
    files: dict[str, dict[str, str]] = field(default_factory=dict)  # how each file was read
    lost: int = 0  # the number of rows with lost gaze
    other_stimuli: set[str] = field(default_factory=set)  # names that match no picture
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    titles: Mapping[str, str] = field(default_factory=dict)  # the last file's columns, for messages
    pairs: list[str] = field(default_factory=list)  # unused columns that may hold a position
    unwanted: set[str] = field(default_factory=set)  # the subjects that were left out
    labels: dict[str, str] = field(default_factory=dict)  # the pictures' classes, if a column says
    is_clicked: bool = True  # whether all files hold clicks, which cannot be displaced

    @property
    def scanpaths(self) -> list[Scanpath]:
        return [each.path for each in self.placed]


def read_gaze(
    path: Path, names: FileNames, frame_of: FrameOf, options: Options, *, model: bool = False
) -> Reading:
    """Read a file, or a folder with one per person. A `model`'s file has no tracking loss."""
    reading = Reading()
    files, of_folder = participants.files_in(path) if path.is_dir() else ([path], [])
    for file in files:
        person = participants.person_of(file)
        columns = read_columns(file, names, options.columns, person, in_folder=file != path)
        _FileReader(columns, options, reading, model).read(names, frame_of)
    if unknown := sorted(set(options.leave_out) - reading.unwanted):
        raise ValueError(f"{path} has no subject {some_of(unknown)}. Correct --leave-out.")
    left_out = []
    if others := sorted(reading.other_stimuli):
        shown = some_of(others, MOST_STIMULI)
        if not (reading.placed or reading.lost):
            raise ValueError(f"{path} names none of the pictures in --root, only {shown}.")
        left_out.append(f"Left out, as not among the pictures: {shown}.")
    if reading.lost:
        left_out.append(
            "Left out as lost gaze, with no position or a fixed point such as (0, 0): "
            f"{counted(reading.lost, 'row')}."
        )
    if options.leave_out:
        left_out.append(f"Left out, as asked: the gaze of {', '.join(options.leave_out)}.")
    reading.notes = list(dict.fromkeys([*left_out, *reading.notes, *of_folder]))
    if not reading.placed:
        raise ValueError(f"There is no scanpath in {path}. {' '.join(reading.notes)}")
    reading.faults = list(dict.fromkeys(reading.faults))
    if model:
        _check_model(reading)
    elif not reading.faults:
        _check_people(reading, options.check_placement and not reading.is_clicked)
    return reading


def _check_model(reading: Reading) -> None:
    """Check a model's coordinates. No flag applies to its file, so the file must be fixed."""
    sign = too_many_outside(reading.scanpaths)
    if "width" not in reading.titles:
        sign = sign or plausibility.displacement(reading.placed, of_people=False)
    if sign or reading.faults:
        reading.faults = [
            f"{sign or 'The coordinates do not seem to be pixels of the pictures'}. A model's x "
            "runs to the right and its y downwards, from the top left. Give its file the columns "
            "width and height, with the largest possible values of x and y."
        ]


def _check_people(reading: Reading, strict: bool) -> None:
    placed, certain = reading.placed, too_many_outside(reading.scanpaths)
    if not (certain or strict):
        return
    way_out = "" if certain else " If people really looked there, give --no-check-placement."
    astray = plausibility.people_astray(placed)
    others = [each for each in placed if each.path.subject not in astray]
    sign = _sign_in(placed)
    all_wrong = sign and (not others or _sign_in(others))
    if astray and not all_wrong:
        reading.faults.append(
            f"The gaze of {some_of(astray)} does not fit the pictures: most of it lies outside, or "
            "it is shrunk or swapped. If their calibration failed, give --leave-out "
            f"{shlex.join(astray)}. If they saw another screen, give every row its picture's place "
            f"and size, with {SAY_WHERE}.{way_out}"
        )
    elif sign:
        cause = plausibility.likely_cause(placed, reading.titles, reading.pairs)
        reading.faults.append(f"{sign}. {cause}{way_out}")


def _sign_in(placed: list[Placed]) -> str | None:
    outside = too_many_outside([each.path for each in placed])
    return outside or plausibility.displacement(placed, of_people=True)


class _FileReader:
    """A reader that adds one file to a `Reading`."""

    def __init__(self, columns: Columns, options: Options, reading: Reading, model: bool) -> None:
        self.columns, self.options, self.reading, self.model = columns, options, reading, model
        self.sheet, present = columns.sheet, columns.sheet.columns.keys()
        self.points = np.column_stack([self.sheet.numbers(name) for name in "xy"])
        self.exact = model or present >= OUR_EXPORT  # no tracker wrote it
        reading.is_clicked &= set(self.sheet.columns.get("clicked", ())) == {"1"}
        self.of_fixations = "fixation" in present or bool(columns.tracker and "order" in present)
        if self.of_fixations and options.rows == "samples":
            raise ValueError(f"{self.sheet.path} holds fixations already. Leave out --rows.")

    def read(self, names: FileNames, frame_of: FrameOf) -> None:
        sheet, reading, columns = self.sheet, self.reading, self.columns
        meant, located = meant_as_gaze(sheet), ~np.isnan(self.points).all(axis=1)
        streamed = "fixation" in sheet.columns or self.options.rows == "samples"
        streamed = streamed or (is_chronological(sheet) and not self.model)
        skip_others = self.model or columns.tracker is not None
        whole, others = trials_of(sheet, names, meant & located, streamed, skip_others)
        reading.other_stimuli |= others
        reading.unwanted |= {key.subject for key in whole} & set(self.options.leave_out)
        whole = {key: rows for key, rows in whole.items() if key.subject not in reading.unwanted}
        if not whole and reading.unwanted:
            return
        sizes = np.ones_like(self.points)
        for key, rows in whole.items():
            frame = frame_of(key.image)
            sizes[rows] = frame.width, frame.height
        if whole:
            self.options = replace(self.options, origin=frame.origin)
        marked = lost_gaze.marked_as_lost(self.points, sizes, self.options.origin == "centre")
        trials = _only(whole, meant)
        for name in "xy" if trials else ():
            filled_numbers(sheet, name, _all_rows(_only(trials, located)))
        if self.exact:  # A model may look at (0, 0), and pads a short scanpath with (-1, -1).
            marked = ~located | (self.points == -1).all(axis=1)
        trials = self._without_lost(trials, marked)
        if not trials:
            reading.notes.append(f"{sheet.path.name} has no gaze with a position on a picture.")
            return

        rows = _all_rows(trials)
        placement = placement_of(columns, rows, self.points, sizes, self.options)
        order = filled_numbers(sheet, "order", rows) if "order" in sheet.columns else None
        trials = {key: in_order(sheet, rows, order) for key, rows in trials.items()}
        if not self.exact:
            trials = self._without_lost(trials, self._stuck(trials, placement))
        self._describe(placement)
        if self.options.rows == "samples":
            self._add_detected(trials, *self._times(trials, whole), placement)
            return
        if self.options.rows is None and not (self.of_fixations or self.exact):
            self._check_are_fixations(trials, placement)
        durations = sheet.numbers("duration") if "duration" in sheet.columns else None
        found = {
            key: (rows, self.points[rows], None if durations is None else durations[rows])
            for key, rows in trials.items()
        }
        self._add(found, placement)

    def _without_lost(self, trials: Trials, lost: np.ndarray) -> Trials:
        self.reading.lost += int(lost[_all_rows(trials)].sum())
        return _only(trials, ~lost)

    def _stuck(self, trials: Trials, placement: Placement) -> np.ndarray:
        # Trials may well start at one point off the picture, on a fixation cross.
        later = _all_rows({key: rows[1:] for key, rows in trials.items()})
        points = self.points[later]
        stuck = lost_gaze.stuck_points(points, placement.fixations(points, later))
        return np.isin(self.points @ (1, 1j), stuck)

    def _describe(self, placement: Placement) -> None:
        columns, reading = self.columns, self.reading
        origin = "bottom" if placement.spans[:, 1].min() < 0 else "top"
        origin = "centre" if self.options.origin == "centre" else f"{origin} left"
        used = dict(columns.titles)
        if self.options.rows != "samples":
            used.pop("time", None)
        reading.files[self.sheet.path.name] = {
            "Layout": columns.tracker.name if columns.tracker else "a plain table",
            "Columns": ", ".join(f"{name}={title}" for name, title in used.items()),
            "Coordinates": f"{placement.words}, from the {origin}",
        }
        reading.notes += placement.notes
        reading.faults += (
            placement.faults if self.model else [*columns.questions, *placement.faults]
        )
        reading.titles, reading.pairs = columns.titles, columns.pairs
        if columns.unused:
            unused = some_of(columns.unused, MOST_NAMED)
            reading.notes.append(f"Columns that were not used: {unused}.")

    def _in_each(self, trials: Trials, name: str) -> list[np.ndarray]:
        """Return a column's values for each trial, or [] if it is missing or is not numeric."""
        try:
            values = self.sheet.numbers(name)
        except (KeyError, ValueError):
            return []
        return [values[rows] for rows in trials.values()]

    def _check_are_fixations(self, trials: Trials, placement: Placement) -> None:
        paths = [placement.fixations(self.points[rows], rows) for rows in trials.values()]
        times, durations = (self._in_each(trials, name) for name in ("time", "duration"))
        if not placement.faults and samples.look_like_samples(paths, times, durations):
            self.reading.faults.append(
                "The rows follow each other as closely as raw samples do. Give --rows samples to "
                "detect fixations in them, or --rows fixations if they are fixations already."
            )

    def _times(self, trials: Trials, whole: Trials) -> tuple[list[np.ndarray], float]:
        """Return each trial's times, and the usual interval between samples, in milliseconds."""
        if self.options.rate:
            # Rows are counted in the whole trial, so that those which were left out leave a gap.
            interval = 1000 / self.options.rate
            numbers = (np.searchsorted(whole[key], np.sort(rows)) for key, rows in trials.items())
            return [each * interval for each in numbers], interval
        if "time" in self.sheet.columns:
            clock = filled_numbers(self.sheet, "time", _all_rows(trials))
            found = samples.interval_of([clock[rows] for rows in trials.values()])
            if found and found[0] < samples.LONGEST_INTERVAL:
                return [(clock[r] - clock[r[0]]) * found[1] for r in trials.values()], found[0]
        raise ValueError(
            f"{self.sheet.path} has no times that rise like those of raw samples, in seconds, "
            "milliseconds or microseconds. Give the tracker's rate with --rate HZ, or name the "
            "column of times with --columns time=TITLE. If the rows are fixations, leave out "
            "--rows."
        )

    def _add_detected(
        self, trials: Trials, times: list[np.ndarray], interval: float, placement: Placement
    ) -> None:
        options, found, covered = self.options, {}, 0
        least = options.least_duration or samples.LEAST_DURATION
        for (key, rows), clock in zip(trials.items(), times, strict=True):
            points, shown = self.points[rows], placement.shown[rows]
            pixels = placement.fixations(points, rows) * shown / 2
            usual = samples.DISPERSION * np.hypot(*(options.screen or shown[0]))
            dispersion = options.dispersion or samples.allowing_for_noise(usual, pixels, interval)
            if spans := samples.fixations_in(pixels, clock, interval, dispersion, least):
                centres = np.array([np.median(points[span], axis=0) for span in spans])
                durations = np.array([np.ptp(clock[span]) + interval for span in spans])
                found[key] = rows[[span.start for span in spans]], centres, durations
                covered += sum(span.stop - span.start for span in spans)
        rate = f"{1000 / interval:.0f} Hz"
        if (share := covered / len(_all_rows(trials))) < LEAST_IN_FIXATIONS:
            raise ValueError(
                f"In {self.sheet.path}, only {share:.0%} of the samples lie in fixations, at "
                f"{rate}. Check --rate and the coordinates, or give a wider --dispersion."
            )
        self.reading.notes.append(
            f"Fixations of {least:g} ms or more were found by I-DT, in samples at {rate}."
        )
        self._add(found, placement)

    def _add(self, found: Mapping[TrialKey, tuple[Any, Any, Any]], placement: Placement) -> None:
        """Add a scanpath for each trial in `found`, given its rows, points and durations."""
        answers, notes = answers_in(self.sheet)
        marks = self.sheet.numbers("forced_start") if "forced_start" in self.sheet.columns else None
        for key, (rows, points, durations) in found.items():
            trial: dict[str, Any] = {"group": key.group}
            trial["shown"] = tuple(placement.shown[rows[0]].tolist())
            trial["forced"] = marks is not None and bool(marks[rows[0]] == 1)
            for name, cells in answers.items():
                if len(given := {cells[row] for row in rows} - {None}) > 1:
                    notes.append(f"Where a scanpath's rows differ in their {name}, it is left out.")
                elif given:
                    trial[name] = given.pop()
            if "label" in self.sheet.columns:
                self._add_label(key.image, rows[0])
            fixations, swapped = (placement.fixations(p, rows) for p in (points, points[:, ::-1]))
            path = Scanpath(key.image, key.subject, fixations, durations, key.task, **trial)
            self.reading.placed.append(Placed(path, points, swapped))
        self.reading.notes += notes

    def _add_label(self, image: str, row: int) -> None:
        label, labels = as_written(self.sheet.columns["label"][row]), self.reading.labels
        if label and (earlier := labels.setdefault(image, label)) != label:
            raise self.sheet.refusal(
                row,
                f"{image} has the label {label!r}, and elsewhere {earlier!r}. If this column is "
                "not the picture's class, pass --columns label=none.",
            )


def _only(trials: Trials, kept: np.ndarray) -> Trials:
    return {key: rows[kept[rows]] for key, rows in trials.items() if kept[rows].any()}


def _all_rows(trials: Trials) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *trials.values()])
