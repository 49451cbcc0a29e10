"""Degrees, groups, saliency maps, and agreement in errors and times."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score

from eva_gym import gaze
from eva_gym.gaze import agreement, figures

WIDE = gaze.Frame(800, 400)


def recordings(scanpaths, **more):
    stimuli = {path.image: np.zeros((4, 8, 3), np.uint8) for path in scanpaths}
    return gaze.Recordings(scanpaths, stimuli, dict.fromkeys(stimuli, WIDE), **more)


def path(image, subject, points, **more):
    return gaze.Scanpath(str(image), str(subject), WIDE.to_fixations(points), **more)


def saccade(image, subject, across, down=0, **more):
    return path(image, subject, [(400, 200), (400 + across, 200 + down)], **more)


def test_in_degrees_a_stimulus_keeps_its_shape():
    people = recordings([saccade(i, s, 100) for i in "ab" for s in "xy"])
    models = {"down": [saccade(image, "", 0, 100) for image in "ab"]}
    squashed = gaze.score(people, models, 2)
    assert squashed.interval("human", "amplitude")[0] == pytest.approx(28)
    assert squashed.interval("down", "amplitude")[0] == pytest.approx(56)
    scores = gaze.score(replace(people, pixels_per_degree=20), models, 2)
    for row in ("human", "down"):
        assert scores.interval(row, "amplitude")[0] == pytest.approx(5)
    assert scores.interval("down", "dtw")[0] == pytest.approx(5 * 2**0.5)
    assert "40.0° × 20.0°" in scores.frame
    assert figures.saccades(people, models["down"], 2).tolist() == [[0, -100]] * 2


def test_in_degrees_the_blur_is_round():
    def nss(across, down):
        people = [path(i, s, [(407, 203.5)]) for i in "ab" for s in "xy"]
        models = {"near": [path(i, "", [(407 + across, 203.5 + down)]) for i in "ab"]}
        scores = gaze.score(recordings(people, pixels_per_degree=30), models, 1)
        return scores.interval("near", "nss")[0]

    assert nss(40, 0) == pytest.approx(nss(0, 40), rel=0.02)
    assert nss(40, 0) < 0.5 * nss(0, 0)


@pytest.mark.parametrize(("value", "said"), [(-1, "above 0"), (0.04, "would span")])
def test_an_impossible_visual_angle_is_refused(value, said):
    paths = [saccade(i, s, 100) for i in "ab" for s in "xy"]
    with pytest.raises(ValueError, match=said):
        gaze.score(recordings(paths, pixels_per_degree=value), {})


def two_groups(same_people):
    """People differ far more than the groups do, and images do not differ at all."""
    paths = [
        saccade(image, f"{'' if same_people else group}{n}", 40 + 40 * n + more, group=group)
        for group, more in (("a", 20), ("b", 0))
        for n in range(6)
        for image in range(3)
    ]
    return gaze.score_groups(recordings(paths, pixels_per_degree=20), {}, 2)


def test_the_intervals_of_groups_cover_the_spread_between_people():
    found = two_groups(same_people=False)
    assert found["a"].interval("human", "amplitude")[0] == pytest.approx(8)
    mean, low, high = found["a − b"].interval("human", "amplitude")
    assert mean == pytest.approx(1)
    assert low < -1.5
    assert high > 3.5


def test_conditions_that_the_same_people_met_stay_paired():
    found = two_groups(same_people=True)["a − b"]
    assert found.interval("human", "amplitude") == pytest.approx((1, 1, 1))


@pytest.fixture
def folder(tmp_path):
    for name in ("cat/a", "dog/b", "dog/unseen"):
        (file := tmp_path / "pictures" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (800, 400)).save(file)
    rows = [
        f"{image};{subject};{x};{200 + n};{'ill' if subject == 'x' else 'well'};Cat;{time};31"
        for image, time in (("a", "450,5"), ("b", "NA"))
        for subject in "xyz"
        for n, x in enumerate((400, 100, 700))
    ]
    header = "image;subject;x;y;Diagnosis;Response;RT (ms);age"
    (tmp_path / "gaze.csv").write_text("\n".join([header, *rows]))
    return tmp_path


def read(folder, **how):
    return gaze.read_own(folder / "pictures", folder / "gaze.csv", **how)


def test_groups_responses_and_times_are_read_and_other_columns_named(folder):
    assert "Columns that were not used: Diagnosis, age." in read(folder).notes
    people = read(folder, columns={"group": "diagnosis"})
    assert "Columns that were not used: age." in people.notes
    found = [(each.group, each.response, each.time) for each in people.scanpaths[::4]]
    assert found == [("ill", "Cat", 450.5), ("well", "Cat", None)]
    with pytest.raises(ValueError, match="'ill' needs two or more participants"):
        gaze.score_groups(people, {})
    with pytest.raises(ValueError, match=r"no column 'sex'.*Diagnosis"):
        read(folder, columns={"group": "sex"})


@pytest.fixture
def maps(folder):
    (maps := folder / "maps").mkdir()
    values = np.zeros((40, 80), np.uint16)
    values[18:23, 8:13], values[18:23, 68:73] = 60_000, 30_000
    Image.fromarray(values).save(maps / "a.png")
    np.save(maps / "B.npy", values[None])
    np.save(maps / "unseen.npy", values)
    return maps


def test_a_map_is_scored_as_it_is_and_by_visiting_its_peaks_in_order(folder, maps):
    people = read(folder)
    found = gaze.read_maps(maps, people)
    for each in gaze.winner_take_all(found, people, 2):
        assert WIDE.from_fixations(each.fixations) == pytest.approx(
            np.array([(400, 200), (100, 200), (700, 200)]), abs=20
        )
    shifted = {image: np.roll(values, 14, axis=0) for image, values in found.items()}
    scores = gaze.score(people, {}, 3, maps={"right": found, "wrong": shifted})
    assert scores.interval("right, as a map", "nss")[0] > 4
    assert scores.interval("wrong, as a map", "nss")[0] < 0
    assert np.isnan(scores.interval("right, as a map", "dtw")).all()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda maps: np.save(maps / "c.npy", np.ones((2, 2))), r"c\.npy.*none of the images"),
        (lambda maps: np.save(maps / "a.npy", np.ones((2, 2))), "maps of one image"),
        (lambda maps: (maps / "a.png").unlink(), r"no map for 1 image \(cat/a\.png"),
        (lambda maps: (maps / "a.png").write_text("?"), r"a\.png cannot be read"),
        (lambda maps: Image.new("RGB", (4, 4), "red").save(maps / "a.png"), "false colours"),
        (lambda maps: np.save(maps / "B.npy", np.full((2, 2), np.nan)), r"B\.npy is not"),
    ],
)
def test_a_wrong_map_is_named(folder, maps, spoil, said):
    spoil(maps)
    with pytest.raises(ValueError, match=said):
        gaze.read_maps(maps, read(folder))


def test_error_consistency_is_cohens_kappa_on_the_images_that_both_saw():
    rng = np.random.default_rng(0)
    right = (rng.random(60) + 0.5 * rng.random((2, 60)) > 0.6).astype(float)
    right[0, :10] = np.nan
    expected = cohen_kappa_score(*right[:, 10:])
    assert agreement.error_consistency(right) == pytest.approx(expected)
    assert agreement.error_consistency(right[:1], right[1:]) == pytest.approx(expected)


def test_an_agent_agrees_with_people_who_find_the_same_images_hard(monkeypatch):
    paths = [
        saccade(f"{n:02}", s, 9, response="cat" if n < 8 else "DOG", time=(s + 1) * (300 + n))
        for n in range(12)
        for s in range(4)
    ]
    people = recordings(paths, labels={each.image: "cat" for each in paths})
    order = np.arange(12)[None]

    class Alike:
        spec = type("Spec", (), {"classes": ("cat", "dog")})
        responses = np.where(order < 8, "cat", "dog"), order

    class Opposed(Alike):
        responses = np.where(order < 8, "dog", "cat"), -order

    monkeypatch.setattr(agreement, "responses_of", lambda agent, *_, **__: agent.responses)
    monkeypatch.setattr(agreement, "RESAMPLES", 20)
    rows, _ = agreement.agreement(people, {"alike": Alike, "opposed": Opposed})
    found = [[estimate[0] for estimate in row.values()] for row in rows.values()]
    assert np.array(found) == pytest.approx(np.array([[1, 1], [1, 1], [-0.8, -1]]))

    keys = [replace(each, response="left", time=None) for each in paths]
    rows, notes = agreement.agreement(replace(people, scanpaths=keys), {"alike": Alike})
    assert not rows
    assert "responses that are classes' names" in notes[0]
