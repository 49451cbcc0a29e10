"""Files, names and messages, on a full disk and on other systems."""

import csv
import errno
import io
import os
import sys
from pathlib import Path

import pytest
import torch
from matplotlib import get_data_path
from matplotlib.font_manager import FontEntry, fontManager

from eva_agents.cli import compare, main
from eva_agents.parts.pooling import pooled
from eva_gym.basics import figures, fonts
from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import write_all_new
from support import two_class_rollouts


def test_a_write_that_fails_leaves_nothing_and_names_the_file(monkeypatch):
    def sync(_):
        if next(fails):
            raise OSError(errno.ENOSPC, "No space left on device")

    fails = iter([False, True, True, True, False, False])
    monkeypatch.setattr(os, "fsync", sync)
    files = {Path("out/a"): b"a", Path("out/more/b"): b"b"}
    with pytest.raises(OSError, match=r"Could not write out.more.b: No space"):
        write_all_new(files)
    with pytest.raises(OSError, match=r"Could not write saved\.npz"):
        two_class_rollouts([[0.5]], [0]).save("saved.npz")
    with pytest.raises(SystemExit, match=r"Could not write look\.png"):
        main(["look", "eva-cifar10", "0"])
    assert not list(Path().iterdir())
    write_all_new(files)
    assert {path: path.read_bytes() for path in files} == files


@pytest.fixture
def matplotlibs_own_fonts(monkeypatch):
    """As on a machine with no other. One more is listed in the cache, but has been removed."""
    own = [font for font in fontManager.ttflist if font.fname.startswith(get_data_path())]
    removed = FontEntry("removed.ttf", "A removed font", weight=400)
    monkeypatch.setattr(fontManager, "ttflist", [*own, removed])
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)


def test_any_installed_font_supplies_the_characters_that_the_usual_one_lacks(matplotlibs_own_fonts):
    with figures.figure(3, 1) as sheet:
        title = sheet.suptitle("ⓐ")
        figures.bars(sheet.subplots(), ["ⓑ"], [1])
    assert (title.get_text(), title.get_fontfamily()) == ("ⓐ", ["DejaVu Sans", "STIXGeneral"])
    sheet.savefig("any.png")  # Matplotlib would warn of a missing glyph.


def test_names_that_no_font_has_still_look_different(matplotlibs_own_fonts):
    def drawn(name):
        with figures.figure(3, 1) as sheet:
            figures.bars(sheet.subplots(), [name], [1])
            sheet.suptitle(name)
        return figures.rendered(sheet)

    with pytest.warns(UserWarning, match="Noto Sans CJK"):
        assert drawn("猫") != drawn("狗")
    assert fonts.legible("Zoé σ") == "Zoé σ"


@pytest.mark.parametrize("name", ["-1", "+1", "-0.5", "+2,5", "-1e-3", "-5%", "-", "++"])
def test_a_signed_number_keeps_its_name_in_csv(name):
    assert list(csv.reader(as_csv([{name: name}]).splitlines())) == [[name], [name]]


@pytest.mark.parametrize("name", ["=1", "-1+2", "+A1", "-SUM(A1)", "@x", "\t=1", "-1|cmd"])
def test_a_formula_stays_text_in_csv(name):
    assert list(csv.reader(as_csv([{name: name}]).splitlines())) == [[f"'{name}"]] * 2


def test_a_network_too_large_for_memory_is_explained():
    with pytest.raises(SystemExit, match=r"not enough memory. Choose a smaller network"):
        main(
            [
                "train",
                "eva",
                "--env",
                "EvaMNIST-v0",
                "--split",
                "train+val",
                "--features",
                "1" + "0" * 12,
            ]
        )


def test_greek_letters_survive_a_windows_stream(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit) as exit_:
        main(["train", "eva", "--help"])
    sys.stdout.flush()
    assert exit_.value.code == 0 and rb"\u03c3" in sys.stdout.buffer.getvalue()


def test_flags_keep_the_backslashes_of_paths():
    assert compare._words(r'--root C:\new\pets --boxes "D:\my boxes.csv"')[1::2] == [
        r"C:\new\pets",
        r"D:\my boxes.csv",
    ]
    assert os.name == "nt" or compare._words(r"--root my\ pets") == ["--root", "my pets"]


@pytest.mark.parametrize(("side", "place"), [(3, "cpu"), (4, "mps")])
def test_pooling_leaves_apples_gpu_only_for_sizes_that_do_not_divide(side, place):
    class OnMps(torch.Tensor):
        device = torch.device("mps")

        def cpu(self):
            return torch.zeros(self.shape)

    class Result:
        def to(self, device):
            return device

    places = []
    maps = torch.zeros(1, 1, 8, 8).as_subclass(OnMps)
    pooled(maps, side, lambda given, _: places.append(given.device.type) or Result())
    assert places == [place]
