"""eva-photo, part by part, on OSIE's held-out images and on Imagenette."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from measuring import PICTURES, RESULTS, report
from torch import Tensor

import eva_agents
import eva_gym
from eva_agents.core.flops import flop_counter, flops_by_glimpse
from eva_agents.gaze.supervised import split, supervised_scanpaths
from eva_agents.photo.agent import EvaPhoto
from eva_agents.photo.config import PhotoConfig
from eva_agents.runs.environment import environment_of
from eva_gym import gaze
from eva_gym.basics.figures import rendered
from eva_gym.basics.tables import interval_text
from eva_gym.gaze import differences, figures, presentation, saliency

LENGTH, ROLLOUTS = 9, 3  # eva-photo chooses nine fixations, which is also people's median
FOLLOWED = 5  # of the 15 people, for the conditional scores
PHOTO, CIFAR, SPECTRAL = "eva-photo", "eva-cifar10", "spectral residual"
_FIXED_SIGMA = PhotoConfig(variance_control=False, gate=False)
UNTRAINED = {
    "DINOv2's map alone": replace(_FIXED_SIGMA, inhibition=0, nearness=0, centre_bias=0),
    "+ inhibition of return": replace(_FIXED_SIGMA, nearness=0, centre_bias=0),
    "+ short saccades and centre bias": _FIXED_SIGMA,
    "+ variance control and gate": PhotoConfig(),
}
TRAINED = "+ learning from labels"
UNCALIBRATED = "eva-photo, uncalibrated"
AT_ONCE = 16  # pictures


def remembered(network: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """The variants read the same overviews, and the same glimpses while they follow people."""
    known: dict[int, Tensor] = {}

    def recall(batch: Tensor) -> Tensor:
        keys = [hash(pixels.numpy().tobytes()) for pixels in batch]
        if new := {key: x for key, x in zip(keys, batch, strict=True) if key not in known}:
            parts = torch.stack(list(new.values())).split(AT_ONCE)
            known.update(zip(new, torch.cat(list(map(network, parts))), strict=True))
        return torch.stack([known[key] for key in keys])

    return recall


def variant(photo: Any, config: PhotoConfig, trained: bool) -> EvaPhoto:
    agent = EvaPhoto(photo.spec, config)
    agent.backbones = photo.backbones
    if trained:
        agent.load_state_dict(photo.state_dict())
    return agent


def classified(agents: dict[str, Any], imagenette: Path) -> dict[str, np.ndarray]:
    """Whether each test image is named rightly, also with no glimpse and with random ones."""
    photo = agents[TRAINED]
    envs = environment_of(PHOTO, photo, "test", root=imagenette)
    seen = {name: eva_gym.evaluate(agent, envs) for name, agent in agents.items()}
    plan = np.random.default_rng(0).uniform(-0.75, 0.75, seen[TRAINED].fixations.shape)
    seen["eva-photo with random fixations"] = eva_gym.evaluate(photo, envs, fixations=plan)
    right = {name: each.predictions == each.labels for name, each in seen.items()}
    batches = np.resize(
        indices := seen[TRAINED].indices, (-(-len(indices) // envs.num_envs), envs.num_envs)
    )
    overviews = (envs.reset(options={"index": batch})[0]["overview"] for batch in batches)
    maps = torch.cat([photo.backbones.class_maps(torch.tensor(each)) for each in overviews])[
        : len(indices)
    ]
    answers = maps.mean(dim=(1, 2)).argmax(dim=1).numpy()
    return right | {"the ResNet18 on the overview alone": answers == seen[TRAINED].labels}


def keep_parts(photo: Any, gflop: float, people: gaze.Recordings, imagenette: Path) -> None:
    agents = {name: variant(photo, config, trained=False) for name, config in UNTRAINED.items()}
    agents[TRAINED] = variant(photo, PhotoConfig(), trained=True)
    parts = {name: gaze.scanpaths_of(x, people, rollouts=ROLLOUTS) for name, x in agents.items()}
    scores, right = gaze.score(people, parts, LENGTH), classified(agents, imagenette)
    rows = []
    for name, each in right.items():
        cells = {"GCS": (name, "gcs"), "NSS": (name, "nss"), "Saccade": (name, "amplitude")}
        cells["NSS, swapped"] = f"{name}, swapped", "nss"
        rows.append(
            {"Agent": name}
            | {
                k: presentation.cell(scores, *at) if name in parts else None
                for k, at in cells.items()
            }
            | {"Imagenette, %": f"{100 * each.mean():.1f}"}
            | {"GFLOP": _resnet_gflop(photo) if "overview" in name else gflop}
        )
    report("osie/parts", rows)


def keep_calibration(people: gaze.Recordings, models: dict[str, list[gaze.Scanpath]]) -> None:
    scores, rows = gaze.score(people, models, LENGTH), []
    for row, minus in ((UNCALIBRATED, None), (PHOTO, None), (PHOTO, UNCALIBRATED)):
        cells = {"Scanpaths": "their paired difference" if minus else row}
        for name in ("gcs", "nss", "auc", "amplitude", "collapse"):
            title, places = presentation.HEADINGS[name]
            cells[title] = interval_text(scores.interval(row, name, minus), places) or ""
        rows.append(cells)
    report("osie/calibration", rows)


def main(osie: Path, imagenette: Path | None = None) -> None:
    """Keep the tables and the figures of docs/human-likeness.md.

    Args:
        osie: OSIE's folder.
        imagenette: Imagenette's folder. Without it, the table of the parts is left as it is.
    """
    photo: Any = eva_agents.load(PHOTO)
    gflop, backbones = flops_by_glimpse(photo)[-1] / 1e9, photo.backbones
    backbones.attention, backbones.class_maps, backbones.logits = map(
        remembered, (backbones.attention, backbones.class_maps, backbones.logits)
    )
    training, people = split(gaze.read_osie(osie))
    if imagenette:
        keep_parts(photo, gflop, people, imagenette)
    others = {PHOTO: photo, UNCALIBRATED: variant(photo, PhotoConfig(), trained=True)}
    both = {name: gaze.scanpaths_of(x, people, rollouts=ROLLOUTS) for name, x in others.items()}
    keep_calibration(people, both)

    others[CIFAR] = eva_agents.load(CIFAR)
    models = supervised_scanpaths(training, people, LENGTH, ROLLOUTS, 0, torch.device("cpu"))
    models |= {PHOTO: both[PHOTO], CIFAR: gaze.scanpaths_of(others[CIFAR], people)}
    maps = {SPECTRAL: saliency.spectral_residuals(people)}
    models[SPECTRAL] = gaze.winner_take_all(maps[SPECTRAL], people, LENGTH)
    scores = gaze.score(people, models, LENGTH, maps=maps)
    few = [path for path in people.scanpaths if int(path.subject) <= FOLLOWED]
    texts = {
        "table.md": presentation.to_markdown(scores),
        "table.csv": presentation.to_csv(scores),
        "differences.md": differences.to_markdown(differences.from_controls(scores)),
        "conditional.md": gaze.score_conditional(
            replace(people, scanpaths=few), others, LENGTH
        ).to_markdown(),
    }
    for name, text in texts.items():
        (RESULTS / "osie" / name).write_text(f"{text.strip()}\n", "utf-8")
    shown = {name: models[name] for name in (PHOTO, CIFAR, "transformer (gaze-supervised)")}
    sheets = {
        "saccades": figures.saccades_figure(people, shown, LENGTH),
        "overlays": figures.overlays(people, shown, (), LENGTH, photographs=False),
    }
    for name, sheet in sheets.items():
        (PICTURES / f"osie-{name}.png").write_bytes(rendered(sheet))


def _resnet_gflop(photo: Any) -> float:
    with flop_counter() as counter:
        photo.backbones.resnet(photo.blank_observation(1)["overview"])
    return counter.total / 1e9


if __name__ == "__main__":
    tyro.cli(main)
