"""A record: all that a comparison needs of a finished run, small enough to keep without it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from eva_agents.registry import preset
from eva_agents.runs import storage
from eva_agents.runs.folder import flattened, option_defaults
from eva_agents.runs.loading import read_config, read_curves, read_result

# Settings that say where and how a run was made, and not what it is.
INCIDENTAL = ("seed", "precision", "processes", "agent.classifier", "recipe.validate_every")


@dataclass(frozen=True)
class Record:
    name: str  # as the table shows it
    config: dict[str, Any]  # the run's config.json
    result: dict[str, Any]  # its result.json
    curve: list[list[float]]  # episodes, and the validation accuracy after them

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
        return cls(name, config, result, [[p["episodes"], p["accuracy/val"]] for p in points])

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            return cls(**storage.read_json(path))
        except TypeError as error:
            raise ValueError(
                f"{path} is not a comparison's record. Give a run folder, or a file from the "
                "records folder of an earlier comparison."
            ) from error

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.write_json(path, asdict(self))

    @property
    def settings(self) -> dict[str, Any]:
        """Equal for runs that differ only in their seed, whichever release made them."""
        every = flattened(option_defaults(*preset(self.config["kind"]))) | flattened(self.config)
        return {key: value for key, value in every.items() if key not in INCIDENTAL}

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
