"""Nothing is lost or mixed, and `gaze` reads the files."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import eva_gym
from eva_gym import gaze
from eva_gym.play import store
from playing import Player, experiment, files_in, request, served
from support import noise, tiny_eva


def read():
    return gaze.read_own("out/pictures", "out/fixations")


def index_of(image):
    return int(Path(image).stem)


def test_each_trial_is_in_the_table_before_the_next_starts_and_practice_never():
    design = experiment(keywords={"classes": ["cat", "big dog", "é"]})
    with served(design) as link:
        player = Player(link)
        player.trial()
        assert not any(Path("out/fixations").iterdir())
        for count, index in enumerate(design.order_for(1)[1:], 1):
            player.trial(answer=1)
            people = read()
            assert len(people.scanpaths) == count
            path = people.scanpaths[-1]
            assert (path.subject, path.response, path.time) == ("Ann", "big dog", 750)
            assert (path.forced, path.durations.tolist()) == (True, [250] * 3)
            expected = [design.starts[index], (0.5, -0.25), (-0.5, 0.25)]
            assert_allclose(path.fixations, expected, atol=1e-4)
            assert people.labels[path.image] == design.classes[index % 3]
            assert (
                np.array(Image.open(people.stimuli[path.image])) == noise()["images"][index]
            ).all()


def test_thirty_people_play_at_once_each_in_an_order_of_their_own():
    design = experiment(keywords={"glimpses": 2}, trials=4, practice=0)

    def play(number):
        player = Player(link, str(number))
        for _ in range(4):
            player.trial([(number / 100, 0)], number % 3)

    with served(design) as link, ThreadPoolExecutor(30) as pool:
        list(pool.map(play, range(30)))
    paths = gaze.read_own("out/pictures", "out/fixations").scanpaths
    orders = set()
    for number in range(30):
        own = [path for path in paths if path.subject == str(number)]
        assert_allclose([path.fixations[1, 0] for path in own], [number / 100] * 4, atol=1e-4)
        assert {path.response for path in own} == {str(number % 3)}
        orders.add(order := tuple(index_of(path.image) for path in own))
        assert sorted(order) == sorted(design.scored)
    assert len(orders) > 12


def test_a_restart_goes_on_with_the_same_glimpses_even_with_saccade_noise():
    keywords = {"saccade_noise": 0.3}
    with served(experiment(keywords=keywords)) as link:
        player = Player(link)
        player.trial(), player.trial(), player.send("next")
        landed = player.send("look", target=(0.5, 0.5))["glimpse"]
        before = player.send("resume")
    assert landed["at"] != [0.5, 0.5]
    Path("out/fixations/0001.csv.0123.partial").write_text("cut off")
    with served(experiment(keywords=keywords)) as player.link:
        assert player.link.split("/")[3] == link.split("/")[3]
        assert player.send("resume") == before
        assert before["looking"]["glimpses"][1] == landed
        assert player.send("look", target=(0, 0))["glimpse"]["left"] == 0
        player.send("answer", answer=0, time=None, duration=None)
        assert "taken" in request("POST", f"{player.link}join", json={"name": " ANN. "}).text
    assert [path.time for path in read().scanpaths] == [750, None]


def test_of_the_same_step_from_several_tabs_one_counts():
    with served(experiment()) as link, ThreadPoolExecutor(4) as pool:
        player = Player(link)
        player.send("next")
        replies = pool.map(lambda x: player.post("look", target=(x / 4, 0)), range(4))
        assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
        assert len(player.send("resume")["looking"]["glimpses"]) == 2


def test_a_step_that_cannot_be_stored_shows_nothing_and_can_be_repeated(monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with served(experiment(practice=0)) as link:
        player = Player(link)
        player.send("next")
        steps = [("look", {"target": (0.5, 0)})] * 2 + [("answer", {"answer": 1})]
        for kind, message in steps:
            before = player.send("resume")
            with monkeypatch.context() as patch:
                patch.setattr(store, "_write", full_disk)
                lost = {"answer": 2} if kind == "answer" else {"target": (0, 0)}
                assert "could not be saved" in player.post(kind, **lost).text
            assert player.send("resume") == before
            player.send(kind, **message)
    (path,) = read().scanpaths
    assert (path.response, path.fixations[1:].tolist()) == ("1", [[0.5, 0], [0.5, 0]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"trail": False}, "trail was True"),
        ({"keywords": {"scotoma": 2}}, "scotoma was the default and is now 2"),
        ({"keywords": noise(seed=1)}, "its pictures differ"),
    ],
)
def test_another_experiment_is_refused_the_folder(changes, message):
    with served(experiment()) as link:
        Player(link).trial()
    before = files_in()
    with pytest.raises(ValueError, match=message), served(experiment(**changes)):
        pass
    assert files_in() == before


def test_a_folder_in_use_or_of_other_files_or_with_a_damaged_file_is_refused():
    with served(experiment()) as link:
        Player(link).trial()
        with pytest.raises(FileExistsError, match="is using"), served(experiment()):
            pass
    with pytest.raises(FileExistsError, match="no experiment"), served(experiment(), "."):
        pass
    Path("out/private/0001/trial-0001.json").write_text("{")
    with pytest.raises(ValueError, match=r"trial-0001\.json is damaged"), served(experiment()):
        pass


@pytest.mark.parametrize("odd", ["../../up", "..", "a\\b", "=1+1", "NUL", "CAT", "x" * 300])
def test_names_stay_text_and_none_is_a_path(odd):
    names = ["../../me", '=cmd|"x", y']
    design = experiment(keywords={"classes": [odd, "cat", "dog"]}, trials=12, practice=0)
    with served(design) as link:
        for name in names:
            Player(link, name).trial(answer=0)
    assert {path.response for path in read().scanpaths} == {odd}
    assert read().labels == {x: design.classes[index_of(x) % 3] for x in read().images}
    assert [each.name for each in Path().iterdir()] == ["out"]
    assert all(file.stem.isdecimal() for file in Path("out").glob("[pf]i*/*"))
    assert [path.subject for path in read().scanpaths] == names
    rows = csv.reader(Path("out/fixations/0002.csv").read_text().splitlines())
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_the_agent_plays_the_same_pictures_and_can_be_replayed_on_a_persons_fixations():
    agent, keywords = tiny_eva(glimpses=3)
    design = experiment(trials=11)
    design.add_agent("tiny", agent)
    rng = np.random.default_rng(0)
    with served(design) as link:
        player = Player(link)
        ends = [player.trial(rng.uniform(-1, 1, (2, 2)).tolist())[-1] for _ in range(12)]
    people = read()
    plan = np.array([path.fixations for path in people.scanpaths])
    how = {"indices": [index_of(path.image) for path in people.scanpaths], **keywords}
    led = eva_gym.evaluate(agent, "EvaImages-v0", fixations=plan, **how)
    assert gaze.guided(agent, people)[-1]["accuracy"] == led.accuracy
    plan[:, 1:] = np.nan
    free = eva_gym.evaluate(agent, "EvaImages-v0", fixations=plan, **how)
    shown = [end["feedback"]["players"][1]["path"] for end in ends[1:]]
    assert_allclose(shown, free.fixations, atol=1e-3)
    scores = [(each["name"], each["right"]) for each in ends[-1]["summary"]]
    assert scores == [("You", sum(free.labels == 0)), ("tiny", free.right.sum())]
