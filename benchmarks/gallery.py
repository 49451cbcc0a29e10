"""The pictures and the spaces on the environments' pages."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import tyro
from measuring import PICTURES, save
from PIL import Image
from sklearn.datasets import load_sample_image

import eva_agents
import eva_gym
from eva_gym.envs.drawing import taken
from eva_gym.registration import VARIANTS

PAGES = {
    "digits": "EvaDigits-v0",
    "cifar10": "EvaCIFAR10-v0",
    "mnist": "EvaMNIST-v0",
    "translated-mnist": "EvaTranslatedMNIST-v0",
    "cluttered-mnist": "EvaClutteredMNIST-v0",
    "signs": "EvaSigns-v0",
    "megapixel-mnist": "EvaMegapixelMNIST-v0",
    "search": "EvaSearch-v0",
    "scene-search": "EvaSceneSearch-v0",
    "pictures": "EvaImageFolder-v0",
    "arrays": "EvaImages-v0",
}
LIKE_A_FOLDER = ("EvaImageNet100-v0", "EvaCOCO-v0")


def spaces_of(env: Any) -> dict[str, str]:
    shapes = {f"`{key}`": str(box.shape) for key, box in env.observation_space.items()}
    return shapes | {"Action": f"`{env.action_space}`"}


def frame(env: Any, path: np.ndarray) -> Image.Image:
    env.reset(seed=0, options={"index": 1, "fixation": path[0]})
    for fixation in path[1:]:
        env.step(np.r_[fixation, np.zeros(env.action_space.shape[0] - 2)].astype(np.float32))
    return Image.fromarray(env.render())


def main(gtsdb: Path) -> None:
    """Draw an episode of each environment, and keep every id's spaces."""
    flower = Image.fromarray(load_sample_image("flower.jpg"))
    small = np.array(flower.resize((60, 40)))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("a", "b"):
            Path(folder, name).mkdir()
            for number in range(10):
                flower.rotate(number + 10 * (name == "b")).save(Path(folder, name, f"{number}.png"))
        Path(folder, ".road").mkdir()
        shutil.copy(next(gtsdb.glob("00615.*")), Path(folder, ".road"))
        own: dict[str, dict[str, Any]] = {
            "EvaSigns-v0": {"root": gtsdb, "split": "test"},
            "EvaSceneSearch-v0": {"root": f"{folder}/.road", "split": "all"},
            "EvaImageFolder-v0": {"root": folder, "data_dir": f"{folder}/.cache"},
            "EvaImages-v0": {"images": np.stack([small, small]), "labels": np.arange(2)},
        }
        envs = {
            name: gym.make(name, render_mode="rgb_array", **own.get(name, {}))
            for name in VARIANTS
            if name not in LIKE_A_FOLDER
        }
        save("spaces", {"spaces": {name: spaces_of(env) for name, env in envs.items()}})
        searchers: dict[str, Any] = {
            "search": eva_gym.IdealSearcher(),
            "scene-search": eva_agents.load("eva-search"),
        }
        for page, name in PAGES.items():
            glimpses = envs[name].get_wrapper_attr("task").config.glimpses
            path = np.random.default_rng(1).uniform(-0.7, 0.7, (glimpses, 2))
            if page == "signs":
                agent = eva_agents.load("eva-signs")
                path = eva_gym.evaluate(agent, name, root=gtsdb, indices=[1]).fixations[0]
            if page in searchers:
                seen = eva_gym.evaluate(searchers[page], envs[name], indices=[1])
                path = taken(seen.fixations[0])
            frame(envs[name], path).save(PICTURES / f"envs/{page}.jpg", quality=88)


if __name__ == "__main__":
    tyro.cli(main)
