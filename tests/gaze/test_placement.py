"""Gaze is put where people looked, or refused with the likely cause."""

from pathlib import Path

import numpy as np
import pytest

from data_sets import write_picture
from eva_gym import gaze

SIZE = np.array([200, 150])
EYELINK = "RECORDING_SESSION_LABEL;image;CURRENT_FIX_X;CURRENT_FIX_Y"
OURS = "subject;image;x;y"
# As shares: 12 pictures, 4 people, and 8 fixations that favour the middle as people's do.
LOOKS = np.random.default_rng(0).beta(2.5, 2.5, (12, 4, 8, 2))
CORNERS = np.array([(300, 20), (340, 400)] * 6)[:, None, None]


@pytest.fixture(autouse=True)
def stimuli():
    for number in range(12):
        write_picture(Path(f"stimuli/{number}.png"), size=tuple(SIZE))


def read(points, head=OURS, more=lambda image: (), **keywords):
    rows = [
        (f"s{subject}", f"{image}.png", *points[image, subject, n], *more(image))
        for image, subject, n in np.ndindex(points.shape[:3])
    ]
    Path("gaze.csv").write_text("\n".join([head, *(";".join(map(str, row)) for row in rows)]))
    return gaze.read_own("stimuli", "gaze.csv", **keywords)


def assert_shares(people, expected=LOOKS):
    found = np.concatenate([path.fixations for path in people.scanpaths])
    np.testing.assert_allclose((found + 1) / 2, expected.reshape(-1, 2), atol=1e-9)


@pytest.mark.parametrize("head", [OURS, EYELINK])
@pytest.mark.parametrize(
    ("titles", "cells", "columns"),
    [
        ("left;top;width;height", "{x};{y};100;90", {}),
        ("Image_Left;Image_Top;Image_Width;Image_Height", "{x};{y};100;90", {}),
        ("img_left;img_top;img_w;img_h", "{x};{y};100;90", {}),
        ("left;top;right;bottom", "{x};{y};{right};{bottom}", {}),
        ("center_x;center_y;width;height", "{cx};{cy};100;90", {}),
        ("a;b;c;d", "{x};{y};100;90", {"left": "a", "top": "b", "width": "c", "height": "d"}),
        ("where;big", "({cx}, {cy});100x90", {"centre": "where", "size": "big"}),
        ("where;width;height", "[{x},{y}];100;90", {"corner": "where"}),
    ],
)
def test_each_trial_has_its_own_place_and_size(head, titles, cells, columns):
    def more(image):
        x, y = CORNERS[image].ravel()
        return [cells.format(x=x, y=y, cx=x + 50, cy=y + 45, right=x + 100, bottom=y + 90)]

    people = read(LOOKS * (100, 90) + CORNERS, f"{head};{titles}", more, columns=columns)
    assert_shares(people)
    assert people.shown_sizes(["0.png"]).tolist() == [[100, 90]]


@pytest.mark.parametrize(
    ("written", "keywords"),
    [
        (lambda p: p, {"screen": (800, 600)}),
        (lambda p: p / (800, 600), {"screen": (800, 600)}),
        (lambda p: p * (1, -1) + (0, 600), {"origin": "bottom"}),
        (lambda p: (p - (400, 300)) * (1, -1), {"origin": "centre"}),
    ],
)
def test_a_place_is_in_the_screens_pixels_from_the_gazes_origin(written, keywords):
    corners = CORNERS if "screen" in keywords else written(CORNERS)
    points, head = written(LOOKS * SIZE + CORNERS), f"{OURS};left;top"
    assert_shares(read(points, head, lambda image: corners[image].ravel(), **keywords))


def test_a_place_may_be_in_shares_of_the_screen():
    points, corners = (LOOKS * SIZE + CORNERS) / (800, 600), CORNERS.reshape(-1, 2) / (800, 600)
    assert_shares(read(points, f"{OURS};left;top", corners.__getitem__, screen=(800, 600)))
    head = f"{OURS};left;top;width;height"
    assert_shares(read(points, head, lambda image: (*corners[image], 0.25, 0.25)))


