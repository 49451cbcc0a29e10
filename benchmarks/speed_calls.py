"""Time one of the library's functions, and print the result as JSON. speed.py runs this file.

It uses only what the release has too, so that it runs under either checkout.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from measuring import matrix_multiply_rate, seconds_for, session_of
from PIL import Image

import eva_agents
import eva_gym
from eva_agents.core.flops import flops_by_glimpse

CIFAR, SIGNS = "eva-cifar10", "eva-signs"


@dataclass
class Call:
    work: Callable[[], Any]
    answers: Callable[[Any], Any] = lambda _: None  # what must not change, given the work's result
    flops: float = 0
    decoding: Callable[[], Any] | None = None


def pixels_for(agent: Any, inputs: Path, count: int) -> np.ndarray:
    folder = "scenes" if agent.spec.overview else "many"
    files = sorted((inputs / folder).glob("*/*"))[:count]
    return np.array([Image.open(file).resize(agent.image_size[::-1]) for file in files])


def classes_of(found: Any) -> list[str]:
    return [each.answer for each in (found if isinstance(found, list) else [found])]


def predict(name: str, count: int, inputs: Path, graph: Path | None = None) -> Call:
    agent = eva_agents.load(name)
    pixels = pixels_for(agent, inputs, count)
    work = partial(eva_agents.predict, graph or agent, list(pixels) if count > 1 else pixels[0])
    return Call(work, classes_of, count * flops_by_glimpse(agent)[-1])


def predict_by_graph(name: str, count: int, inputs: Path) -> Call:
    return predict(name, count, inputs, Path(f"{name}.onnx"))


def graph(name: str, count: int, inputs: Path) -> Call:
    agent, session = eva_agents.load(name), session_of(Path(f"{name}.onnx"))
    work = partial(session.run, ["scores"], {"image": pixels_for(agent, inputs, count)})
    flops = count * flops_by_glimpse(agent)[-1]
    return Call(work, lambda found: found[0][:, -1].argmax(axis=1).tolist(), flops)


def predict_folder(name: str, folder: str, inputs: Path) -> Call:
    agent, files = eva_agents.load(name), list((inputs / folder).glob("*/*"))

    def decode(file: Path) -> None:
        with Image.open(file) as picture:  # as small as `predict` decodes it
            picture.draft(None, (2 * max(agent.image_size or ()),) * 2)
            picture.load()

    def decode_all() -> None:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(decode, files))

    work = partial(eva_agents.predict, agent, inputs / folder)
    return Call(work, classes_of, len(files) * flops_by_glimpse(agent)[-1], decode_all)


def evaluate(count: int, inputs: Path) -> Call:
    agent = eva_agents.load(CIFAR)
    data: Any = {"images": pixels_for(agent, inputs, count), "labels": np.arange(count) % 10}
    work = partial(eva_gym.evaluate, agent, "EvaImages-v0", **data)
    return Call(work, lambda found: found.predictions.tolist(), count * flops_by_glimpse(agent)[-1])


def controls(count: int, inputs: Path) -> Call:
    agent = eva_agents.load(CIFAR)
    pixels, labels = pixels_for(agent, inputs, 2 * count), np.arange(count) % 10
    test: Any = {"images": pixels[::2], "labels": labels}
    other = {"images": pixels[1::2], "labels": labels}
    work = partial(eva_gym.controls, agent, "EvaImages-v0", validation=other, **test)
    evaluations = 21  # of its own fixations twice, of 15 candidate paths, and of four controls
    flops = evaluations * count * flops_by_glimpse(agent)[-1]
    return Call(work, lambda found: [each["accuracy"] for each in found.values()], flops)


def load(name: str, inputs: Path) -> Call:
    return Call(partial(eva_agents.load, name))


def train(count: int, inputs: Path) -> Call:
    data = {"images": pixels_for(eva_agents.load(CIFAR), inputs, count)}
    how: Any = data | {"labels": np.arange(count) % 10, "epochs": 1, "progress": False}

    def work() -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return eva_agents.train("eva", "EvaImages-v0", run_dir=folder, **how).result

    return Call(work, flops=1e12 * work()["training_tflop"])


def steps(slots: int, inputs: Path) -> Call:
    """A hundred episodes of 12 glimpses, each with its reset."""
    name = "EvaCIFAR10-v0"
    env: Any = gym.make(name, split="val") if slots == 1 else gym.make_vec(name, slots, split="val")
    env.action_space.seed(0)
    action = env.action_space.sample()

    def work() -> Any:
        env.reset(seed=0)
        for _ in range(100):
            seen = [env.reset(), *(env.step(action) for _ in range(12))][-1][0]
        return seen

    return Call(work, lambda seen: seen["periphery"].ravel()[:50].tolist())


def score_gaze(folder: str, inputs: Path) -> Call:
    from eva_gym import gaze

    people = gaze.read_own(inputs / folder, inputs / f"{folder}.csv")
    paths = np.random.default_rng(0).uniform(-1, 1, (len(people.images), 12, 2))
    model = [gaze.Scanpath(x, "1", path) for x, path in zip(people.images, paths, strict=True)]
    work = partial(gaze.score, people, {"model": model})
    return Call(work, lambda scores: round(scores.interval("model", "nss")[0], 6))


def main(inputs: Path, function: str, *arguments: Any) -> None:
    call: Call = globals()[function](*arguments, inputs)
    record = {"answers": call.answers(call.work())}
    record["seconds"] = seconds_for(call.work, at_least=1, warm=True)
    floors = {"arithmetic": call.flops and call.flops / matrix_multiply_rate(0.3)}
    floors["decoding"] = seconds_for(call.decoding) if call.decoding else 0
    print(json.dumps(record | {"floors": floors}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *json.loads(sys.argv[2]))
