"""Any agent on pictures that have no labels."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from eva_agents.core.agent import Agent
from eva_agents.runs.environment import recover_bit_depth
from eva_agents.runs.loading import load
from eva_gym.evaluation.evaluate import evaluate_unlabelled, suitable_batch
from eva_gym.sources import listing
from eva_gym.sources.pictures import (
    Picture,
    UnreadablePicture,
    pillow_kept_quiet,
    with_channels,
)
from eva_gym.sources.preparation import Pages, UnknownDepth


class Source(NamedTuple):
    name: str  # as it was given, or the picture's number among those given
    picture: Path | Image.Image


class Failure(NamedTuple):
    image: str
    cause: str


@dataclass(frozen=True, eq=False)
class Prediction:
    image: str  # the file's path, or the picture's number among those given
    answer: str | None  # None if the agent's last action named no class
    probabilities: dict[str, float] = field(repr=False)  # of every class, the likeliest first
    fixations: np.ndarray = field(repr=False)  # (glimpses, 2): x and y in the original's pixels
    size: tuple[int, int]  # the original's width and height, upright
    deciding: int = field(repr=False)  # the row of `fixations` with most evidence for the answer

    @property
    def deciding_place(self) -> tuple[float, float]:
        """The centre of the deciding glimpse, as x and y in the original's pixels."""
        x, y = self.fixations[self.deciding].tolist()
        return x, y

    @property
    def probability(self) -> float:
        return next(iter(self.probabilities.values()))


def predict(
    agent: Agent | str | os.PathLike[str],
    pictures: Any,
    *,
    seed: int = 0,
    bit_depth: int | None = None,
    pages: Pages = None,
) -> Any:
    """A `Prediction` for one picture, and a list of them for a folder or for several.

    The agent starts at the centre, and takes its likeliest fixations. Among several pictures,
    one that cannot be read gets a warning, and is left out.

    Args:
        agent: an agent, a run folder, or the name of a shipped agent.
        pictures: a path, a PIL image or a uint8 array (H, W, C) or (H, W), or a list of those.
        seed: of saccade noise, and of agents whose fixations are random.
        bit_depth: the bits that 16-bit files fill, if not as many as in training.
        pages: "first" reads the first page of a stack, which is otherwise refused.
    """
    agent = agent if isinstance(agent, Agent) else load(agent)
    if bit_depth is not None or pages is not None:
        agent = copy.copy(agent)
        agent.preparation = agent.preparation.changed(bit_depth=bit_depth, pages=pages)
    several = isinstance(pictures, list | tuple | Iterator) or getattr(pictures, "ndim", 0) == 4
    sources = sources_in(pictures if several else [pictures])
    is_folder = isinstance(pictures, str | os.PathLike) and Path(pictures).expanduser().is_dir()
    if not (several or is_folder):
        name, picture = sources[0]
        return _answered(agent, [(name, picture_for(agent, picture))], seed)[0]
    found = list(predictions(agent, sources, seed))
    for failure in (each for each in found if isinstance(each, Failure)):
        warnings.warn(f"Left out: {failure.image} is unreadable: {failure.cause}.", stacklevel=2)
    return [each for each in found if isinstance(each, Prediction)]


def sources_in(pictures: Iterable[Any]) -> list[Source]:
    """With the pictures in each folder, at any depth, and each file once."""
    sources, seen = list[Source](), set[Path]()
    for each in pictures:
        if not isinstance(each, str | os.PathLike):
            image = each if isinstance(each, Image.Image) else _from_array(each)
            sources.append(Source(str(len(sources)), image))
            continue
        if not (path := Path(each).expanduser()).exists():
            raise FileNotFoundError(f"There is no {path}. Name a picture, or a folder of them.")
        names = sorted(listing.pictures(path, path)) if path.is_dir() else [""]
        if not names:
            raise ValueError(f"{path} holds no picture. Name another folder.")
        new = [name for name in names if path / name not in seen]
        sources += [Source(Path(each, name).as_posix(), path / name) for name in new]
        seen.update(path / name for name in new)
    return sources


def predictions(
    agent: Agent, sources: Iterable[Source], seed: int
) -> Iterator[Prediction | Failure]:
    """One for each source, in order. Only one batch of pictures is in memory at a time."""
    remaining = iter(sources)
    while batch := list(islice(remaining, suitable_batch(agent.image_size))):
        read = [(source.name, _picture_or_cause(agent, source)) for source in batch]
        readable = [(name, each) for name, each in read if isinstance(each, Picture)]
        answers = iter(_answered(agent, readable, seed) if readable else ())
        for name, each in read:
            yield Failure(name, each) if isinstance(each, str) else next(answers)


def picture_for(agent: Agent, source: Path | Image.Image) -> Picture:
    """As the agent's training pictures were read."""
    with pillow_kept_quiet():
        try:
            picture = agent.preparation.read(source, agent.image_size)
        except UnknownDepth:
            if not recover_bit_depth(agent):
                raise
            picture = agent.preparation.read(source, agent.image_size)
    return picture._replace(pixels=with_channels(picture.pixels, agent.spec.channels))


def _picture_or_cause(agent: Agent, source: Source) -> Picture | str:
    try:
        return picture_for(agent, source.picture)
    except UnreadablePicture as error:
        return error.cause


def _answered(agent: Agent, batch: Sequence[tuple[str, Picture]], seed: int) -> list[Prediction]:
    images: Any = [picture.pixels for _, picture in batch]
    plan = np.full((len(batch), agent.spec.glimpses, 2), np.nan)
    plan[:, 0] = 0
    how = {"fixations": plan, "seed": seed, "traces": agent.traces_evidence}
    seen, found = evaluate_unlabelled(agent, images, **how), []
    ends = zip(
        seen.predictions,
        seen.scores[:, -1],
        seen.fixations,
        seen.lengths,
        seen.deciding.tolist(),
        strict=True,
    )
    for (name, picture), (answer, scores, path, length, deciding) in zip(batch, ends, strict=True):
        ranked = {seen.classes[n]: float(scores[n]) for n in np.argsort(-scores, kind="stable")}
        low, high = np.reshape(picture.box, (2, 2))
        points = low + (path[:length] + 1) / 2 * (high - low)
        named = seen.classes[answer] if answer >= 0 else None
        found.append(Prediction(name, named, ranked, points, picture.original_size, deciding))
    return found


def _from_array(pixels: Any) -> Image.Image:
    pixels = np.asarray(pixels)
    if (
        pixels.dtype != np.uint8
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or pixels.ndim < 2
    ):
        raise ValueError(
            f"A picture is a path, a PIL image or a uint8 array (H, W, C), not {pixels.dtype} "
            f"{pixels.shape}. Put the channels last, and scale the values to 0 to 255."
        )
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
