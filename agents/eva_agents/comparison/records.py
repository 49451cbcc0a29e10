"""The record of a finished run: all that a comparison needs, in one small file."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eva_agents.comparison.paths import name_without_paths, without_paths
from eva_agents.core.agent import Agent
from eva_agents.core.registry import BUILT_IN, class_of
from eva_agents.runs import configs, storage
from eva_agents.runs.data import provenance_of
from eva_agents.runs.loading import read_config, read_curves, read_result
from eva_agents.runs.upgrades import upgraded
from eva_agents.sb3.configs import ALGORITHMS
from eva_gym.sources.trained_on import PARTS

# Settings that describe where and how a run was made, and that do not define it.
INCIDENTAL = ("seed", "precision", "agent.classifier", "recipe.validate_every", "recipe.val_images")
UNSTORED = ("outdated", "origin")


@dataclass(frozen=True)
class Record:
    name: str  # as the table shows it
    config: dict[str, Any]  # the run's config.json
    result: dict[str, Any]  # its result.json
    curve: list[list[float]]  # episodes, and the validation accuracy after them
    folder: str = ""  # the name of its folder of pictures, if it had one
    files: str = ""  # a digest of the files in that folder on which it was scored
    outdated: str = ""  # why the same command might now give another result
    origin: str = ""  # the name of the run folder or file, if the user gave one

    @classmethod
    def of_run(cls, run: Path, name: str | None = None) -> "Record":
        config, result = read_config(run), read_result(run)
        if result["test_accuracy"] is None and result["val_accuracy"] is None:
            raise ValueError(f"{run} was never measured on held-out images. Leave it out.")
        config["spec"] |= result.get("sensing", {})
        if name is None:
            control = config["recipe"].get("fixations", "learned")
            name = config["kind"] + ("" if control == "learned" else f" --fixations {control}")
        trained_on = provenance_of(run.expanduser(), config).folder
        config["data_dir"] = config["places"] = None
        if config["agent"] and config["agent"].get("classifier"):
            config["agent"]["classifier"] = Path(config["agent"]["classifier"]).name
        points = (point for point in read_curves(run) if "accuracy/val" in point)
        curve = [[point["episodes"], point["accuracy/val"]] for point in points]
        record = cls(name_without_paths(name), without_paths(config), result, curve)
        if trained_on and trained_on.root:
            record = replace(record, folder=trained_on.root.name)
        if trained_on and (manifest := trained_on.manifest) and config["data"].get(record.split):
            scored = np.sort(manifest.files[manifest.parts == PARTS.index(record.split)])
            if f"{len(scored):,}" == record.count(record.split):  # and not a user's own split
                digest = hashlib.sha256(scored.astype("<i8").tobytes())
                record = replace(record, files=digest.hexdigest()[:12])
        return record

    @classmethod
    def read(cls, path: Path, agent: type[Agent] | None = None) -> "Record":
        try:
            record = cls(**storage.read_json(path))
        except TypeError as error:
            raise ValueError(
                f"{path} is not a comparison's record. Give a run folder, or a file from the "
                "records folder of an earlier comparison."
            ) from error
        config = without_paths(upgraded(record.config, path, agent))
        return replace(record, name=name_without_paths(record.name), config=config)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.write_json(path, {k: v for k, v in asdict(self).items() if k not in UNSTORED})

    @property
    def settings(self) -> dict[str, Any]:
        """The settings, which are equal for runs that differ only in their seed or release."""
        every = configs.settings(self.config)
        if "stopped_after" in self.result:
            every["stopped_after"] = self.result["stopped_after"]
        return {key: value for key, value in every.items() if key not in INCIDENTAL}

    @property
    def is_fully_recorded(self) -> bool:
        """Whether a change to its code would be noticed. Wrappers are recorded only by name."""
        return bool(self.config.get("code")) and not self.config["env"].get("wrappers")

    @property
    def fingerprints(self) -> tuple[str | None, str | None]:
        """The fingerprints of its training data and of the data that it was scored on."""
        data = self.config.get("data", {})
        return data.get("train"), data.get(self.split)

    def count(self, split: str) -> str | None:
        """Return the number of images in a split as text, if it was recorded."""
        found = re.match(r"(\d+) images", self.config.get("data", {}).get(split, ""))
        return f"{int(found[1]):,}" if found else None

    @property
    def view(self) -> str:
        """The size at which the agent saw the images, and how they were fitted to it."""
        size, fit = self.config["spec"]["image_size"], self.settings.get("pictures.fit")
        return ("×".join(map(str, size)) if size else "own size") + (f" ({fit})" if fit else "")

    @property
    def overview(self) -> tuple[int, ...] | None:
        """The height and width of its view of the whole image."""
        side = self.config["spec"]["overview"]
        return tuple(np.broadcast_to(side, 2).tolist()) if side else None

    @property
    def takes_one_look(self) -> bool:
        """Whether it had only an overview: its one glimpse is not read, or adds no detail."""
        spec, kind = self.config["spec"], self.config["kind"]
        if not self.overview or spec["glimpses"] > 1:
            return False
        if kind in BUILT_IN and class_of(kind).default_sensing.get("glimpses") == 1:
            return True
        return bool(
            spec["image_size"] and np.greater_equal(self.overview, spec["image_size"]).all()
        )

    @property
    def had_boxes(self) -> bool:
        """Whether its images had boxes. Only then are the images with an object scored apart."""
        return "with_object" in self.result

    @property
    def uses_boxes(self) -> str:
        """Whether it trained on boxes: yes, no, or perhaps for a user's own class."""
        options, kind = self.config["agent"] or {}, self.config["kind"]
        if classifier := options.get("classifier_record"):
            options = json.loads(classifier)["agent"] or {}
        fixations = [stage["fixations"] for stage in self.config["recipe"].get("stages", ())]
        if options.get("score_map") == "boxes" or "guided" in fixations:
            return "yes"
        if self.had_boxes and kind in ("detector", "eva-glance"):
            return "yes"
        return "perhaps" if self.had_boxes and kind not in BUILT_IN else "no"

    @property
    def split(self) -> str:
        return "val" if self.result["test_accuracy"] is None else "test"

    @property
    def accuracy(self) -> float:
        return self.result[f"{self.split}_accuracy"]

    @property
    def classifier(self) -> str | None:
        """The checksum of the frozen classifier that answered for this run, if one did."""
        record = (self.config["agent"] or {}).get("classifier_record")
        return json.loads(record)["checksum"] if record else None

    @property
    def given_labels(self) -> str:
        signal = self.config["recipe"].get("signal")
        if self.classifier and signal != "gain":
            return "its classifier was"
        return "no" if self.config["kind"] in ALGORITHMS else "yes"
