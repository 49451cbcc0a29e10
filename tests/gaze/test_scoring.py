import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from eva_gym import gaze
from eva_gym.gaze import Frame, Recordings, Scanpath, differences
from eva_gym.gaze.scoring import REFERENCES


def viewers(subjects=3, images=20, tasks=("",)):
    """People who look at one place of each image, after the centre, for 2 to 6 fixations."""
    rng, paths = np.random.default_rng(0), []
    for image, task in ((str(n), task) for n in range(images) for task in tasks):
        place = rng.uniform(-0.8, 0.8, 2)
        for subject in range(subjects):
            later = place + rng.normal(0, 0.05, (rng.integers(1, 6), 2))
            paths.append(Scanpath(image, str(subject), np.vstack([(0, 0), later]), task=task))
    return Recordings(paths, {}, {})


def test_scores_equal_a_plain_loop_over_pairs():
    people = viewers(images=3)
    model = [Scanpath(image, "m", np.array([(0.1, 0.2), (0.5, -3), (0, 0)])) for image in "012"]
    scores = gaze.score(people, {"model": model}, length=4)

    def points(path):
        return Frame(224, 224).from_fixations(path.fixations[path.subject != "m" :][:4].clip(-1, 1))

    for row, paths in (("model", model), ("human", people.scanpaths)):
        distances, hits = [], []
        for path in paths:
            own = points(path)
            others = [
                points(p) for p in people.scanpaths if p.image == path.image and p is not path
            ]
            held = np.vstack([own, *[own[-1]] * 4])
            distances += [gaze.dtw(held[: len(other)], other) for other in others]
            hits.append(gaze.nss(gaze.fixation_map(own), np.vstack(others)))
        assert scores.interval(row, "dtw")[0] == pytest.approx(np.mean(distances))
        assert scores.interval(row, "nss")[0] == pytest.approx(np.mean(hits))


def test_knowing_the_image_beats_every_blind_reference_and_intervals_narrow():
    people = viewers(images=80, tasks=("a", "b"))
    mimic = [replace(path, subject="m") for path in people.scanpaths[::3]]
    many, few = (gaze.score(p, {"mimic": mimic}) for p in (people, people.only("01234")))
    assert list(many.samples) == [*REFERENCES, "mimic", "mimic, swapped"]
    assert many.interval("mimic, swapped", "nss")[0] < many.interval("mimic", "nss")[0] / 4
    assert all(many.interval("mimic", "gcs", minus=row)[1] > 0.3 for row in REFERENCES[1:])
    widths = [np.ptp(scores.interval("centre", "dtw")) for scores in (few, many)]
    assert widths[0] > 2 * widths[1] > 0


def test_differences_from_the_controls_are_paired():
    people = viewers()
    blind = [Scanpath(str(n), "m", np.array([(0.3, 0.2), (-0.4, 0.1)])) for n in range(20)]
    scores = gaze.score(people, {"blind": blind, "a|b": people.scanpaths[::3]})
    leads = differences.from_controls(scores)
    assert list(leads.samples) == [
        f"{model} − {control}" for model in ("blind", "a|b") for control in ("centre", "swapped")
    ]
    assert np.ptp(scores.interval("blind", "dtw")) > 10
    assert leads.interval("blind − swapped", "dtw") == pytest.approx((0, 0, 0))
    assert leads.interval("a|b − swapped", "nss")[1] > 1
    assert leads.interval("a|b − centre", "gcs") == scores.interval("a|b", "gcs", minus="centre")
    assert "| a\\|b − centre | -" in differences.to_markdown(leads)


def test_forced_fixations_count_for_nothing_but_the_saccade_that_leaves_them():
    people = viewers()
    bare = replace(
        people, scanpaths=[replace(p, fixations=p.fixations[1:]) for p in people.scanpaths]
    )
    still = Scanpath("0", "still", np.zeros((1, 2)))
    forced = replace(people, scanpaths=[*people.scanpaths, still]).with_forced_starts()
    # The model's start is not marked, and is known by lying at the centre every time.
    first, second = (
        gaze.score(p, {"m": m.scanpaths[::3]}) for p, m in ((forced, people), (bare, bare))
    )
    for row in ("human", "centre", "m"):
        for name in ("dtw", "nss", "auc", "sequence_score", "multimatch_shape", "centre_distance"):
            assert first.interval(row, name) == pytest.approx(second.interval(row, name))
    assert first.interval("m", "path_length")[0] > second.interval("m", "path_length")[0] + 40
    assert "forced one: 1 scanpaths" in first.notes[0]


def test_peoples_movement_is_that_of_their_whole_scanpaths():
    people = viewers()
    expected = np.mean([gaze.movement(path)["path_length"] for path in people.scanpaths])
    for length in (2, 12):
        human = gaze.score(people, {}, length).interval("human", "path_length")[0]
        assert human == pytest.approx(expected)


def test_each_image_and_each_participant_has_its_scores():
    people = viewers(images=3)
    model = [Scanpath(image, "m", np.array([(0.1, 0.2), (0.5, 0), (0, 1)])) for image in "012"]
    by_image = gaze.score(people, {"m": model}).by_image["m"]
    by_person = gaze.score_participants(people, {"m": model})["m"]
    pairs = [(model[int(path.image)], path) for path in people.with_forced_starts().scanpaths]
    on_image = [gaze.multimatch(own, path)["shape"] for own, path in pairs if path.image == "1"]
    of_person = [
        gaze.auc(gaze.fixation_map(own), path) for own, path in pairs if path.subject == "2"
    ]
    assert by_image["1"]["multimatch_shape"] == pytest.approx(np.nanmean(on_image))
    assert by_person["2"]["auc"] == pytest.approx(np.mean(of_person))


def test_a_lone_recording_is_its_own_reference():
    scores = gaze.score(viewers(subjects=1), {})
    assert scores.interval("human", "dtw") == (0, 0, 0)
    assert "against itself" in scores.notes[0]


def test_a_model_that_skips_images_is_refused():
    with pytest.raises(ValueError, match="lazy has no scanpath for 19 images"):
        gaze.score(viewers(), {"lazy": viewers().scanpaths[:1]})


def test_gaze_does_not_import_torch():
    program = "import sys, eva_gym.gaze.presentation; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