def test_columns_that_may_be_a_corner_or_a_centre_are_asked_about():
    table = LOOKS * SIZE, f"{OURS};stim_x;stim_y", lambda image: (100, 75)
    with pytest.raises(ValueError, match="stim_x and stim_y may say where"):
        read(*table)
    assert_shares(read(*table, columns={"centre_x": "stim_x", "centre_y": "stim_y"}))
    assert_shares(read(*table, columns={"corner": "none"}))
    with pytest.raises(ValueError, match="left without its top"):
        read(*table, columns={"left": "stim_x"})


@pytest.mark.parametrize(
    ("titles", "cells", "columns"),
    [
        ("x_offset;y_offset", (9, 6), {"left": "x_offset", "top": "y_offset"}),
        ("stim_xpos;stim_ypos", (9, 6), {"left": "stim_xpos", "top": "stim_ypos"}),
        ("image_position", ["(9, 6)"], {"corner": "image_position"}),
    ],
)
def test_a_column_that_may_hold_a_small_offset_is_asked_about(titles, cells, columns):
    table = LOOKS * SIZE + (9, 6), f"{OURS};{titles}", lambda image: cells
    with pytest.raises(ValueError, match="may say where the picture lay"):
        read(*table)
    assert_shares(read(*table, columns=columns))


def test_a_size_that_may_be_the_files_or_the_screens_is_asked_about():
    head, told = f"{OURS};stim_width;stim_height", {"width": "stim_width", "height": "stim_height"}
    assert_shares(read(LOOKS * SIZE, head, lambda image: SIZE))
    smaller = LOOKS * SIZE * 0.9, head, lambda image: SIZE * 0.9
    with pytest.raises(ValueError, match="width=stim_width,height=stim_height"):
        read(*smaller)
    assert_shares(read(*smaller, columns=told))
    on_screen = LOOKS * SIZE + (60, 15), f"{OURS};width;height", lambda image: (320, 180)
    with pytest.raises(ValueError, match="size=none"):
        read(*on_screen, screen=(320, 180))
    assert_shares(read(*on_screen, screen=(320, 180), columns={"size": "none"}))
    assert_shares(read(LOOKS, f"{OURS};width;height", lambda image: SIZE, frame=(1, 1)))


@pytest.mark.parametrize(
    ("written", "cause", "remedy"),
    [
        (lambda p: p + (28, 21), "--screen WIDTH", {"screen": (256, 192)}),  # noqa: RUF005
        (lambda p: p + (40, 0), "over the right of", {"screen": (280, 150)}),  # noqa: RUF005
        (lambda p: p * 1.25, "--frame WIDTH", {"frame": (250, 187.5)}),
        (lambda p: p * 0.75, "to one side", {"frame": (150, 112.5)}),
        (lambda p: p * 0.4, "only the top left", {"frame": (80, 60)}),
        (lambda p: p[..., ::-1], "swapped.* x=y,y=x", {"columns": {"x": "y", "y": "x"}}),
        (lambda p: (p - SIZE / 2) * (1, -1), "--origin centre", {"origin": "centre"}),
        (lambda p: p / SIZE, "--frame 1 1", {"frame": (1, 1)}),
    ],
)
def test_misplaced_gaze_is_refused_and_the_remedy_that_is_named_works(written, cause, remedy):
    with pytest.raises(ValueError, match=f"{cause}.*eva-gym inspect"):
        read(written(LOOKS * SIZE))
    assert_shares(read(written(LOOKS * SIZE), **remedy))


def test_swapped_gaze_is_told_on_a_screen_too():
    on_screen = (LOOKS * SIZE + (60, 15))[..., ::-1]
    with pytest.raises(ValueError, match="x=CURRENT_FIX_Y,y=CURRENT_FIX_X"):
        read(on_screen, EYELINK, screen=(320, 180))


def test_one_displaced_picture_is_named():
    points = LOOKS * SIZE
    points[5] += (300, 0)
    with pytest.raises(ValueError, match=r"on 5\.png"):
        read(points)


