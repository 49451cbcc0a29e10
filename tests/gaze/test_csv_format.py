from pathlib import Path

import numpy as np
import pytest

from data_sets import write_picture
from eva_gym import gaze
from eva_gym.gaze import Frame, Scanpath

CLEAN = "image,subject,x,y,duration\na.png,1,10.5,20,200\na.png,1,30,5,150\nb.png,1,20,10,90\n"


def read(text, **keywords):
    for name in ("a.png", "pets/b.png"):
        write_picture(Path("images", name), size=(40, 20))
    Path("gaze.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return gaze.read_own("images", "gaze.csv", **keywords)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        # R's write.table, and write.csv of what read.csv made of write.csv
        'image subject x y duration\n1 a 1 10.5 20 200\n2 a 1 30 5 150\n"7" b 1 20 10 90',
        '"",X,image,subject,x,y,duration\n1,1,a,1,10.5,20,200\n2,2,a,1,30,5,150\n3,3,b,1,20,10,9e1',
        "sep=;\n" + CLEAN.replace(",", ";").replace("10.5", "10,5"),
        CLEAN.replace("10.5", '"10,5"'),
        "My study, May\n\n" + CLEAN.replace(",", "\t").replace("\nb", "\n\t\t\n\nb"),
        CLEAN.upper().replace(",", " , ").replace("X ", "X (px)"),
        CLEAN.replace(".png", "").replace("\nb", "\nimage,subject,x,y,duration\nb"),
        CLEAN.replace("b.png", r"C:\study\pets\b.png") + "a.png,1,NA,,80\n",
        "order,y,x,subject,image,duration,\n2,5,30,1,a.png,150,\n1,20,10.5,1,a,200\n1,10,20,1,b,90",
    ],
)
def test_files_as_people_save_them_read_alike(text):
    first, second = read(text).scanpaths
    assert (first.image, first.subject, second.image) == ("a.png", "1", "pets/b.png")
    np.testing.assert_allclose(first.fixations, [(-0.475, 1), (0.5, -0.5)])
    assert (first.durations.tolist(), second.fixations.tolist()) == ([200, 150], [[0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("subject", "who"), "no header with the columns"),
        (CLEAN.replace(",1,", ",Zoé,").encode("cp1252"), "Save it as CSV UTF-8"),
        (CLEAN.replace("10.5", "10,5"), "line 2: it has more cells"),
        (CLEAN.replace("10.5", '"1,005"'), "line 2: .*thousands"),
        (CLEAN.replace(",30,", ',"30,5",'), "line 3: .*thousands"),
        (CLEAN.replace(",30,", ",left,"), "line 3: x is 'left'"),
        (CLEAN.replace(",30,", ",,"), "line 3: x is blank"),
        (CLEAN.replace("\nb.png", "\n"), "line 4: the image or the subject is blank"),
        (CLEAN.replace("b.png", "c.png"), "line 4: 'c.png' is none of the images"),
        (CLEAN.replace(",1,", ",Ann,", 1).replace(",1,", ",ANN,"), "line 3: .* nearly 'Ann'"),
        (CLEAN.replace("duration", "X"), "two columns"),
        (CLEAN.replace(",30,", ",900,"), "--frame WIDTH HEIGHT"),
        ("image,subject,x,y\na,1,0.5,0.25", "--frame 1 1"),
        ("image,subject,x,y\na,1,0.5,0.25\na,1,0.1,0.2\na,1,7,-3", "--frame 1 1"),
        ("image,subject,x,y\n", "no scanpath"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_frame_and_the_origin_are_options():
    last = read(CLEAN, frame=(80, 80), origin="bottom").scanpaths[-1]
    assert last.fixations.tolist() == [[-0.5, 0.75]]


def test_an_export_reads_back_in_any_frame_and_holds_no_formula():
    paths = [Scanpath("=a.png", "@b", np.array([(0.5, -0.25), (0, n)]), task="cup") for n in (0, 1)]
    gaze.write_csv("out.csv", paths, {"=a.png": Frame(800, 600)})
    assert "\n'=a.png,'@b,600.0,225.0," in Path("out.csv").read_text()
    again, _ = gaze.read_csv("out.csv", ["=a.png"], lambda image: Frame(10, 10))
    assert [(p.image, p.subject, p.task, p.fixations.tolist()) for p in again] == [
        (p.image, p.subject, p.task, p.fixations.tolist()) for p in paths
    ]
    with pytest.raises(FileExistsError):
        gaze.write_csv("out.csv", paths, {"=a.png": Frame(800, 600)})
