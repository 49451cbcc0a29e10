import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eva_gym.sources.pictures import (
    UnreadablePicture,
    pillow_kept_quiet,
    read_picture,
    upright_size,
)
from eva_gym.sources.preparation import Preparation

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


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("how", [{}, {"compression": "tiff_lzw"}], ids=["plain", "compressed"])
def test_a_turned_tiff_is_read_like_a_turned_png(orientation, how):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY[:5]).save("a.png", exif=exif)
    Image.fromarray(GREY[:5]).save("a.tif", exif=exif, **how)
    for size in (None, (6, 6)):
        png, tiff = (read_picture(Path(name), size) for name in ("a.png", "a.tif"))
        np.testing.assert_equal(tiff[:3], png[:3])
    assert upright_size(Path("a.tif")) == ((5, 8) if orientation > 4 else (8, 5))


@pytest.mark.parametrize(
    ("name", "second", "pages"),
    [("a.tif", 8, 2), ("a.gif", 8, 2), ("a.png", 8, 2), ("a.tif", 4, 1), ("a.mpo", 8, 1)],
)
def test_a_stack_is_refused_but_a_preview_is_no_page(name, second, pages):
    other = Image.fromarray(255 - GREY[:second, :second])
    Image.fromarray(GREY).save(name, save_all=True, append_images=[other], quality=100)
    first = Preparation(pages="first").read(Path(name), None)
    assert first.pages == pages and np.abs(first.pixels - GREY[..., None].astype(int)).max() <= 1
    if pages > 1:
        with pytest.raises(UnreadablePicture, match=r"2 pages.*--pages first"):
            Preparation().read(Path(name), None)
