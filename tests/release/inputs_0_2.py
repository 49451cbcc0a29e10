"""The pictures and commands behind tests/fixtures/release-0.2.0. They must never change.

Runs know their data by the files' bytes and sizes, so every picture is in an uncompressed format.
"""

import zlib
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

COLOURS = ("blue", "green", "red")
SMALL_EVA = (
    "--channels 4 8 --features 12 --lower 8 --upper 8 --head 8 --context 8 --priority-side 3"
)
RESIZED = f"eva --image-size 20 --glimpses 4 --fovea 6 --scales 2 {SMALL_EVA}"
NATIVE = "--root scenes --boxes scenes.csv --image-size native"
SCORE_MAP = (
    f"{NATIVE} --overview 32 32 --glimpses 3 --fovea 32 --scales 1 --start center "
    "--channels 4 4 8 8 --features 12 --lower 8 --upper 8 --head 8 --context 8"
)
FINISHED = {
    "carved": f"{RESIZED} --root carved --data-dir cache",
    "table": f"{RESIZED} --root table --labels table/labels.csv --label-column label",
    "given": f"{RESIZED} --root given",
    "deep": f"{RESIZED} --root deep",
    "stopping": f"{RESIZED} --root carved --stop --glimpse-cost 0.02",
    "boxes": f"eva --preset boxes {SCORE_MAP} --scout-channels 4 4 8 8",
    "labels": f"eva --preset labels {SCORE_MAP} --scout-channels 4 8",
    "detector": f"detector {NATIVE} --overview 32 32 --channels 4 8 8",
    "photo": "eva-photo --root photos --image-size 56 --overview 28 --fovea 16 --glimpses 2",
}
CUT = f"{RESIZED} --root carved --augment"


def train_command(flags, run_dir, epochs=12):
    common = f"--env EvaImageFolder-v0 --epochs {epochs} --batch-size 8 --warmup-steps 2 --lr 0.02"
    return ["train", *f"{flags} {common} --precision float32".split(), "--run-dir", run_dir]


