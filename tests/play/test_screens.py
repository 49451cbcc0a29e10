"""A person sees what an agent sees, and may do what an agent may."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import eva_gym
from eva_gym.play.experiment import Experiment
from eva_gym.sources.windowed import PictureList
from playing import Player, experiment, pixels, served
from support import EVERY_ID, keywords_for, noise
from tasks import FindTheBox, bright_quarters

BYTE = 0.51 / 255


def glimpses_of(screens):
    return [*screens[0]["looking"]["glimpses"], *(each["glimpse"] for each in screens[1:-1])]


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_every_environment_shows_a_person_its_observations(env_id):
    design = experiment(env_id, keywords_for(env_id), trials=1, practice=0)
    with served(design) as link:
        player = Player(link)
        screens = player.trial()
    env, looking = design.envs.unwrapped, screens[0]["looking"]
    for glimpse, left in zip(glimpses_of(screens), (2, 1, 0), strict=True):
        seen, _ = env.reset(options={"index": design.scored[0], "fixation": glimpse["at"]})
        scales = np.concatenate([seen[key][0] for key in ("fovea", "periphery") if key in seen])
        assert_allclose(np.concatenate(list(map(pixels, glimpse["patches"]))), scales, atol=BYTE)
        assert glimpse["left"] == left
    for cue in looking["cues"]:
        assert_allclose(pixels(cue), seen[cue["name"]][0], atol=BYTE)
    assert [cue["name"] for cue in looking["cues"]] == ["target"] * ("target" in seen)
    assert (looking["overview"] is None) == ("overview" not in seen)
    assert player.rules["instructions"].count(".") == 2
    assert screens[-1]["summary"][0]["glimpses"] == 3


def test_a_fovea_lies_where_its_pixels_are_in_pictures_of_mixed_sizes():
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*size, 3), np.uint8) for size in [(24, 48), (48, 24)]]
    keywords = {
        "images": PictureList(images, np.arange(2), ["a", "b"]),
        "labels": None,
        "overview": 48,
    }
    design = experiment(keywords=keywords, trials=2, practice=0)
    with served(design) as link:
        player = Player(link)
        for index in design.order_for(1):
            screens, image = player.trial(), np.moveaxis(images[index], 2, 0) / 255
            assert_allclose(pixels(screens[0]["looking"]["overview"]), image, atol=BYTE)
            for fovea in (glimpse["patches"][0] for glimpse in glimpses_of(screens)):
                left, top, side, _ = fovea["box"]
                assert_allclose(pixels(fovea), image[:, top:, left:][:, :side, :side], atol=BYTE)


def test_nothing_before_the_answer_depends_on_the_label_or_on_unseen_pixels():
    told = []
    for number in range(2):
        keywords = noise() | {"start": "center", "fovea": 2, "scales": 1}
        keywords["images"][:, :3], keywords["labels"] = number, (np.arange(12) + number) % 3
        with served(experiment(keywords=keywords), f"out{number}") as link:
            player = Player(link)
            told.append([player.rules, player.send("resume"), *player.trial()])
    assert told[0][:-1] == told[1][:-1]
    assert told[0][-1]["feedback"]["url"] != told[1][-1]["feedback"]["url"]


def test_without_feedback_or_trail_only_the_latest_glimpse_is_ever_sent():
    with served(experiment(feedback=False, trail=False)) as link:
        player = Player(link)
        assert (
            player.trial()[-1].keys() == player.send("resume").keys() == {"name", "step", "trial"}
        )
        player.send("next")
        latest = player.send("look", target=(0, 0))["glimpse"]
        assert player.send("resume")["looking"]["glimpses"] == [latest]


def test_a_dim_overview_is_brightened_by_one_factor():
    design = experiment("EvaSearch-v0", {"split": "val"})
    with served(design) as link:
        player = Player(link)
        for index in design.order_for(1):
            shown = pixels(player.trial()[0]["looking"]["overview"])
            own = design.envs.reset(options={"index": index})[0]["overview"][0]
            assert_allclose(shown, player.rules["gain"] * own, atol=BYTE)
            assert shown.max() > 0.5


@pytest.mark.parametrize("absent", [0, 0.5])
def test_a_search_is_right_only_with_the_eye_on_the_target(absent):
    design = experiment("EvaSearch-v0", {"split": "val", "absent": absent}, trials=6)
    with served(design) as link:
        finder, idler = Player(link), Player(link, "Bo")
        for index in design.order_for(1):
            box, label = design.core.source.objects[index, 0], int(design.core.labels[index])
            targets = [] if label else [((box[:2] + box[2:4]) / 2).tolist()]
            found, stayed = finder.trial(targets, label)[-1], idler.trial([])[-1]
    assert (found["summary"][0]["right"], stayed["summary"][0]["right"]) == (6, 0)


@pytest.mark.parametrize(
    ("env", "keywords", "landing"),
    [
        ("EvaImages-v0", {}, (0.9, -0.45)),
        ("EvaImages-v0", {"moves": "relative", "max_step": 0.5}, (0.5, -0.25)),
        ("EvaSearchEasy-v0", {"split": "val"}, (5 / 6, -0.5)),
        ("EvaDigitsEasy-v0", {"moves": "relative", "max_step": 0.8}, (0.8, -0.4)),
        ("EvaSearchEasy-v0", {"split": "val", "absent": 0.5, "answers": "joint"}, (5 / 6, -0.5)),
    ],
)
def test_a_click_moves_the_eye_as_an_action_could(env, keywords, landing):
    with served(experiment(env, keywords | {"start": "center"})) as link:
        player = Player(link)
        player.send("next")
        assert_allclose(player.send("look", target=(0.9, -0.45))["glimpse"]["at"], landing, 1e-6)


def test_an_answer_in_place_of_a_move_is_no_place_to_look():
    envs = eva_gym.DiscreteActions(gym.make_vec("EvaImages-v0", 1, **noise()), 2, "instead")
    assert_allclose(abs(Experiment(envs).actions.places(np.zeros((1, 2)))), np.full((4, 2), 0.3))


def test_the_answer_waits_for_the_last_glimpse_and_no_glimpse_follows_that():
    with served(experiment()) as link:
        player = Player(link)
        player.send("next")
        assert "after the last glimpse" in player.post("answer", answer=0).text
        assert "not over" in player.post("next").text
        for _ in range(2):
            player.send("look", target=(0, 0))
        assert "no glimpses left" in player.post("look", target=(0, 0)).text


def test_a_task_of_ones_own_may_end_the_trial_itself():
    class EndsWhenFound(FindTheBox):
        def ends(self, turn):
            return self.is_right(turn)

    source = bright_quarters()
    keywords = {"images": source, "labels": None, "task": EndsWhenFound, "start": "center"}
    design = experiment(keywords=keywords, trials=1, practice=0)
    inside = (source.objects[design.scored[0]][0, :2] + 0.4).tolist()
    with served(design) as link:
        player = Player(link)
        player.send("next")
        player.send("look", target=inside)
        assert player.send("look", target=(0, 0))["summary"][0]["right"] == 1


def test_an_environment_that_would_differ_between_players_is_refused_or_warned_of():
    with pytest.raises(ValueError, match="different pictures"):
        experiment(keywords={"augment": True})
    with pytest.warns(UserWarning, match="without its wrappers"):
        Experiment(gym.vector.VectorWrapper(gym.make_vec("EvaImages-v0", 1, **noise())))