@pytest.mark.parametrize("frame", [None, (1, 1)])
@pytest.mark.parametrize(
    "misread",
    [lambda p: p + 0.45, lambda p: p / 2, lambda p: p / SIZE],
    ids=["displaced", "halved", "shares"],
)
def test_one_misread_person_is_named_in_any_unit_and_can_be_left_out(misread, frame):
    looks = LOOKS.copy()
    looks[:, 2] = misread(looks[:, 2])
    points = looks * (frame or SIZE)
    with pytest.raises(ValueError, match=r"gaze of s2 does not fit.*--leave-out s2\."):
        read(points, frame=frame)
    assert_shares(people := read(points, frame=frame, leave_out=["s2"]), np.delete(LOOKS, 2, 1))
    assert people.notes == ("Left out, as asked: the gaze of s2.",)
    with pytest.raises(ValueError, match="no subject s9"):
        read(points, frame=frame, leave_out=["s9"])


def test_one_swapped_person_is_named():
    points = LOOKS * SIZE
    points[:, 2] = points[:, 2, :, ::-1]
    with pytest.raises(ValueError, match="gaze of s2 does not fit"):
        read(points)


@pytest.mark.parametrize(
    ("middle", "spread"),
    [((0.8, 0.8), 0.2), ((0.25, 0.25), 0.2), ((0.5, 0.3), (1, 0.3)), ((0.93, 0.5), 0.25)],
)
def test_gaze_on_one_object_or_line_is_kept(middle, spread):
    looks = (LOOKS - 0.5) * spread + middle
    assert_shares(read(looks * SIZE), looks)


def test_gaze_on_one_object_in_the_middle_of_a_screen_is_refused():
    looks = (LOOKS - 0.5) * 0.3 + 0.5
    points = looks * (800, 600) + (240, 212)
    with pytest.raises(ValueError, match="--screen"):
        read(points, frame=(800, 600))
    assert_shares(read(points, frame=(800, 600), screen=(1280, 1024)), looks)


def test_one_of_a_few_fixations_may_lie_just_outside():
    looks = np.array([[[(0.5, 0.5), (1.02, 0.5), (0.3, 0.6)]]])
    assert_shares(read(looks * SIZE), looks)


@pytest.mark.parametrize(
    ("low", "high"), [((0.3, 1.05), (0.7, 1.2)), ((1.05, 1.05), (1.2, 1.2)), ((-1, 0), (-0.5, 1))]
)
def test_glances_off_the_picture_and_a_start_beside_it_are_kept(low, high):
    looks = LOOKS.copy()
    looks[:, :, 0], looks[:, :, -1] = (
        (0.5, -0.1),
        np.random.default_rng(1).uniform(low, high, (12, 4, 2)),
    )
    assert_shares(read(looks * SIZE), looks)


def test_people_who_really_looked_to_one_side_can_be_scored():
    looks = LOOKS * (0.7, 0.7)
    with pytest.raises(ValueError, match="--no-check-placement"):
        read(looks * SIZE)
    assert_shares(read(looks * SIZE, check_placement=False), looks)


@pytest.mark.parametrize(
    "lost", [(0, 0), (-1, -1), (-32768, -32768), (32767, 80), (1e8, 1e8), (-200, -150), (0, 150)]
)
def test_lost_gaze_is_no_fixation(lost):
    points = LOOKS * SIZE
    points[:, :, 2:5] = lost
    assert_shares(people := read(points), np.delete(LOOKS, [2, 3, 4], axis=2))
    assert people.notes[0].endswith("144 rows.")


@pytest.mark.parametrize("codes", [[(0, 0), (-1, -1)], [(999, 999), (-500, 0)]])
def test_two_codes_of_lost_gaze_are_told_around_a_central_origin_too(codes):
    points = (LOOKS - 0.5) * SIZE * (1, -1)
    points[:, :, 2:4] = codes
    assert_shares(read(points, origin="centre"), np.delete(LOOKS, [2, 3], axis=2))


def test_a_picture_that_was_seen_twice_needs_a_column_of_trials():
    with pytest.raises(ValueError, match=r"comes twice.*trial=TITLE"):
        read(LOOKS * SIZE, f"{OURS};order", lambda image: [1])
