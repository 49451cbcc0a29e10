from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eva_agents
from data_sets import write_picture
from eva_agents.analysis import story
from eva_agents.cli import main
from eva_gym import evaluate
from support import tiny_run


def test_the_shipped_agent_looks_at_a_file_and_where_it_is_told(monkeypatch, capsys):
    monkeypatch.setenv("EVA_GYM_DATA", "no data")
    write_picture("wide.png", size=(120, 80))
    drawn, draw = [], story.stories_figure
    monkeypatch.setattr(story, "stories_figure", lambda each: drawn.extend(each) or draw(each))
    main(["look", "eva-cifar10", "wide.png", "--fixations", "20,0", "auto", "80,60"])
    own, told = drawn
    assert told.fixations[[0, 2]].tolist() == [[-1, -1], [0.5, 0.5]]
    assert capsys.readouterr().out.splitlines()[0] == f"wide.png: {own.answer()}"
    assert Path("look.png").read_bytes().startswith(b"\x89PNG")


def test_a_test_image_is_the_one_of_that_number(monkeypatch):
    drawn = []
    monkeypatch.setattr(story, "stories_animation", lambda each: drawn.extend(each) or b"")
    main(["look", "eva-cifar10", "7", "--out", "a.gif"])
    path = drawn[0].fixations[None]
    direct = evaluate(eva_agents.load("eva-cifar10"), "EvaCIFAR10-v0", indices=[7], fixations=path)
    np.testing.assert_allclose(drawn[0].scores, direct.scores[0], atol=1e-6)


def test_an_animation_has_a_frame_for_each_glimpse():
    tiny_run()
    write_picture("a.png")
    main(["look", "run", "a.png", "--out", "a.GIF"])
    with Image.open("a.GIF") as animation:
        assert animation.n_frames == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png --out a.png", "never overwritten"),
        ("a.png --out a.doc", "must end in"),
        ("a.png --out no/a.png", "no folder"),
        ("b.png", "is no file"),
        ("notes.txt", "unreadable"),
        ("10000", "from 0 to 9999"),
        ("a.png --fixations 0,5", "X from 2 to 22"),
        ("a.png --fixations here", "'here' is not"),
        ("a.png --fixations" + " auto" * 13, "takes 12 glimpses"),
    ],
)
def test_bad_input_is_one_message(arguments, message):
    write_picture("a.png")
    Path("notes.txt").touch()
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        main(["look", "eva-cifar10", *arguments.split()])
    assert not Path("look.png").exists()
