import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eva_gym.sources.pictures import UnreadablePicture, pillow_kept_quiet, read_picture

GREY = np.arange(0, 256, 4, np.uint8).reshape(8, 8)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("alpha.png", Image.fromarray(GREY).convert("RGBA")),
        ("grey alpha.png", Image.fromarray(GREY).convert("LA")),
        ("cmyk.tif", Image.fromarray(GREY).convert("RGB").convert("CMYK")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.tif", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("float.tif", Image.fromarray(GREY / np.float32(255))),
    ],
)
def test_every_mode_gives_the_same_pixels(name, picture):
    picture.save(name)
    assert (read_picture(Path(name), (8, 8), "crop").pixels == GREY[..., None]).all()


def test_transparency_shows_white():
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save("clear.png")
    assert (read_picture(Path("clear.png"), (4, 4), "pad").pixels == 255).all()


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_the_box_leads_back_to_the_upright_original(fit):
    upright = np.zeros((800, 400), np.uint8)
    upright[280:320, 80:120] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(upright)).save("photo.jpg", exif=exif)
    pixels, box, size, *_ = read_picture(Path("photo.jpg"), (40, 40), fit)
    ink = pixels[..., 0] / pixels[..., 0].sum()
    centre = np.array([ink.sum(axis=0), ink.sum(axis=1)]) @ (np.arange(40) + 0.5) / 40
    assert size == (400, 800)
    np.testing.assert_allclose(box[:2] + centre * np.subtract(box[2:], box[:2]), (100, 300), atol=2)


@pytest.mark.parametrize("side", [13_300, 50_000])
def test_a_huge_image_is_refused_by_its_header(side):
    Image.new("1", (1, 1)).save("huge.png")
    content = bytearray(Path("huge.png").read_bytes())
    content[16:24] = struct.pack(">2I", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pillow_kept_quiet(), pytest.raises(UnreadablePicture, match="over 175,000,000 pixels"):
        read_picture(Path("huge.png"), (8, 8), "crop")