def blotches(rng, height=24, width=36, side=4):
    """Squares of random colours under fine noise, so that no two pictures look alike."""
    coarse = rng.integers(0, 160, (height // side, width // side, 3))
    return coarse.repeat(side, 0).repeat(side, 1) + rng.integers(0, 32, (height, width, 3))


def tinted(rng, colour):
    """The class is a tint that is often too faint to tell. Some pictures are tall, some wide."""
    pixels = blotches(rng, *((24, 36), (32, 20))[rng.integers(2)])
    pixels[..., 2 - COLOURS.index(colour)] += rng.integers(0, 64)
    return np.uint8(pixels)


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_carved(rng):
    """Class folders, in which half of the pictures are exact or mirrored copies."""
    for colour in COLOURS:
        for number in range(20):
            pixels = tinted(rng, colour)
            save(f"carved/{colour}/{number}.bmp", pixels)
            save(f"carved/{colour}/{20 + number}.bmp", pixels[:, ::-1] if number % 2 else pixels)


def write_table(rng):
    """Each patient has three pictures, and some labels are spelt NA."""
    rows = ["image,patient_id,label"]
    for number in range(96):
        colour = COLOURS[number // 3 % 3]
        save(f"table/images/{number}.bmp", tinted(rng, colour))
        rows.append(f"{number}.bmp,P{number // 3},{'NA' if number % 16 == 5 else colour}")
    Path("table/labels.csv").write_bytes("\n".join(rows).encode())


def write_given(rng):
    """One test picture is a copy of a training picture."""
    for split, count in {"train": 16, "val": 4, "test": 4}.items():
        for colour in COLOURS:
            for number in range(count):
                save(f"given/{split}/{colour}/{number}.bmp", tinted(rng, colour))
    Path("given/test/red/0.bmp").write_bytes(Path("given/train/red/7.bmp").read_bytes())


def write_deep(rng):
    """12 bits in 16-bit files. On its own, a dim picture would pass for one of 10 bits."""
    for name, gain in {"bright": 20, "dim": 5}.items():
        for number in range(30):
            save(f"deep/{name}/{number}.tif", np.uint16(gain * blotches(rng)[..., 0]))


def scene(rng, number):
    """Of two sizes. Stripes run across or down a patch, whose box is (x, y, width, height)."""
    height = (96, 64)[number // 2 % 2]
    pixels = np.uint8(blotches(rng, height, 96, side=16) // 3)
    stripes = np.tile(np.uint8([255, 60]), (16, 8))
    y, x = rng.integers(0, (height - 16, 80)).tolist()
    pixels[y : y + 16, x : x + 16] = (stripes if number % 2 else stripes.T)[..., None]
    return pixels, (x, y, 16, 16)


def write_scenes(rng):
    rows = ["image,x,y,width,height"]
    for number in range(60):
        name = f"{('across', 'down')[number % 2]}/{number}.bmp"
        pixels, box = scene(rng, number)
        save(f"scenes/{name}", pixels)
        rows.append(",".join(map(str, (name, *box))))
    Path("scenes.csv").write_bytes("\n".join(rows).encode())


def write_photos(rng):
    for name in ("goldfish", "tench"):
        for number in range(10):
            save(f"photos/{name}/{number}.bmp", np.uint8(blotches(rng, 40, 64, side=8)))


def write_folders():
    """Into the working folder."""
    writers = write_carved, write_table, write_given, write_deep, write_scenes, write_photos
    for seed, write in enumerate(writers):
        write(np.random.default_rng(seed))


def pictures_to_predict(name):
    """Two of a run's own, not square. None is dim, since the release's predict brightened those."""
    return {
        "carved": ["carved/red/0.bmp", "carved/blue/3.bmp"],
        "table": ["table/images/0.bmp", "table/images/5.bmp"],
        "given": ["given/test/red/0.bmp", "given/test/blue/1.bmp"],
        "deep": ["deep/bright/0.tif", "deep/bright/1.tif"],
        "stopping": ["carved/red/0.bmp", "carved/blue/3.bmp"],
        "photo": ["photos/goldfish/0.bmp", "photos/tench/0.bmp"],
    }.get(name, ["scenes/across/2.bmp", "scenes/down/3.bmp"])


def picture_for_shipped(name):
    """A bright red ring, which draws each agent's eye, on blotches."""
    height, width = {"eva-cifar10": (40, 56), "eva-signs": (800, 1280)}.get(name, (240, 336))
    pixels = np.uint8(blotches(np.random.default_rng(7), height, width, side=height // 5))
    rows, columns = np.ogrid[:height, :width]
    squared = (rows - height // 3) ** 2 + (columns - 2 * width // 3) ** 2
    radius = min(height // 4, 24)
    pixels[squared < radius**2] = (220, 20, 20)
    pixels[2 * squared < radius**2] = 240
    return pixels


def arrays(count=24, seed=8):
    """Keywords for EvaImages-v0."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    images = np.stack([tinted(rng, COLOURS[label])[:20, :20] for label in labels])
    return {"images": images, "labels": labels}


def small_backbones(side):
    """In place of eva-photo's download. NumPy draws the weights, since timm's draws may change."""
    dino = timm.create_model("vit_small_patch14_dinov2", img_size=side, depth=1, embed_dim=24)
    resnet = timm.create_model("resnet18", channels=(4, 4, 4, 4))
    for name, weight in (*dino.named_parameters(), *resnet.named_parameters()):
        values = np.random.default_rng(zlib.crc32(name.encode())).uniform(-0.5, 0.5, weight.shape)
        is_gain = weight.ndim == 1 and name.endswith("weight")
        weight.data = torch.tensor(values + is_gain, dtype=torch.float32)
    return dino, resnet
