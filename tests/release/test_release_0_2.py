"""What release 0.2.0 stored still opens, with the splits, fit and augmentation that it had.

See make_fixtures_0_2.py.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import eva_agents
import inputs_0_2 as inputs
from eva_agents.api.predict import picture_for
from eva_agents.cli import main
from eva_agents.comparison import output
from eva_agents.photo import backbones
from eva_agents.runs.environment import environment_of
from eva_gym import Rollouts, evaluate
from observing import (
    PLACEHOLDER,
    assert_ends_unbroken,
    assert_same_episodes,
    assert_same_table,
    evaluation,
    prediction,
)
from support import ROOT, contents, tiny_run

RELEASE = ROOT / "tests/fixtures/release-0.2.0"
THEN = json.loads((RELEASE / "answers.json").read_bytes())
# The test split of "given" holds a copy of a training picture, which need not be scored.
SCORED = [(n, s) for n in inputs.FINISHED for s in ("val", "test") if (n, s) != ("given", "test")]
# Some of these folders have faults on purpose. Warnings about them may come and go.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("pictures"))
        inputs.write_folders()
        Path("cache").mkdir()
        return Path.cwd()


@pytest.fixture
def small_backbones(monkeypatch):
    monkeypatch.setattr(backbones, "published", inputs.small_backbones)


def stored_run(name, folder):
    """A copy of a stored run, as if it had been trained on the pictures in `folder`."""
    run = shutil.copytree(RELEASE / name, Path("run").resolve())
    config = (run / "config.json").read_text("utf-8")
    prefix = json.dumps(folder.as_posix())[1:-1]
    (run / "config.json").write_text(config.replace(PLACEHOLDER, prefix), "utf-8")
    return run


def assert_scores_as_it_did(name, split, run, *flags):
    said, now = evaluation(run, split, *flags)
    then = Rollouts.load(RELEASE / f"rollouts/{name}-{split}.npz")
    for key in ("images", "accuracy", "accuracy_by_glimpse", "mean_glimpses"):
        assert said.get(key) == pytest.approx(THEN[name][split].get(key)), key
    assert_same_episodes(now, then)
    np.testing.assert_equal(now.image_sizes, then.image_sizes)
    np.testing.assert_equal(now.hits, then.hits)


def assert_same_prediction(now, then, tolerance=1e-4):
    assert now["answer"] == then["answer"]
    assert now["probabilities"] == pytest.approx(then["probabilities"], abs=tolerance)
    np.testing.assert_allclose(now["fixations"], then["fixations"], atol=0.05)


@pytest.mark.parametrize(("name", "split"), SCORED)
def test_eval_scores_the_same_pictures_with_the_same_fit(name, split, folders, small_backbones):
    assert_scores_as_it_did(name, split, stored_run(f"runs/{name}", folders))


@pytest.mark.parametrize(
    ("name", "split", "flags"),
    [
        ("carved", "val", "--root moved/carved"),
        ("carved", "test", "--root moved/carved"),
        ("table", "test", "--root moved/table --labels moved/table/labels.csv"),
        ("given", "val", "--root moved/given"),
        ("deep", "test", "--root moved/deep"),
        ("boxes", "test", "--root moved/scenes --boxes moved/scenes.csv"),
    ],
)
def test_a_folder_that_has_moved_keeps_its_splits(name, split, flags, folders):
    shutil.copytree(folders, "moved")
    run = stored_run(f"runs/{name}", Path("gone").resolve())
    assert_scores_as_it_did(name, split, run, *flags.split())


@pytest.mark.parametrize("name", inputs.FINISHED)
def test_predict_gives_the_same_probabilities(name, folders, small_backbones):
    run = stored_run(f"runs/{name}", folders)
    for path, then in zip(inputs.pictures_to_predict(name), THEN[name]["predict"], strict=True):
        assert_same_prediction(prediction(run, folders / path), then)


def test_a_stopping_agent_stops_where_it_did_with_the_same_traces(folders):
    agent = eva_agents.load(stored_run("runs/stopping", folders))
    now = evaluate(agent, "EvaImages-v0", traces=True, classes=inputs.COLOURS, **inputs.arrays())
    then = Rollouts.load(RELEASE / "rollouts/traces.npz")
    assert_same_episodes(now, then)
    assert len(set(then.lengths)) > 1 and {"sigma", "gate"} <= then.traces.keys()


def test_rollouts_keep_their_boxes_and_mixed_sizes():
    then = Rollouts.load(RELEASE / "rollouts/labels-test.npz")
    assert then.image_size is None
    assert set(map(tuple, then.image_sizes.tolist())) == {(64, 96), (96, 96)}
    assert then.hits.any(axis=1).mean() == THEN["labels"]["test"]["with_object"]["hit_rate"] > 0


@pytest.mark.parametrize("name", inputs.FINISHED)
def test_resuming_a_finished_run_changes_nothing(name, folders, small_backbones):
    run = stored_run(f"runs/{name}", folders)
    before = contents(run)
    result = eva_agents.train(run_dir=run, resume=True, progress=False).result
    assert {"format": 2, **result} == json.loads(before["result.json"])
    assert contents(run) == before


@pytest.mark.parametrize("old_flags", [True, False], ids=["old flags", "no flags"])
def test_a_cut_run_on_a_folder_resumes_with_its_splits_and_flips(old_flags, folders, monkeypatch):
    run = str(stored_run("cut/folder", folders))
    monkeypatch.chdir(folders)
    command = inputs.train_command(inputs.CUT, run, epochs=2)
    main([*(command if old_flags else ["train", "eva", "--run-dir", run]), "--resume"])
    assert_ends_unbroken(run, RELEASE / "cut/folder")


@pytest.mark.parametrize("old_arguments", [True, False], ids=["old arguments", "only the arrays"])
def test_a_cut_run_on_arrays_resumes_with_its_flips(old_arguments):
    shutil.copytree(RELEASE / "cut/arrays", "run")
    if old_arguments:
        tiny_run(epochs=4, resume=True, **inputs.arrays())
    else:
        eva_agents.train(run_dir="run", resume=True, progress=False, **inputs.arrays())
    assert_ends_unbroken("run", RELEASE / "cut/arrays")


def test_comparison_records_give_the_same_table_and_pool_with_their_runs(folders, monkeypatch):
    monkeypatch.setattr(output, "plots", lambda group: {})
    run = stored_run("runs/carved", folders)
    main(["compare", str(RELEASE / "comparison/records"), str(run)])
    assert_same_table("comparison", RELEASE / "comparison")


@pytest.mark.parametrize("name", ["eva-cifar10", "eva-signs", "eva-photo"])
def test_a_shipped_agent_answers_as_it_did(name):
    try:
        agent = eva_agents.load(name)
    except ConnectionError:
        pytest.skip("eva-photo's backbones are not in the Hugging Face cache")
    now = prediction(agent, inputs.picture_for_shipped(name))
    assert_same_prediction(now, THEN[name], tolerance=1e-3)


def test_predict_scales_a_dim_file_by_the_depth_that_the_run_did_not_store(folders):
    run = stored_run("runs/deep", folders)
    then = Rollouts.load(RELEASE / "rollouts/deep-test.npz")
    source = environment_of(run, eva_agents.load(run), "test").task.source
    for number, name in enumerate(source.files):
        picture = picture_for(eva_agents.load(run), folders / "deep" / name)
        np.testing.assert_equal(picture.pixels, source[np.array([number])][0])
    assert len({*then.labels}) == 2 and len(source) == len(then.labels)


def test_a_stored_run_names_its_copies_and_leaves_them_out_when_asked(folders):
    run = stored_run("runs/given", folders)
    with pytest.warns(UserWarning, match="flatter the accuracy. With --groups auto"):
        kept, _ = evaluation(run, "test")
    assert evaluation(run, "test", "--groups", "auto")[0]["images"] == kept["images"] - 1
