"""What the flags of `gaze` may change, and what `inspect` shows of them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eva_agents
from data_sets import write_picture
from eva_agents import Agent
from eva_agents.cli import main
from eva_gym import gaze
from eva_gym.gaze import output
from eva_gym.gaze.csv_format import to_csv
from eva_gym.gaze.inspection import Inspection
from eva_gym.gaze.options import Options
from eva_gym.gaze.viewer import viewing
from eva_gym.sources.pictures import with_channels
from support import tiny_run

LOOKS = np.random.default_rng(0).uniform(0.1, 0.9, (3, 3, 6, 2))  # pictures, people, fixations
COMMAND = "gaze --root pictures --fixations people.csv"


@pytest.fixture(autouse=True)
def pictures():
    for name in ("0", "1", "2", "unseen/0"):
        write_picture(Path(f"pictures/{name}.png"), size=(80, 40))
    write("people.csv", LOOKS * (80, 40))


def write(name, points, more=()):
    rows = [
        "{}.png,{},{},{},{}".format(image, who, *points[image, who, n], 300 + image * who)
        for image, who, n in np.ndindex(points.shape[:3])
    ]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(["image,subject,x,y,rt", *rows, *more]))


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        (LOOKS * (80, -40) + (0, 40), "--origin bottom"),
        (LOOKS * (160, 80) + 20, "--frame 160 80 --screen 200 120"),
        (LOOKS, "--frame 1 1"),
        (LOOKS[..., ::-1] * (40, 80), "--columns x=y,y=x"),
    ],
)
def test_peoples_flags_change_neither_a_models_file_nor_its_export(written, flags, monkeypatch):
    def keep(out, text, scores, people, models, *_, **__):
        outputs.append((text, to_csv(models["model.csv"], people.frames)))

    outputs = []
    monkeypatch.setattr(output, "write", keep)
    write("model.csv", LOOKS[::-1] * (80, 40), ["unseen/0.png,0,5,5,1"])
    main(f"{COMMAND} --models model.csv --out plain".split())
    write("people.csv", written)
    main(f"{COMMAND} --models model.csv --out other {flags}".split())
    assert outputs[0] == outputs[1]
    assert len(outputs[0][1].splitlines()) == 1 + 54


def test_a_model_may_look_at_the_very_corner_and_must_say_if_it_gives_shares():
    people = gaze.read_own("pictures", "people.csv")
    write("model.csv", np.tile([(0, 0), (40, 20), (80, 40), (-1, -1)], (3, 1, 1, 1)))
    paths, _ = gaze.read_model("model.csv", people)
    assert paths[0].fixations.tolist() == [[-1, -1], [0, 0], [1, 1]]
    write("model.csv", LOOKS)
    with pytest.raises(ValueError, match="columns width and height"):
        gaze.read_model("model.csv", people)


def test_models_with_one_name_are_told_apart_without_their_absolute_paths(tmp_path, capsys):
    for folder in "ab":
        write(f"{folder}/model.csv", LOOKS * (80, 40))
    main([*COMMAND.split(), "--models", *(str(tmp_path / each / "model.csv") for each in "ab")])
    printed = capsys.readouterr().out
    assert "| a/model.csv |" in printed
    assert tmp_path.name not in printed


@pytest.mark.parametrize(
    "flags",
    [
        "--order numeric",
        "--rate 60",
        "--fitted",
        "--guided",
        "--no-centred",
        "--scotoma 2",
        "--rollouts 2",
        "--formats pdf",
        "--no-photographs",
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(flags):
    with pytest.raises(SystemExit, match=f"error: {flags.split()[0]} "):
        main(f"{COMMAND} {flags}".split())


@pytest.mark.parametrize("flags", ["--origin bottom", "--frame 8 6", "--screen 8 6", "--by age"])
def test_a_published_data_set_takes_no_flag_for_tables(flags):
    with pytest.raises(SystemExit, match=f"error: {flags.split()[0]} "):
        main(f"gaze --dataset osie --root pictures {flags}".split())


def test_a_deterministic_agent_does_not_sample_for_its_times(monkeypatch, capsys):
    tiny_run()
    asked, predict = set(), Agent.predict

    def spy(self, observation, state=None, episode_start=None, deterministic=False):
        asked.add(deterministic)
        return predict(self, observation, state, episode_start, deterministic)

    monkeypatch.setattr(Agent, "predict", spy)
    main(f"{COMMAND} run --deterministic".split())
    assert "Rank correlation of times" in capsys.readouterr().out
    assert asked == {True}


def test_an_agent_sees_16_bit_pictures_as_in_predict(capsys):
    tiny_run()
    agent, ramp = eva_agents.load("run"), np.tile(np.arange(80, dtype=np.uint16), (40, 1))
    for number, gain in enumerate((2, 10, 50)):
        Image.fromarray(ramp * gain).save(f"pictures/{number}.png")
    people = gaze.read_own("pictures", "people.csv")
    agent.preparation = agent.preparation.changed("pad", bit_depth=12)
    with viewing(agent, people) as viewer:
        for number, image in enumerate(people.images):
            prepared = agent.preparation.read(Path("pictures", image), agent.image_size).pixels
            seen = viewer.stimuli[np.array([number])][0]
            np.testing.assert_equal(seen, with_channels(prepared, agent.spec.channels))
    with pytest.raises(SystemExit, match="give --bit-depth"):
        main(f"{COMMAND} run".split())
    main(f"{COMMAND} run --bit-depth 12".split())
    assert "| run" in capsys.readouterr().out


def test_a_folder_that_another_command_took_meanwhile_is_left_alone(monkeypatch):
    def take_the_folder(*_):
        write("out/other.csv", LOOKS)
        return {}

    monkeypatch.setattr(gaze, "score_participants", take_the_folder)
    with pytest.raises(SystemExit, match="out"):
        main(f"{COMMAND} --out out".split())
    assert [path.name for path in Path("out").iterdir()] == ["other.csv"]


def test_inspect_says_what_it_understood_and_draws_gaze_that_is_refused(tmp_path, capsys):
    write("people.csv", LOOKS * (80, 40) + (60, 30), ["0.png,0,-1,-1,300"])
    root, file = tmp_path / "pictures", tmp_path / "people.csv"
    command = ["inspect", "--root", str(root), "--fixations", str(file)]
    with pytest.raises(SystemExit, match="--screen"):
        main([*command, "--out", "sheet.png"])
    text = capsys.readouterr().out
    for line in ("Sizes: 80×40 (3)", "People: 3 (0, 1, 2)", "Trials: 9", "Fixations: 54", "1 row."):
        assert line in text
    assert str(tmp_path) not in text and Path("sheet.png").exists()
    drawn = Inspection.of_tables(root, file, Options()).sheet().axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(drawn, 2 * LOOKS[0].reshape(-1, 2) + 0.5, atol=0.15)
    main([*command, "--screen", "200", "100"])
    text = capsys.readouterr().out
    assert "with the picture centred" in text and "Off their picture: 0.0%" in text


def test_inspect_shows_the_pictures_when_the_table_cannot_be_read(capsys):
    Path("people.csv").write_text("a,b\n1,2")
    with pytest.raises(SystemExit, match="no header"):
        main(["inspect", "--root", "pictures", "--fixations", "people.csv", "--out", "sheet.png"])
    assert "Pictures: 4" in capsys.readouterr().out and Path("sheet.png").exists()


def test_inspect_does_not_import_torch():
    code = (
        "import sys; from eva_agents.cli import main; "
        "main('inspect --root pictures --fixations people.csv --out sheet.png'.split()); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
