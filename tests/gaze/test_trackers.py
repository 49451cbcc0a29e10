from pathlib import Path

import numpy as np
import pytest

from data_sets import write_picture
from eva_agents.cli import main
from eva_gym import gaze

SHARES = np.array([(0.25, 0.25), (0.5, 0.75), (0.75, 0.5)])
PIXELS = SHARES * (80, 60)
ON_SCREEN = PIXELS + (10, 20)  # noqa: RUF005, in the middle of 100 × 100


@pytest.fixture(autouse=True)
def stimuli():
    for name in ("street.jpg", "park.jpg"):
        write_picture(Path("stimuli", name), size=(80, 60))


def write(head, rows, name="gaze.tsv", separator="\t", encoding="utf-8"):
    lines = [separator.join(map(str, row)) for row in [head.split(","), *rows]]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines), encoding)
    return name


def read(file, **keywords):
    return gaze.read_own("stimuli", file, **keywords)


def assert_read(recordings, count=1):
    assert len(recordings.scanpaths) == count
    for path in recordings.scanpaths:
        np.testing.assert_allclose((path.fixations + 1) / 2, SHARES, atol=1e-6)


def test_eyelinks_report_with_the_picture_in_any_variable():
    head = "RECORDING_SESSION_LABEL,TRIAL_INDEX,stim,CURRENT_FIX_INDEX,CURRENT_FIX_X,CURRENT_FIX_Y"
    rows = [("s1", t, "street.jpg", n, *p) for t in (1, 2) for n, p in enumerate(ON_SCREEN)]
    assert_read(read(write(head, rows[::-1], "a.xls", encoding="utf-16"), screen=(100, 100)), 2)


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("Fixation point X,Fixation point Y", PIXELS),
        (
            "Fixation point X,Fixation point Y,"
            "Fixation point X (MCSnorm),Fixation point Y (MCSnorm)",
            np.hstack([ON_SCREEN, SHARES]),
        ),
        (
            "Fixation point X [DACS px],Fixation point Y [DACS px],Presented Media width,"
            "Presented Media height,Presented Media position X (DACSpx),"
            "Presented Media position Y (DACSpx)",
            np.hstack([PIXELS / 2 + 7, np.tile((40, 30, 7, 7), (3, 1))]),
        ),
    ],
)
def test_tobiis_export_of_samples(titles, cells):
    head = "Participant name,Presented Media name,Eye movement type,Eye movement type index,"
    kinds = ["Fixation"] * 4 + ["Saccade"]
    rows = [
        ("s1", image, kind, 3 * showing + n, *(cell if kind == "Fixation" else ()))
        for showing, image in enumerate(["street.jpg", "cross.png", "street.jpg", ""])
        for n, cell in enumerate(cells)
        for kind in kinds
    ]
    recordings = read(write(head + titles, rows))
    assert_read(recordings, 2)
    assert "cross.png" in recordings.notes[0]


def test_gazepoints_folder_has_a_file_for_each_person():
    head = "MEDIA_ID,MEDIA_NAME,FPOGX,FPOGY,FPOGID,FPOGV,"
    rows = [(0, "park.jpg", *(p / 100), n, 1, "") for n, p in enumerate(ON_SCREEN)]
    rows = [(0, "park.jpg", 0.9, 0.9, 0, 1, ""), *rows, (0, "park.jpg", 0, 0, 2, 0, "")]
    for name in ("User 0_fixations", "User 0_all_gaze", "User 1_fixations"):
        write(head, rows, f"result/{name}.csv", ",")
    recordings = read("result", screen=(100, 100))
    assert_read(recordings, 2)
    assert [path.subject for path in recordings.scanpaths] == ["User 0", "User 1"]
    assert "filled the screen" in read("result").notes[0]


def test_any_other_file_with_a_mapping():
    rows = [
        ("street", who, 9, *p) for who, p in zip(["Zo\xe9", "Zoe\u0301"] * 2, PIXELS, strict=False)
    ]
    file = write("Bild,VP,x,gaze.x,Gaze Y (px)", rows)
    with pytest.raises(ValueError, match="--columns"):
        read(file)
    assert_read(
        read(file, columns={"image": "Bild", "subject": "vp", "x": "gaze.x", "y": "gaze_y"})
    )
    with pytest.raises(ValueError, match="columns Vpn"):
        read(file, columns={"subject": "Vpn", "x": "gaze.x", "y": "gaze_y"})


def test_raw_samples_are_refused_until_they_are_said_to_be_such():
    samples = PIXELS.repeat(30, axis=0) + np.tile([(0.3, -0.2), (-0.3, 0.2)], (45, 1))
    file = write("image,subject,x,y", [("park", 1, *p) for p in samples])
    with pytest.raises(ValueError, match="--rows samples"):
        read(file)
    assert_read(read(file, rows="samples"))
    assert len(read(file, rows="fixations").scanpaths[0].fixations) == 90


@pytest.mark.parametrize(
    ("scale", "shift", "remedy"), [(1, 8, {"screen": (96, 76)}), (0.4, 0, {"frame": (32, 24)})]
)
def test_fixations_that_lie_to_one_side_are_noticed(scale, shift, remedy):
    true = np.random.default_rng(0).uniform(0.02, 0.98, (200, 2))
    rows = [("park", n // 10, *p) for n, p in enumerate(true * (80, 60) * scale + shift)]
    file = write("image,subject,x,y", rows)
    with pytest.warns(UserWarning, match=r"--screen W H.*--frame W H"):
        read(file)
    found = np.concatenate([path.fixations for path in read(file, **remedy).scanpaths])
    np.testing.assert_allclose((found + 1) / 2, true)


def test_the_commands_flags(capsys):
    rows = [(image, who, *p) for image in ("park", "street") for who in "ab" for p in ON_SCREEN]
    file = write("image,who,x,y", rows)
    command = f"gaze --dataset csv --root stimuli --fixations {file} --columns subject=who".split()
    main([*command, "--screen", "100", "100"])
    assert "| human" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="larger than the screen"):
        main([*command, "--screen", "50", "50"])
    Path("run").mkdir()
    with pytest.raises(SystemExit, match="run is a folder, and holds no map"):
        main([*command, "--screen", "100", "100", "--models", "run"])
