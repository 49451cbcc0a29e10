import re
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


@pytest.mark.parametrize("sizes", [[(80, 60), (40, 60)], [(60, 80), (60, 80)]])
def test_gazepoints_shares_need_the_screen_if_the_pictures_cannot_have_filled_it(sizes):
    rows = []
    for media, (name, size) in enumerate(zip(("street.jpg", "park.jpg"), sizes, strict=True)):
        write_picture(Path("stimuli", name), size=size)
        shares = ((SHARES - 0.5) * size + (80, 45)) / (160, 90)
        rows += [(media, name, *point, 3 * media + n) for n, point in enumerate(shares)]
    file = write("MEDIA_ID,MEDIA_NAME,FPOGX,FPOGY,FPOGID", rows)
    with pytest.raises(ValueError, match="--screen WIDTH HEIGHT"):
        read(file)
    assert_read(read(file, screen=(160, 90)), 2)


def test_gazepoints_gaze_between_bars_needs_the_screen():
    shares = np.random.default_rng(0).uniform((0.125, 0), (0.875, 1), (60, 2))
    file = write("MEDIA_NAME,FPOGX,FPOGY,FPOGID", [("park", *p, n) for n, p in enumerate(shares)])
    with pytest.raises(ValueError, match="do not seem to have filled"):
        read(file)
    (path,) = read(file, screen=(1920, 1080), fitted=True).scanpaths
    np.testing.assert_allclose(path.fixations, (shares - 0.5) * (2 / 0.75, 2))


def test_tobiis_blank_columns_give_way_and_its_size_is_kept():
    head = "Participant name,Presented Stimulus name,Presented Media name,Eye movement type index,"
    head += ",".join(
        f"Fixation point {x} [{unit}]" for unit in ("DACS px", "MCS norm") for x in "XY"
    )
    rows = [("s1", "park", "", n, *point, "", "") for n, point in enumerate(PIXELS)]
    assert_read(read(write(head, rows)))
    rows = [("s1", "park", "", n, 9, 9, *point, 40, 30) for n, point in enumerate(SHARES)]
    file = write(f"{head},Presented Media width,Presented Media height", rows)
    assert_read(people := read(file))
    assert people.shown_sizes(["park.jpg"]).tolist() == [[40, 30]]
    for keywords in ({"screen": (99, 99)}, {"frame": (80, 60)}, {"rows": "samples"}):
        with pytest.raises(ValueError, match=f"Leave out --{min(keywords)}"):
            read(file, **keywords)


@pytest.mark.parametrize(
    "keywords", [{}, {"frame": (1, 1), "columns": {"x": "norm_pos_x", "y": "norm_pos_y"}}]
)
def test_pupils_surface_export_repeats_fixations_and_counts_from_the_bottom(keywords):
    rows = [(n, x, 1 - y, "park", "s1") for n, (x, y) in enumerate(SHARES) for _ in range(5)]
    assert_read(read(write("fixation_id,norm_pos_x,norm_pos_y,image,subject", rows), **keywords))


def marked(title, good, bad):
    rows = [row for p in PIXELS for row in [("park", 1, *p, good), ("park", 1, *(p + 5), bad)]]
    return write(f"image,subject,x,y,{title}", rows)


def test_saccades_and_invalid_rows_are_no_fixations():
    assert_read(read(marked("Category", "Fixation", "Saccade")))
    assert_read(read(marked("ok", "yes", "no"), columns={"valid": "ok"}))
    with pytest.raises(ValueError, match="valid=valid"):
        read(marked("valid", 1, 0))
    assert_read(read(marked("valid", 1, 0), columns={"valid": "valid"}))
    assert_read(read(write("image,subject,x,y,valid", [("park", 1, *p, 0) for p in PIXELS])))
    with pytest.raises(ValueError, match="line 3: valid is '4'"):  # Tobii's codes, where 0 is best
        read(marked("code", 0, 4), columns={"valid": "code"})


def test_two_eyes_are_not_one_scanpath():
    file = write("image,subject,x,y,eye", [("park", 1, *p, eye) for p in PIXELS for eye in "LR"])
    with pytest.raises(ValueError, match="trial=eye"):
        read(file)
    assert_read(read(file, columns={"trial": "eye"}), 2)


def test_a_picture_that_comes_back_is_a_new_trial_unless_the_rows_are_interleaved():
    rows = [(image, 1, *p) for image in ("park", "street", "park") for p in PIXELS]
    assert_read(read(write("image,subject,x,y", rows)), 3)
    rows = [(image, 1, *p) for p in PIXELS for image in ("park", "street")]
    assert_read(read(write("image,subject,x,y", rows)), 2)


def test_every_participants_file_is_read_or_refused():
    rows = [("park", *point) for point in PIXELS]
    names = ["a_fixations.csv", "b_Fixations.CSV", "c_fixations (1).csv", "d.tsv", "e.dat", "f"]
    names += [".g.csv"]
    for name in names:
        write("image,x,y", rows, f"people/{name}")
    Path("people/README.md").write_text("Seven people.")
    assert_read(people := read("people"), 7)
    assert [path.subject for path in people.scanpaths] == [".g", *"abcdef"]
    assert people.notes == ("Other files, not read: README.md.",)
    for name in ("g.xlsx", "late/g.csv", "a_fixations (2).csv"):
        write("image,x,y" if name.endswith("csv") else "PK", rows, f"people/{name}")
        with pytest.raises(ValueError, match=re.escape(Path(name).name)):
            read("people")
        Path("people", name).unlink()


def test_gaze_on_another_folders_picture_is_left_out_and_named():
    write_picture(Path("stimuli/upright/face.png"), size=(80, 60))
    rows = [("s1", f"{kind}/face.png", *p) for kind in ("upright", "inverted") for p in PIXELS]
    people = read(write("RECORDING_SESSION_LABEL,image,CURRENT_FIX_X,CURRENT_FIX_Y", rows))
    assert_read(people)
    assert "inverted/face.png" in people.notes[0]
    Path("stimuli/inverted").mkdir()
    assert_read(gaze.read_own("stimuli/upright", "gaze.tsv"))
    Path("maps/inverted").mkdir(parents=True)
    np.save("maps/inverted/face.npy", np.ones((4, 4)))
    with pytest.raises(ValueError, match=r"no map for 1 image \(upright/face"):
        gaze.read_maps("maps", people)


def test_notes_hold_no_absolute_path(tmp_path):
    head = "RECORDING_SESSION_LABEL,image,CURRENT_FIX_X,CURRENT_FIX_Y,rt"
    rows = [("s1", image, *p, "slow") for image in ("park", tmp_path / "cross.png") for p in PIXELS]
    notes = " ".join(read(tmp_path / write(head, rows)).notes)
    assert "gaze.tsv, line 2" in notes
    assert "pictures: cross.png." in notes
    assert str(tmp_path) not in notes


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
