"""A record: all that a comparison needs of a finished run, small enough to keep without it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from eva_agents.comparison.paths import name_without_paths, without_paths
from eva_agents.core.agent import Agent
from eva_agents.core.fingerprint import code_fingerprint
from eva_agents.runs import configs, storage
from eva_agents.runs.data import data_changes
from eva_agents.runs.loading import read_config, read_curves, read_result

# Settings that say where and how a run was made, and not what it is.
INCIDENTAL = ("seed", "precision", "agent.classifier", "recipe.validate_every", "recipe.val_images")
MOST_CHANGES = 3  # that are named


@dataclass(frozen=True)
class Record:
    name: str  # as the table shows it
    config: dict[str, Any]  # the run's config.json
    result: dict[str, Any]  # its result.json
    curve: list[list[float]]  # episodes, and the validation accuracy after them
    outdated: str = ""  # why the same command might now give another result; never stored

    @classmethod
    def of_run(cls, run: Path, name: str | None = None) -> "Record":
        config, result = read_config(run), read_result(run)
        if result["test_accuracy"] is None and result["val_accuracy"] is None:
            raise ValueError(f"{run} was never measured on held-out images. Leave it out.")
        if name is None:
            control = config["recipe"].get("fixations", "learned")
            name = config["kind"] + ("" if control == "learned" else f" --fixations {control}")
        config["data_dir"] = config["places"] = None
        if config["agent"] and config["agent"].get("classifier"):
            config["agent"]["classifier"] = Path(config["agent"]["classifier"]).name
        points = (point for point in read_curves(run) if "accuracy/val" in point)
        curve = [[point["episodes"], point["accuracy/val"]] for point in points]
        return cls(name_without_paths(name), without_paths(config), result, curve)

    @classmethod
    def read(cls, path: Path, agent: type[Agent] | None = None) -> "Record":
        try:
            record = cls(**storage.read_json(path))
        except TypeError as error:
            raise ValueError(
                f"{path} is not a comparison's record. Give a run folder, or a file from the "
                "records folder of an earlier comparison."
            ) from error
        config = without_paths(configs.upgraded(record.config, path, agent))
        return replace(record, name=name_without_paths(record.name), config=config)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.write_json(path, {k: v for k, v in asdict(self).items() if k != "outdated"})

    @property
    def settings(self) -> dict[str, Any]:
        """Equal for runs that differ only in their seed, whichever release made them."""
        every = configs.settings(self.config)
        if "stopped_after" in self.result:
            every["stopped_after"] = self.result["stopped_after"]
        return {key: value for key, value in every.items() if key not in INCIDENTAL}

    def checked_against(self, agent: type[Agent], config: Any, recipe: Any) -> "Record":
        """Marked as outdated if its job would now be trained by other code, or other settings."""
        options = {"agent": config and asdict(config), "recipe": asdict(recipe)}
        now = replace(self, config=self.config | without_paths(options)).settings
        # An agent fills in its classifier's record as it is built.
        now = {key: value for key, value in now.items() if key != "agent.classifier_record"}
        changes = configs.differences({key: self.settings.get(key) for key in now}, now)
        if "code" not in self.config:
            changes.insert(0, "an earlier release made it, and its code may have changed since")
        elif self.config["code"] != code_fingerprint(agent):
            changes.insert(0, "the agent's code has changed since")
        return replace(self, outdated="; ".join(changes[:MOST_CHANGES]))

    def checked_for_data(self, now: dict[str, Any] | None) -> "Record":
        """Marked as outdated if its job would now meet other images."""
        if not (changes := now and data_changes(self.config, now)):
            return self
        reasons = [f"the data has changed since ({changes[0]})", self.outdated]
        return replace(self, outdated="; ".join(filter(None, reasons)))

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
        signal = self.config["recipe"].get("signal")  # which Stable-Baselines3's recipes lack
        if self.classifier and signal != "gain":
            return "its classifier was"
        return "yes" if signal else "no"
