"""Search in real scenes."""

import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

import eva_gym
from data_sets import photograph, save, write_rooms, write_trials, write_visions
from eva_gym.evaluation.correlation import CorrelationSearcher
from eva_gym.sources.search_folder import load
from support import assert_same

ID = "EvaSceneSearch-v0"
SMALL = {"root": "rooms", "split": "all", "image_size": (240, 320), "overview": (60, 80)}


@pytest.fixture
def rows():
    rows = write_rooms("rooms")
    write_trials("rooms/trials.csv", rows)
    return rows


def action(x, y, stop):
    return np.float32([x / 160 - 1, y / 120 - 1, stop])


def test_gymnasiums_checker_passes_and_a_pickled_copy_goes_on(rows):
    env = gym.make(ID, **SMALL, augment=True)
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    assert_same(twin.step(action(50, 50, -1)), env.step(action(50, 50, -1)))


def test_each_trial_starts_where_its_list_says_unless_another_start_is_asked_for(rows):
    starts = [action(*row[6:], 0)[:2] for row in rows]
    seen, _ = gym.make_vec(ID, 4, **SMALL).reset(options={"index": np.arange(4)})
    assert_same(seen["location"], np.array(starts), 1e-6)
    rollouts = eva_gym.evaluate(CorrelationSearcher((240, 320)), ID, **SMALL, glimpses=2)
    assert_same(rollouts.fixations[:, 0], np.array(starts), 1e-6)
    assert not gym.make(ID, **SMALL, start="center").reset()[0]["location"].any()
    with pytest.raises(ValueError, match="no starts of their own"):
        gym.make("EvaDigits-v0", split="val", start="trial")


@pytest.mark.parametrize(("x", "paid"), [(166, 1), (126, 1), (124, 0)])
def test_stopping_pays_within_the_margin_of_the_box(rows, x, paid):
    env = gym.make(ID, **SMALL)  # The box starts at 130, and the margin is 320 / 64.
    env.reset(options={"index": 0})
    env.step(action(x, 50, -1))
    assert env.step(action(0, 0, 1))[1:3] == (paid, True)


def test_an_exact_target_is_what_the_fovea_shows_on_it_and_a_changed_one_is_not(rows):
    def target_and_fovea(**keywords):
        env = gym.make(ID, **SMALL, fovea=72, **keywords)
        seen, _ = env.reset(options={"index": 0, "fixation": action(166, 56, 0)[:2]})
        return seen["target"], seen["fovea"]

    assert_same(*target_and_fovea(exact_targets=True), 1e-6)
    changed, fovea = target_and_fovea()
    assert 0.3 < np.corrcoef(changed.ravel(), fovea.ravel())[0, 1] < 0.99
    assert_same(changed, target_and_fovea()[0])
    assert np.abs(changed - target_and_fovea(target_seed=1)[0]).mean() > 0.02


@pytest.mark.parametrize(
    ("size", "box", "side"),
    [((2000, 900), (1500, 300, 1750, 500), 40), ((200, 400), (20, 30, 170, 130), 72)],
)
def test_a_picture_of_any_size_shows_its_target_at_the_scale_of_the_targets_picture(
    size, box, side
):
    save(photograph(0, size), Path("rooms/a.png"))
    write_trials("rooms/trials.csv", [["a.png", "", *box, "", ""]])
    source = load("rooms", "all", image_size=(240, 320), exact_targets=True, margin=0)
    assert_same(
        source.to_original([0], source.objects[:, 0, :4].reshape(1, 2, 2)).ravel(),
        np.array(box),
        0.01,
    )
    left, top, right, bottom = np.rint((source.objects[0, 0, :4] + 1) * (160, 120, 160, 120))
    shown, target = source.view(0).window(int(left), int(top), 30, 30), source.target(0)
    assert (right - left, bottom - top) == pytest.approx(target.shape[1::-1], abs=1)
    assert target.shape[1] == side
    assert np.abs(shown - target[:30, :30].astype(int)).mean() < 6  # The box lies between pixels.
    assert_same(source.starts, np.zeros((1, 2)), 0.01)


def test_visions_list_gives_the_trials_of_the_table_with_its_own_margin():
    write_trials("table.csv", write_visions("rooms"))
    assert load("rooms", "all").trials == load("rooms", "all", "table.csv", margin=10).trials


def test_a_table_may_be_saved_as_spreadsheets_do(rows):
    clean = load("rooms", "all").trials
    lines = ["My trials", "", "File;Target;X;Y;Width;Height;Start X;Start Y"]
    lines += [f"{a[:-4].upper()};{b};{x},0;{y};72;72;{u};{v}" for a, b, x, y, _, _, u, v in rows]
    Path("rooms/trials.csv").write_text("\r\n".join(lines), "utf-8-sig")
    assert load("rooms", "all").trials == clean


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        (0, "gone.png", "'gone.png' is none of the images"),
        (1, "gone.png", "target: 'gone.png' is none of the images"),
        (4, 330, r"the box \(160, 60, 330, 132\) lies outside images/room1.png"),
        (4, 100, "holds no pixel"),
        (7, 241, r"the start \(21, 241\) lies outside images/room1.png"),
        (7, "", "blank"),
    ],
)
def test_a_bad_trial_is_named_with_its_file(rows, column, value, words):
    rows[1][column] = value
    write_trials("rooms/trials.csv", rows)
    with pytest.raises(ValueError, match=f"trials.csv, line 3.*{words}"):
        gym.make(ID, **SMALL)


def test_bad_files_of_visions_are_named_with_their_trial():
    write_visions("rooms")
    Path("rooms/templates/cup2.png").write_text("not a picture")
    with pytest.raises(ValueError, match=r"properties.json, trial 3: templates/cup2.png is unread"):
        load("rooms")
    Path("rooms/images/room1.png").unlink()
    with pytest.raises(ValueError, match=r"properties.json, trial 2: 'images/room1.png' is none"):
        load("rooms")
    Path("rooms/trials_properties.json").write_text(json.dumps([{"image": "room0.png"}]))
    with pytest.raises(ValueError, match="trial 1 is not in ViSioNS's format: it lacks"):
        load("rooms")


def test_a_plain_folder_gives_trials_with_contrast_and_keeps_a_picture_in_one_split():
    for number in range(10):
        half_blank = Image.new("RGB", (300, 200), "grey")
        half_blank.paste(photograph(number, (150, 200)))
        save(half_blank, Path(f"plain/{number}.png"))
    splits = [load("plain", split).trials for split in ("train", "val", "test")]
    assert [len({trial.image for trial in trials}) for trials in splits] == [8, 1, 1]
    every = load("plain", "all")
    assert {trial for trials in splits for trial in trials} == set(every.trials)
    assert np.mean([every.target(index).std() > 5 for index in range(40)]) > 0.9
    on_target = (every.objects[:, 0, :2] < every.starts) & (every.starts < every.objects[:, 0, 2:4])
    assert not on_target.all(axis=1).any()


def test_correlation_finds_an_exact_target_in_one_saccade_and_then_looks_elsewhere(rows):
    policy = CorrelationSearcher((240, 320))
    rollouts = eva_gym.evaluate(policy, ID, **SMALL, exact_targets=True, glimpses=3)
    centres = [action(row[2] + 36, row[3] + 36, 0)[:2] for row in rows]
    assert_same(rollouts.fixations[:, 1], np.array(centres), 0.04)
    assert np.abs(rollouts.fixations[:, 2] - centres).max(axis=1).min() > 0.2
