"""The stages in which eva-glance and its rival are trained, with a checkpoint after each."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.core.episodes import Tensors
from eva_agents.core.seeding import seeded
from eva_agents.glance.calibration import Calibration, calibrate
from eva_agents.glance.linear import LinearFit, balancing
from eva_agents.glance.pictures import Pictures
from eva_agents.glance.sizes import STRIDE, shrunk_to
from eva_agents.glance.stages import StagedTrainer
from eva_agents.glance.teacher import Candidates, find_candidates
from eva_agents.glance.tuning import Tuning
from eva_gym.envs.classification import Classification
from eva_gym.envs.config import EnvConfig
from eva_gym.envs.core import core_of

PLACES = LinearFit("first answer", ridge=0.01, floor=0.3)
GIST = LinearFit("gist", ridge=0.03, floor=1.0, rate=0.005)
FEW_PICTURES = 2000  # With fewer, the first answer also learns from shifted overviews.
RIVAL_PIXELS = (32_768, 65_536)  # the overviews that the rival tries, beside the agent's own
TAUGHT_PIXELS = 1.2e9  # in the pictures that teach where to look. Their features take 0.9 GB.
SCOUTED = 18  # the scout's places in each picture, which give the reader hard negatives
# These are shares of the fovea that training starts from.
FOVEA_SHARES, CROP_SHARE = (0.75, 0.875, 1, 1.25), 0.5625
LARGEST_FOVEA = 128  # that boxes may ask for
GLIMPSES = (2, 3, 5, 7)  # with the first, at the centre
AT_ONCE = 4  # pictures
Change = Callable[[Tensor], Tensor]
FREE_OPTIONS = ("glimpses", "fovea", "overview", "start", "flip")


class DownscaledTrainer(StagedTrainer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        reporter, device = self.meter.reporter, self.agent.device
        self.train = Pictures.of(self.envs, device)
        self.validation = Pictures.of(reporter.validation_envs, device, reporter.validation_indices)
        self.flip = bool(core_of(self.envs).config.flip)

    @staticmethod
    def check(envs: Any, validation_envs: Any) -> None:
        """Refuse what this training would ignore. It reads the pictures, and plays no episode."""
        core, usual = core_of(envs), EnvConfig(scales=1)
        changed = [
            f"--{name.replace('_', '-')}"
            for name, value in vars(core.config).items()
            if name not in FREE_OPTIONS and value != getattr(usual, name)
        ]
        if envs is not envs.unwrapped or type(core.task) is not Classification:
            changed.append("a wrapper or a task")
        if changed:
            raise ValueError(
                f"This agent learns from labels and not from episodes, so it would ignore "
                f"{' and '.join(changed)}. Leave that out, or train eva with --preset compact."
            )
        if validation_envs is None:
            raise ValueError("This agent sets its threshold on a validation split. Give it one.")

    def stages(self) -> list[Callable[[], None]]:
        return [self.fit_first_answer]

    def fit_first_answer(self) -> None:
        """Fit the first answer at several sizes of overview, and keep the best."""
        spec = self.agent.spec
        sizes = [shrunk_to(spec.overview_shape, pixels) for pixels in RIVAL_PIXELS]
        sizes = [*sizes * ("overview" in self.recipe.choose), spec.overview]
        tries = [(*self._first_answer_at(size), size) for size in dict.fromkeys(sizes)]
        calibration, weights, size = min(tries, key=lambda each: each[0].loss)
        self.agent.first_answer.load_state_dict(weights, strict=False)
        self.agent.spec = replace(spec, overview=size)
        self._settle(calibration, self.agent.glance)
        if len(tries) > 1:
            self._say(f"Validation chose an overview of {size[1]}×{size[0]} pixels.")

    def _first_answer_at(self, overview: Any) -> tuple[Calibration, Tensors]:
        changes: list[Change] = [
            _unchanged,
            *[_shifted] * (len(self.train) < FEW_PICTURES),
            *[_mirrored] * self.flip,
        ]
        features = self._small_features(self.train, overview, changes)
        answer, labels = self.agent.first_answer, self.train.labels.repeat_interleave(len(changes))
        weights = {}
        for name, fit, own in zip(("places", "gist"), (PLACES, GIST), features, strict=True):
            how = answer.places.out_features, functional.cross_entropy, self.recipe, self.meter
            weights[f"{name}.weight"], weights[f"{name}.bias"] = fit(own, labels, *how)
        answer.load_state_dict(weights, strict=False)
        held_out = self._small_features(self.validation, overview, [_unchanged])
        terms = answer.classify(*(each.float() for each in held_out))
        return calibrate(terms, self.validation.labels, self.train.labels), weights

    def _small_features(
        self, pictures: Pictures, overview: Any, changes: list[Change]
    ) -> list[Tensor]:
        """Return the local and global features, with a row for each picture and augmentation."""

        def read(rows: Tensor) -> list[Tensor]:
            pixels = self.agent.small(pictures.overviews(rows, overview))
            changed = torch.stack([change(pixels) for change in changes], dim=1).flatten(0, 1)
            with self.meter.autocast():
                found = self.agent.first_answer.features(changed)
            return [each.half() for each in found]

        return self._for_each("Reading overviews", pictures, read)

    def _for_each(
        self, title: str, pictures: Pictures, read: Callable[[Tensor], list[Tensor]]
    ) -> list[Tensor]:
        """Return the tensors that `read` gives for a few rows at a time, for all the pictures."""
        parts = torch.arange(len(pictures)).split(AT_ONCE)
        with torch.no_grad():
            found = self.meter.repeat(title, len(parts), lambda number: read(parts[number]))
        return [torch.cat(each) for each in zip(*found, strict=True)]

    def _settle(self, calibration: Calibration, mix: Any) -> None:
        calibration.set(mix)
        self.meter.progress.val_accuracy = accuracy = calibration.right.double().mean().item()
        self.meter.log({"accuracy/val": accuracy})

    def _say(self, news: str) -> None:
        if self.meter.reporter.show:
            print(news, file=sys.stderr)


class GlanceTrainer(DownscaledTrainer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        most = max(1, int(TAUGHT_PIXELS / np.prod(self.train.size)))
        with seeded(torch.device("cpu"), self.seed):
            self.taught, self.judged = (
                _at_most(self.train, most),
                _at_most(self.validation, most // 4 + 1),
            )
        self.fovea = self._usual_fovea()

    @staticmethod
    def check(envs: Any, validation_envs: Any) -> None:
        DownscaledTrainer.check(envs, validation_envs)
        if core_of(envs).config.glimpses < 2:
            raise ValueError(
                "The first glimpse is at the centre, so this agent needs --glimpses 2 or more. "
                "To answer from the overview alone, train the agent downscaled."
            )

    def stages(self) -> list[Callable[[], None]]:
        return [
            self.fit_first_answer,
            self.teach,
            self.fit_scout,
            self.fit_reader,
            self.choose_sensing,
        ]

    def fit_first_answer(self) -> None:
        calibration, _ = self._first_answer_at(self.agent.spec.overview)
        self._settle(calibration, self.agent.glance)
        calibration._replace(weights=functional.pad(calibration.weights, (0, 1))).set(
            self.agent.mix
        )
        alone = calibration.balanced_accuracy(self.validation.labels)
        self.found["overview_alone"] = torch.tensor([alone])
        self._say(f"The overview alone has a balanced accuracy of {alone:.1%} on validation.")

    def teach(self) -> None:
        backbone, classes = self.agent.first_answer, self.agent.spec.classes
        candidates = find_candidates(backbone, self.taught, self.judged, self.recipe, self.meter)
        self.found |= candidates._asdict()
        self.agent.nothing.copy_(candidates.nothing)
        teacher = "boxes" if candidates.boxed.any() else "labels"
        is_class = candidates.nothing < len(classes)
        wanted = (
            f"what sets a picture apart from {classes[candidates.nothing]!r}"
            if is_class
            else "each class"
        )
        self._say(
            f"It learns from the {teacher} to look for {wanted}. The reward teaches it nothing."
        )

    def fit_scout(self) -> None:
        self._tuning().fit_scout(self._updates()[0])

    def fit_reader(self) -> None:
        scouted = self._scanpaths(self.taught, 1 + SCOUTED)[:, 1:]
        side = 2 * round(CROP_SHARE * self.fovea / 2)
        self._tuning().fit_reader(self._updates()[1], side, scouted)

    def choose_sensing(self) -> None:
        """Try each fovea and each number of glimpses that the user has left open."""
        agent, pictures, spec = self.agent, self.validation, self.agent.spec
        shares = FOVEA_SHARES if "fovea" in self.recipe.choose else (1,)
        counts = GLIMPSES if "glimpses" in self.recipe.choose else (spec.glimpses,)
        paths, tries = self._scanpaths(pictures, max(counts)), []
        (answers,) = self._for_each(
            "Reading overviews",
            pictures,
            lambda rows: [agent.first_answer(agent.small(pictures.overviews(rows, spec.overview)))],
        )
        for fovea in {min(round(share * self.fovea), *pictures.size) for share in shares}:
            evidence = self._evidence(pictures, paths, fovea)
            for count in counts:
                terms = torch.cat([answers, evidence[:, :count].amax(dim=1, keepdim=True)], dim=1)
                calibration = calibrate(terms, pictures.labels, self.train.labels)
                tries.append(((round(calibration.loss, 3), count, fovea), calibration))
        (_, glimpses, fovea), calibration = min(tries, key=lambda each: each[0])
        agent.spec = replace(spec, glimpses=glimpses, fovea=fovea)
        self._settle(calibration, agent.mix)
        self._say(
            f"It takes {glimpses} glimpses of {fovea}×{fovea} pixels, the first at the centre."
        )

    def _evidence(self, pictures: Pictures, paths: Tensor, fovea: int) -> Tensor:
        """Return the evidence (N, T, classes) of the glimpses at `paths` (N, T, 2)."""

        def read(rows: Tensor) -> list[Tensor]:
            glimpses = pictures.crops(
                rows.repeat_interleave(paths.shape[1]), paths[rows].flatten(0, 1), fovea
            )
            return [self.agent.read(glimpses)[0].unflatten(0, (len(rows), -1))]

        return self._for_each("Reading glimpses", pictures, read)[0]

    def _scanpaths(self, pictures: Pictures, glimpses: int) -> Tensor:
        """Return the agent's fixations (N, glimpses, 2) in pixels, starting at the centre."""
        locator = self.agent.locator

        def look(rows: Tensor) -> list[Tensor]:
            overviews = pictures.overviews(rows, self.agent.spec.overview)
            state, path = (
                locator.initial_state({"overview": overviews}),
                [overviews.new_zeros(len(rows), 2)],
            )
            for _ in range(glimpses - 1):
                fixation, new = locator(None, path[-1][:, 0], path[-1], state)
                state |= new
                path.append(fixation.mode.clamp(-1, 1))
            return [torch.stack(path, dim=1).cpu()]

        return (self._for_each("Scouting", pictures, look)[0] + 1) / 2 * pictures.extent

    def _usual_fovea(self) -> int:
        """Return the user's fovea, or one that holds most of a usual box."""
        boxes = torch.cat([self.taught.boxes(row) for row in range(len(self.taught))])
        boxes, fovea = boxes[boxes[:, 4] >= 0], self.agent.spec.fovea
        if not len(boxes) or "fovea" not in self.recipe.choose:
            return fovea
        side = (boxes[:, 2:4] - boxes[:, :2]).prod(dim=1).sqrt().median().item()
        return max(fovea, min(16 * round(1.6 * side / 16), LARGEST_FOVEA))

    def _updates(self) -> tuple[int, int]:
        return self.recipe.updates(self.found["overview_alone"].item())

    def _tuning(self) -> Tuning:
        candidates = Candidates(*(self.found[name] for name in Candidates._fields))
        return Tuning(self.agent, self.taught, candidates, self.recipe, self.meter, self.flip)


def _unchanged(pixels: Tensor) -> Tensor:
    return pixels


def _shifted(pixels: Tensor) -> Tensor:
    """Shift by half a cell, which gives the backbone new features of the same objects."""
    half = STRIDE // 2
    return functional.pad(pixels, (half, 0, half, 0), mode="replicate")[..., :-half, :-half]


def _mirrored(pixels: Tensor) -> Tensor:
    return pixels.flip(3)


def _at_most(pictures: Pictures, count: int) -> Pictures:
    """Return a random part of the pictures that favours the rare classes."""
    if len(pictures) <= count:
        return pictures
    return pictures.only(torch.multinomial(balancing(pictures.labels), count).sort().values)
