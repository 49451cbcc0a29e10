"""A folder of pictures to search: with a list of trials, or with trials cut out of the pictures."""

from pathlib import Path
from typing import Any

import numpy as np

from eva_gym.basics.checks import one_of, whole_number
from eva_gym.sources.cache import Decoded
from eva_gym.sources.carving import carve
from eva_gym.sources.download import Place
from eva_gym.sources.faults import Faults, counted
from eva_gym.sources.files import checked_root, decoded_files, size_of
from eva_gym.sources.preparation import Pages, Preparation
from eva_gym.sources.search_scenes import SearchScenes
from eva_gym.sources.search_trials import (
    Trial,
    find_list,
    picture_names,
    read_trials,
    usual_margin,
)
from eva_gym.sources.source import SPLITS
from eva_gym.sources.targets import TARGET_SIDE
from eva_gym.sources.trained_on import TrainedOn
from eva_gym.sources.views import Size

IMAGE_SIZE = (768, 1024)  # the size of the Interiors data set's pictures
CUTS, TRIES = 4, 4  # trials per picture, and candidate positions per trial
THUMBNAIL = 96  # the side of the thumbnails on which the candidates are compared
ROOT = "a folder of pictures to search, with or without a list of trials"


def load(
    root: Place = None,
    split: str = "train",
    trials: Place = None,
    image_size: int | tuple[int, int] = IMAGE_SIZE,
    margin: float | None = None,
    exact_targets: bool = False,
    target_seed: int = 0,
    bit_depth: int | None = None,
    pages: Pages = None,
    data_dir: Place = None,
    trained_on: TrainedOn | None = None,
) -> SearchScenes:
    """Load one split of search trials. docs/envs/scene-search.md describes the keywords.

    `trained_on` comes from a trained agent. The split "unseen" is the test split if this is the
    folder that the agent was trained on, and the whole folder otherwise.
    """
    folder, size = checked_root(root, ROOT), size_of(image_size)
    one_of("split", split, (*SPLITS, "all", "unseen"))
    if size is None or min(size) < TARGET_SIDE:
        raise ValueError(f"A search needs an image_size of at least {TARGET_SIDE} pixels each way.")
    if whole_number("target_seed", target_seed, least=0) and exact_targets:
        raise ValueError(
            "target_seed sets how targets are changed, but exact_targets leaves them unchanged. "
            "Leave one of them out."
        )
    preparation = Preparation("stretch", bit_depth, pages=pages)
    if path := find_list(folder, trials):
        every, decoded = _listed(folder, path, margin, preparation, data_dir)
        note = f"{path.name} lists {counted(len(every), 'trial')}."
    else:
        every, decoded = _cut_out(folder, size, margin, preparation, data_dir)
        note = f"There is no list of trials, so {CUTS} targets are cut out of each picture."
    digests = {trial.image: decoded.entries[trial.image]["pixels"] for trial in every}
    met: Any = trained_on.digests if trained_on and trained_on.digests is not None else []
    is_own = bool(np.isin(list(digests.values()), met).any())
    split = split if split != "unseen" else "test" if is_own else "all"
    names = _pictures_of(split, digests, folder)
    chosen = [trial for trial in every if trial.image in names]
    seed = None if exact_targets else target_seed
    source = SearchScenes(folder, chosen, size, decoded.preparation, seed)
    source.digests = np.array([digests[trial.image] for trial in chosen], np.int64)
    source.split, source.is_the_runs_own, source.note = split, is_own, note
    return source


def _pictures_of(split: str, digests: dict[str, int], folder: Path) -> set[str]:
    """Return a split's pictures. A picture's trials, and those of its copies, share a split."""
    if split == "all":
        return set(digests)
    parts = dict(
        zip(("train", "val", "test"), carve(dict.fromkeys(digests, ""), 2, digests), strict=True)
    )
    if not (names := {name for part in split.split("+") for name in parts[part]}):
        raise ValueError(
            f"{folder} has too few different pictures for a {split} split. Add some, or use them "
            "all with the split 'all'."
        )
    return names


def _listed(
    folder: Path, path: Path, margin: float | None, preparation: Preparation, data_dir: Place
) -> tuple[list[Trial], Decoded]:
    trials, faults = read_trials(folder, path, margin), Faults()
    places = {x: place for place, each in trials.items() for x in (each.image, each.target) if x}
    decoded = decoded_files(folder, list(places), (THUMBNAIL,) * 2, preparation, data_dir, Faults())
    for name, cause in decoded.unreadable.items():
        faults.add("unreadable", f"{places[name]}: {name} is unreadable: {cause}.")
    faults.check(folder)
    return list(trials.values()), decoded


def _cut_out(
    folder: Path, size: Size, margin: float | None, preparation: Preparation, data_dir: Place
) -> tuple[list[Trial], Decoded]:
    if not (names := picture_names(folder)):
        raise ValueError(f"{folder} holds no picture. The root must be {ROOT}.")
    decoded, trials = decoded_files(folder, names, (THUMBNAIL,) * 2, preparation, data_dir), []
    for name, entry in decoded.entries.items():
        own, thumbnail = np.array(entry["size"]), decoded.pixels.pictures[entry["number"]]
        # A target keeps its own pixels, unless the picture has to shrink to fit the image.
        side = min(TARGET_SIDE * max(1, (own / size[::-1]).max()), own.min() / 2)
        # RandomState, because NumPy promises that its streams never change.
        rng, extent = np.random.RandomState(entry["file"] % 2**32), tuple(entry["size"])
        for _ in range(CUTS):
            box = _busiest_box(thumbnail, own, side, rng)
            starts = rng.uniform(0, own, (TRIES, 2))
            start = starts[np.abs(starts - box[:2] - side / 2).max(axis=1).argmax()]
            places = tuple(box.tolist()), tuple(start.tolist())
            trials.append(Trial(name, extent, None, *places, usual_margin(extent, margin)))
    return trials, decoded


def _busiest_box(
    thumbnail: np.ndarray, size: np.ndarray, side: float, rng: np.random.RandomState
) -> np.ndarray:
    """Return the random box with the most contrast, since a patch of sky cannot be found."""

    def contrast(box: np.ndarray) -> float:
        left, top, right, bottom = (box * THUMBNAIL / np.tile(size, 2)).astype(int)
        return float(thumbnail[top : bottom + 1, left : right + 1].mean(axis=2).std())

    corners = np.floor(rng.uniform(0, size - side, (TRIES, 2)))
    return max(np.hstack([corners, corners + side]), key=contrast)
