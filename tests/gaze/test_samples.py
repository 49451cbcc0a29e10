from pathlib import Path

import numpy as np
import pytest

from data_sets import write_picture
from eva_gym import gaze

PLACES = np.array([(100, 100), (500, 200), (300, 450), (650, 500)])


def recording(rate, noise):
    """Four fixations of 300 ms, with saccades of 50 ms between them."""
    times = np.arange(0, 1350, 1000 / rate)
    corners = [350 * n + part for n in range(4) for part in (0, 300)]
    points = np.transpose([np.interp(times, corners, axis) for axis in PLACES.repeat(2, 0).T])
    return times, points + np.random.default_rng(0).normal(0, noise, points.shape)


def read(times, points, title="time", **keywords):
    write_picture(Path("stimuli/a.png"), size=(800, 600))
    rows = [f"a,1,{time},{x},{y}" for time, (x, y) in zip(times, points, strict=True)]
    Path("gaze.csv").write_text("\n".join([f"image,subject,{title},x,y", *rows]))
    (path,) = gaze.read_own("stimuli", "gaze.csv", **keywords).scanpaths
    return gaze.Frame(800, 600).from_fixations(path.fixations), path.durations


@pytest.mark.parametrize(("rate", "noise"), [(2000, 1), (1000, 1), (120, 15), (60, 4), (30, 10)])
@pytest.mark.parametrize("unit", [0.001, 1, 1000])
def test_fixations_are_found_at_any_rate_and_saccades_are_not_among_them(rate, noise, unit):
    times, points = recording(rate, noise)
    with pytest.raises(ValueError, match="--rows samples"):
        read(times * unit, points)
    places, durations = read(times * unit + 5e6, points, rows="samples")
    np.testing.assert_allclose(places, PLACES, atol=1 + noise)
    np.testing.assert_allclose(durations, 300, atol=45)


def test_numbered_samples_need_their_rate():
    _, points = recording(250, 2)
    table = np.arange(len(points)), points, "order"
    with pytest.raises(ValueError, match="--rows samples"):
        read(*table)
    with pytest.raises(ValueError, match="--rate HZ"):
        read(*table, rows="samples")
    np.testing.assert_allclose(read(*table, rows="samples", rate=250)[0], PLACES, atol=1)
    assert len(read(*table, rows="fixations")[0]) == len(points)


@pytest.mark.parametrize("lost", [0, -1, np.nan])
def test_a_blink_is_no_fixation_and_what_it_leaves_must_last(lost):
    times, points = recording(500, 1)
    points[(times > 400) & (times < 600)] = lost
    np.testing.assert_allclose(read(times, points, rows="samples")[0], PLACES[[0, 2, 3]], atol=1)
    assert len(read(times, points, rows="samples", least_duration=40)[0]) == 5


def test_the_dispersion_is_an_option_and_rows_that_hold_no_fixations_are_refused():
    times, points = recording(100, 1)
    assert len(read(times, points, rows="samples", dispersion=2000)[0]) == 1
    scattered = np.random.default_rng(0).uniform(0, 600, points.shape)
    with pytest.raises(ValueError, match="only 0% of the samples lie in fixations, at 100 Hz"):
        read(times, scattered, rows="samples")
    with pytest.raises(ValueError, match="--dispersion is for raw samples"):
        read(times, points, dispersion=20)


def test_a_webcams_noisy_and_unsteady_samples_are_not_taken_for_fixations():
    times, points = recording(30, 60)
    with pytest.raises(ValueError, match="--rows samples"):
        read(times + np.random.default_rng(0).uniform(0, 30, len(times)), points)


def test_a_readers_short_saccades_are_not_taken_for_samples():
    words = np.array([(x, y) for y in (100, 300, 500) for x in range(100, 700, 20)])
    durations = np.random.default_rng(0).integers(150, 350, len(words))
    np.testing.assert_allclose(read(durations, words, "duration")[0], words)


def test_fixations_and_a_clock_in_another_unit_are_not_taken_for_slow_samples():
    times, points = recording(60, 1)
    for table in [(np.arange(4) * 240, PLACES), (times * 10_000, points)]:
        with pytest.raises(ValueError, match="--rate HZ"):
            read(*table, rows="samples")


def test_the_rate_counts_each_persons_own_rows():
    write_picture(Path("stimuli/a.png"), size=(800, 600))
    rows = [f"a,{who},{x},{y}" for x, y in recording(100, 1)[1] for who in "pq"]
    Path("gaze.csv").write_text("\n".join(["image,subject,x,y", *rows]))
    for path in gaze.read_own("stimuli", "gaze.csv", rows="samples", rate=100).scanpaths:
        np.testing.assert_allclose(path.durations, [300] * 4, atol=25)
