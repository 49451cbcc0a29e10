"""Files, names and messages, on a full disk and on other systems."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest
import torch

from eva_agents.cli import compare, main
from eva_agents.parts.pooling import pooled
from eva_gym.basics import figures, fonts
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


def test_names_that_no_font_has_still_look_different(monkeypatch):
    def drawn(name):
        with figures.figure(3, 1) as sheet:
            figures.bars(sheet.subplots(), [name], [1])
            sheet.suptitle(name)
        return figures.rendered(sheet)

    monkeypatch.setattr(fonts, "_drawable", lambda: set(range(0x3000)))
    with pytest.warns(UserWarning, match="Noto Sans CJK"):
        assert drawn("猫") != drawn("狗")
    assert fonts.legible("Zoé σ") == "Zoé σ"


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
