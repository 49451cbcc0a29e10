"""Detect fixations in raw gaze samples by dispersion (I-DT; Salvucci and Goldberg, 2000)."""

from collections.abc import Sequence

import numpy as np
import scipy

LEAST_DURATION = 100  # ms
DISPERSION = 0.03  # of the diagonal of the screen or the picture: 1° to 2° at a desk
NOISE_ALLOWED, MOST_DISPERSION = 8, 8  # in steps between samples, and in the usual dispersions
TICK, SMOOTHING, LONGEST_GAP = 10, 30, 75  # ms; a longer gap, such as a blink, ends a fixation
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.25, 125  # ms, which is 4,000 Hz and 8 Hz
LONGEST_FIXATION = 4  # s; a thousand times faster, these would be samples 4 ms apart
# Thresholds for recognising raw samples. Saccades are rarely as short as SHORT_STEP, which is in
# units where the picture is 2 wide.
SHORT_STEP, SHORT_BESIDE_SPREAD, LONG_PATH, MOSTLY = 0.06, 0.2, 15, 0.7


def interval_of(times: Sequence[np.ndarray]) -> tuple[float, float] | None:
    """Return the typical milliseconds between rows, and the milliseconds in a unit of `times`.

    Trackers run at 8 to 4,000 Hz, so only one of seconds, milliseconds and microseconds can fit.
    """
    steps = np.concatenate([np.diff(each) for each in times])
    if not (steps > 0).any():
        return None
    step = float(np.median(steps[steps > 0]))
    unit = 1000.0 ** -np.floor(np.log10(step / SHORTEST_INTERVAL) / 3)
    return step * unit, unit


def look_like_samples(
    paths: Sequence[np.ndarray], times: Sequence[np.ndarray], durations: Sequence[np.ndarray]
) -> bool:
    """Guess whether rows are raw samples: they repeat, or have tiny steps or a fast clock.

    Saccades in reading are tiny too, so `times` and `durations` are checked first. Either may be
    empty.
    """
    lengths = [np.hypot(*np.diff(path, axis=0).T) for path in paths]
    steps = np.concatenate(lengths)
    if len(steps) >= LONG_PATH / 2 and np.mean(steps == 0) > MOSTLY:
        return any(each.any() for each in lengths)
    if len(steps) < LONG_PATH * len(paths):
        return False
    if _by_a_fast_clock(times):
        return True
    if durations:  # Samples would repeat their fixation's duration, or the tracker's interval.
        each = np.concatenate(durations)
        if np.mean(np.abs(np.diff(each)) > 0.1 * each[1:]) > 0.5:
            return False
    spreads = np.repeat([np.hypot(*p.std(axis=0)) for p in paths], [len(p) - 1 for p in paths])
    return bool(np.mean(steps < np.maximum(SHORT_STEP, SHORT_BESIDE_SPREAD * spreads)) > MOSTLY)


def _by_a_fast_clock(times: Sequence[np.ndarray]) -> bool:
    """Return whether the times are those of raw samples.

    Fixations 0.3 s apart could be mistaken for samples 0.3 ms apart, but are less regular.
    """
    if not times or (found := interval_of(times)) is None:
        return False
    interval, unit = found
    intervals = np.concatenate([np.diff(each) for each in times]) * unit
    if interval > LONGEST_FIXATION:  # A webcam's clock is not steady, but it does rise.
        return bool(interval < LEAST_DURATION and np.mean(intervals > 0) > MOSTLY)
    return bool(np.mean(np.abs(intervals / interval - 1) < 0.25) > MOSTLY)


def allowing_for_noise(dispersion: float, pixels: np.ndarray, interval: float) -> float:
    """Widen the dispersion if the tracker's noise alone would break up a fixation."""
    if len(pixels) < 2:
        return dispersion
    step = np.median(np.abs(np.diff(pixels, axis=0)).sum(axis=1))
    noise = NOISE_ALLOWED * step / np.sqrt(_window(interval))
    return float(np.clip(noise, dispersion, MOST_DISPERSION * dispersion))


def fixations_in(
    pixels: np.ndarray, times: np.ndarray, interval: float, dispersion: float, least: float
) -> list[slice]:
    """Return the slice of samples of each fixation. `times`, `interval` and `least` are in ms."""
    # The library takes seconds to import.
    from pymovements.events import idt  # type: ignore[import-untyped]

    steps, found = np.diff(times), []
    gaps = np.flatnonzero((steps > max(LONGEST_GAP, 2.5 * interval)) | (steps < 0)) + 1
    least_ticks = max(2, round(least / TICK))
    for start, end in zip([0, *gaps], [*gaps, len(times)], strict=True):
        # The library wants a steady clock, and a slow one keeps long recordings quick.
        clock = times[start:end]
        ticks = np.arange(clock[0], clock[-1] + interval, TICK)
        if len(ticks) < least_ticks:
            continue
        smooth = scipy.ndimage.median_filter(
            pixels[start:end], (_window(interval), 1), mode="nearest"
        )
        track = np.transpose([np.interp(ticks, clock, axis) for axis in smooth.T])
        events = idt(track, minimum_duration=least_ticks, dispersion_threshold=dispersion).frame
        for onset, offset in zip(events["onset"], events["offset"], strict=True):
            # The offset is the tick that left the fixation, unless the recording ends there.
            until = ticks[offset] if offset < len(ticks) - 1 else np.inf
            first, last = start + np.searchsorted(clock, [ticks[onset], until])
            if last - first > 1:
                found.append(slice(first, last))
    return _merged(found, pixels, times, dispersion / 2)


def _merged(spans: list[slice], pixels: np.ndarray, times: np.ndarray, near: float) -> list[slice]:
    """Merge consecutive fixations at one place, since one stray sample makes I-DT split them."""
    merged, centres = spans[:1], [np.median(pixels[span], axis=0) for span in spans]
    for span, step in zip(spans[1:], np.diff(centres, axis=0) if spans else (), strict=True):
        pause = times[span.start] - times[merged[-1].stop - 1]
        if 0 <= pause <= LONGEST_GAP and np.abs(step).sum() < near:
            merged[-1] = slice(merged[-1].start, span.stop)
        else:
            merged.append(span)
    return merged


def _window(interval: float) -> int:
    """Return the smoothing window: an odd number of samples, and at least three."""
    return max(3, round(SMOOTHING / interval) | 1)
