"""Classify pictures that have no labels, with any agent."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np
from PIL import Image

import eva_agents
from eva_gym import Rollouts
from eva_gym.evaluation.evaluate import evaluate_unlabelled, suitable_batch
from eva_gym.sources import listing
from eva_gym.sources.pictures import (
    Picture,
    UnreadablePicture,
    pillow_kept_quiet,
    with_channels,
)
from eva_gym.sources.preparation import Pages, UnknownDepth

if TYPE_CHECKING:  # An exported graph is run without torch.
    from eva_agents.core.agent import Agent
    from eva_agents.exporting.running import Exported

    Model = Agent | Exported

DECODING_THREADS = min(os.cpu_count() or 1, 4)  # Each may hold a large photograph.
MALLOC_LIMIT = 31 * 2**20  # bytes


Given = Path | Image.Image | np.ndarray


class Source(NamedTuple):
    name: str  # as it was given, or the picture's number among those given
    picture: Given


class Failure(NamedTuple):
    image: str
    cause: str


@dataclass(frozen=True, eq=False)
class Prediction:
    """An agent's answer for one picture, and the places where it looked."""

    image: str
    """The file's path, or the picture's number among those that were given."""
    answer: str | None
    """The name of the class, or None if the agent's last action named no class."""
    probabilities: dict[str, float] = field(repr=False)
    """The probability of every class, with the likeliest first."""
    fixations: np.ndarray = field(repr=False)
    """The fixations (glimpses, 2), as x and y in the original picture's pixels."""
    size: tuple[int, int]
    """The width and height of the original picture, when it is upright."""
    deciding: int = field(repr=False)
    """The row of `fixations` whose glimpse gave most evidence for the answer."""

    @property
    def deciding_place(self) -> tuple[float, float]:
        """The centre of the deciding glimpse, as x and y in the original's pixels."""
        x, y = self.fixations[self.deciding].tolist()
        return x, y

    @property
    def probability(self) -> float:
        """The probability of the likeliest class."""
        return next(iter(self.probabilities.values()))


def predict(
    agent: "Model | str | os.PathLike[str]",
    pictures: Any,
    *,
    seed: int = 0,
    bit_depth: int | None = None,
    pages: Pages = None,
) -> Any:
    """Return a `Prediction` for one picture, or a list of them for a folder or several pictures.

    The agent starts at the centre, and takes its likeliest fixations. Among several pictures,
    one that cannot be read gets a warning, and is left out.

    Args:
        agent: an agent, a run folder, the name of a shipped agent, or an exported .onnx file.
        pictures: a path, a PIL image or a uint8 array (H, W, C) or (H, W), or a list of those.
        seed: the seed of saccade noise, and of agents whose fixations are random.
        bit_depth: the number of bits that 16-bit files use, if it differs from training.
        pages: "first" reads the first page of a stack, which is otherwise refused.
    """
    if isinstance(agent, str | os.PathLike):
        agent = opened(agent) if is_exported(agent) else eva_agents.load(agent)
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


def is_exported(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".onnx" and not Path(path).expanduser().is_dir()


def opened(path: str | os.PathLike[str]) -> "Exported":
    """Return an exported graph. The last few stay open, so that repeated calls are quick."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise FileNotFoundError(f"There is no {path}. Write it with eva-gym export.")
    return copy.copy(_open_version(file, file.stat().st_mtime_ns, file.stat().st_size))


@lru_cache(maxsize=2)
def _open_version(file: Path, modified: int, size: int) -> "Exported":
    from eva_agents.exporting.running import Exported

    return Exported(file)


def sources_in(pictures: Iterable[Any]) -> list[Source]:
    """List the pictures, including those in each folder at any depth. Each file appears once."""
    sources, seen = list[Source](), set[Path]()
    for each in pictures:
        if not isinstance(each, str | os.PathLike):
            image = each if isinstance(each, Image.Image) else _checked_array(each)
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
    agent: "Model", sources: Iterable[Source], seed: int
) -> Iterator[Prediction | Failure]:
    """Yield a result for each source, in order.

    With cores to spare or with a GPU, each batch is decoded while the agent looks at the last one.
    """
    is_on_cpu = not _is_agent(agent) or agent.device.type == "cpu"
    shares_cores = is_on_cpu and (os.cpu_count() or 1) <= DECODING_THREADS
    # After a block this large has been freed, glibc reuses freed memory and stops returning it to
    # the system. That saves each batch its page faults.
    np.empty(MALLOC_LIMIT, np.uint8)
    remaining, read = iter(sources), list[tuple[str, Picture | str]]()
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        while (batch := list(islice(remaining, suitable_batch(agent.image_size)))) or read:
            with pillow_kept_quiet():
                coming = [pool.submit(_read, agent, source.picture) for source in batch]
                try:
                    if shares_cores:  # The agent's threads would spin while they wait for a core.
                        wait(coming)
                    found = _answers_or_failures(agent, read, seed)
                    read = [
                        (x.name, _picture_or_cause(agent, x, own))
                        for x, own in zip(batch, coming, strict=True)
                    ]
                finally:
                    for each in coming:
                        each.cancel()
            yield from found


def picture_for(agent: "Model", source: Given) -> Picture:
    """Read a picture as the agent's training pictures were read."""
    with pillow_kept_quiet():
        try:
            return _read(agent, source)
        except UnknownDepth:
            if not _is_agent(agent):
                raise
            from eva_agents.runs.environment import recover_bit_depth

            if not recover_bit_depth(agent):
                raise
            return _read(agent, source)


def _is_agent(model: "Model") -> "TypeGuard[Agent]":
    return hasattr(model, "spec")


def _read(agent: "Model", source: Given) -> Picture:
    picture = agent.preparation.read(source, agent.image_size)
    channels = agent.spec.channels if _is_agent(agent) else 3  # A graph makes its own grey.
    return picture._replace(pixels=with_channels(picture.pixels, channels))


def _picture_or_cause(agent: "Model", source: Source, coming: Future[Picture]) -> Picture | str:
    try:
        if isinstance(coming.exception(), UnknownDepth):
            return picture_for(agent, source.picture)
        return coming.result()
    except UnreadablePicture as error:
        return error.cause


def _answers_or_failures(
    agent: "Model", read: Sequence[tuple[str, Picture | str]], seed: int
) -> list[Prediction | Failure]:
    readable = [(name, each) for name, each in read if isinstance(each, Picture)]
    answers = iter(_answered(agent, readable, seed) if readable else ())
    return [Failure(name, each) if isinstance(each, str) else next(answers) for name, each in read]


def _looked_at(agent: Any, images: list[np.ndarray], seed: int) -> Rollouts:
    if not _is_agent(agent):
        return agent.rollouts(images)
    import torch

    from eva_agents.core.one_image import needs_environment, play_one

    if len(images) == 1 and not needs_environment(agent):
        return play_one(agent, images[0], seed)
    plan = np.full((len(images), agent.spec.glimpses, 2), np.nan)
    plan[:, 0] = 0
    with torch.inference_mode():
        return evaluate_unlabelled(
            agent, images, fixations=plan, seed=seed, traces=agent.traces_evidence
        )


def _answered(agent: "Model", batch: Sequence[tuple[str, Picture]], seed: int) -> list[Prediction]:
    seen, found = _looked_at(agent, [picture.pixels for _, picture in batch], seed), []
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


def _checked_array(pixels: Any) -> np.ndarray:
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
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
