"""The scores of search, and the limited eye."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from data_sets import ROOM, write_trials, write_visions
from eva_gym import gaze
from eva_gym.evaluation.correlation import CorrelationSearcher
from eva_gym.gaze import search
from eva_gym.gaze.search import limited_eye
from eva_gym.gaze.search.scoring import PEOPLE, speeds

START, ELSEWHERE = (20, 200), [(20, 20), (60, 100), (100, 220)]
TARGETS = [(166 + 30 * n, 56 + 40 * (n % 3)) for n in range(4)]


def path(room, saccades):
    """It reaches the target with this many saccades, and then goes on."""
    return [START, *ELSEWHERE[: saccades - 1], TARGETS[room], START]


@pytest.fixture
def experiment():
    """Room n takes n + 1 saccades. The second person was cut off after two."""
    people = {"a": [(path(n, n + 1), 4) for n in range(4)]}
    write_visions("rooms", people | {"b": [(path(n, n + 1), 2) for n in range(4)]})
    return search.read_visions("rooms")


def test_a_search_ends_on_the_target_or_at_its_limit(experiment):
    assert experiment.people.saccades.tolist() == [1, 2, 3, 4, 1, 2, 2, 2]
    assert experiment.people.found.tolist() == [True] * 6 + [False] * 2


def test_the_share_found_is_taken_over_the_searches_that_allowed_it(experiment):
    scores = search.score_search(experiment, search.references(experiment))
    assert scores.curves[PEOPLE].tolist() == [0, 2 / 8, 4 / 8, 3 / 4, 1]
    assert scores.interval(PEOPLE, "auc")[0] == pytest.approx((0.25 + 0.5 + 0.75 + 0.5) / 4)
    assert scores.interval("straight to the target", "auc") == pytest.approx((7 / 8,) * 3)
    assert scores.interval("straight to the target", "efficiency")[0] == pytest.approx(1)


def test_a_copy_of_people_scores_one_and_their_opposite_ranks_the_trials_the_other_way(experiment):
    people = experiment.people[:4]
    experiment = replace(experiment, people=people)
    opposite = experiment.repeating(people, [path(n, 4 - n) for n in range(4)])
    scores = search.score_search(experiment, {"copy": people[np.arange(4)], "opposite": opposite})
    for measure in ("multimatch", "sequence_score", "rank_correlation"):
        assert scores.interval("copy", measure)[0] == pytest.approx(1)
    assert scores.interval("opposite", "rank_correlation")[0] == pytest.approx(-1)
    assert np.isnan(scores.interval(PEOPLE, "multimatch")[0])  # Nobody is compared with themselves.


def test_multimatch_is_that_of_the_reference_package_in_the_pictures_own_shape(experiment):
    multimatch_gaze = pytest.importorskip("multimatch_gaze")
    people = experiment.people[3:4]
    other = experiment.repeating(people, [[(40, 150), (90, 30), (30, 90), TARGETS[3]]])
    scores = search.score_search(replace(experiment, people=people), {"other": other})
    pair = [
        np.rec.fromarrays([*points.T, np.ones(len(points))], names="start_x,start_y,duration")
        for points in (other.points[0, :4], people.points[0])
    ]
    expected = np.mean(multimatch_gaze.docomparison(*pair, screensize=ROOM)[:4])
    assert scores.interval("other", "multimatch")[0] == pytest.approx(expected)


def test_a_trials_speed_does_not_depend_on_its_limit():
    rng, trials = np.random.default_rng(0), np.arange(3).repeat(3000)
    needed = rng.geometric(np.array([0.2, 0.2, 0.1])[trials])
    limits = np.array([2, 12, 12])[trials]
    made = np.arange(13) <= np.minimum(needed, limits)[:, None]
    points = np.where(made, 0.0, np.nan)[..., None].repeat(2, axis=2)
    short, long, hard = speeds(search.Searches(trials, trials, points, limits, needed <= limits), 3)
    assert short == pytest.approx(long, rel=0.15)
    assert hard == pytest.approx(long / 2, rel=0.15)


def test_references_and_policies_start_where_people_started_and_keep_their_limits(experiment):
    people = experiment.people
    people.points[:, 0, 0] += np.arange(8)
    policy = CorrelationSearcher((240, 320))
    played = search.searches_of(policy, experiment, rollouts=2, glimpses=3, overview=(60, 80))
    assert (played.saccades == 1).all()
    assert played.found.all()
    for own in (played, *search.references(experiment).values()):
        order = np.argsort(own.points[:, 0, 0])
        np.testing.assert_equal(own.points[order, 0], people.points[:, 0])
        np.testing.assert_equal(own.limits[order], people.limits)


def test_own_tables_give_the_searches_of_visions_files(experiment):
    rows = write_visions("rooms")
    rows.append(["room0.png", "cup1.png", *rows[1][2:]])  # so that the task has to pick a trial
    write_trials("trials.csv", rows)
    frames = experiment.recordings().frames
    gaze.write_csv("gaze.csv", experiment.scanpaths(experiment.people), frames)
    people = gaze.read_own("rooms", "gaze.csv", check_placement=False)
    own = search.with_trials(people, "rooms", "trials.csv", length=4, margin=10)
    np.testing.assert_allclose(own.people.points, experiment.people.points)
    np.testing.assert_equal(own.people.trials, experiment.people.trials)
    no_task = replace(people, scanpaths=[replace(each, task="") for each in people.scanpaths])
    with pytest.raises(ValueError, match=r"several trials on images/room0\.png"):
        search.with_trials(no_task, "rooms", "trials.csv")
    write_trials("trials.csv", rows[:3])
    with pytest.raises(ValueError, match=r"room3\.png, which trials\.csv lacks"):
        search.with_trials(people, "rooms", "trials.csv")


def test_a_models_cells_of_a_grid_become_their_centres(experiment):
    grid = {"image_width": 32, "image_height": 24, "receptive_width": 1, "max_fixations": 16}
    paths = {f"room{n}.png": grid | {"X": [0, 16], "Y": [0, 5]} for n in range(4)}
    Path("model.json").write_text(json.dumps(paths))
    model = search.read_searches("model.json", experiment)
    assert model.points[0, :2].tolist() == [[5, 5], [165, 55]]
    assert model.found.tolist() == [True, True, False, False] * 2
    Path("model.json").write_text(json.dumps({"room0.png": grid | {"X": [1, 2], "Y": [1]}}))
    with pytest.raises(ValueError, match=r"model\.json: the trial on room0\.png needs"):
        search.read_searches("model.json", experiment)


def test_fitting_recovers_the_weights_of_the_eye_that_searched(experiment):
    rng = np.random.default_rng(0)
    maps = {"saliency": np.float32(rng.normal(size=(4, 768)))}
    people = experiment.people[np.arange(4).repeat(150)]
    weights = dict.fromkeys(
        limited_eye.LimitedEye(experiment, maps).terms(people.trials, people.points[:, 0], 1), 0.0
    )
    weights |= {"saliency": 1.0, "off centre, down": -2.0}
    eye = limited_eye.LimitedEye(experiment, maps, weights)
    fitted = eye.fitted_to(experiment.repeating(people, eye.search(people, rng))).weights
    assert fitted["saliency"] == pytest.approx(1, abs=0.1)
    assert fitted["off centre, down"] == pytest.approx(-2, abs=0.4)
    assert fitted["off centre, across"] == pytest.approx(0, abs=0.4)


def test_an_eye_never_searches_the_half_that_it_was_fitted_on(experiment):
    people = experiment.people[np.arange(4).repeat(20)]
    heights = np.where(people.trials % 2, 235, 5)  # One half looks down, and the other up.
    points = [[START, (20, y), (60, y)] for y in heights]
    experiment = replace(experiment, people=experiment.repeating(people, points))
    maps = {"height": np.tile(np.float32(limited_eye.CELLS[:, 1]), (4, 1))}
    own = limited_eye.cross_fitted(experiment, maps, {"eye": maps}, repeats=1)[0]["eye"]
    looked = own.points[:, 1, 1]
    assert (
        np.median(looked[own.trials % 2 == 1]) < 40 < 200 < np.median(looked[own.trials % 2 == 0])
    )
