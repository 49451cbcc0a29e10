"""Which runs are seeds of one agent, and which agents may be ranked against each other."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from eva_agents.comparison.records import Record
from eva_gym import Retina
from eva_gym.envs.config import SENSING, Sensing


@dataclass(frozen=True)
class Row:
    name: str
    records: list[Record]  # one for each seed

    @property
    def accuracies(self) -> np.ndarray:
        return np.array(list(self.by_seed.values()))

    @property
    def by_seed(self) -> dict[int, float]:
        """Accuracy in %."""
        return {record.config["seed"]: 100 * record.accuracy for record in self.records}

    @property
    def overview(self) -> int:
        """The pixels in its view of the whole image, or 0."""
        return int(np.prod(np.broadcast_to(self.records[0].config["spec"]["overview"] or 0, 2)))

    def mean(self, key: str) -> Any:
        """Of an entry of the results; None if the runs did not record it."""
        values = [record.result.get(key) for record in self.records]
        return None if None in values else np.mean(np.array(values), axis=0)


@dataclass(frozen=True)
class Group:
    """Agents that met the same images through the same glimpses. The best comes first."""

    task: str
    sensing: str
    rows: list[Row]

    def rank(self, row: Row) -> int | None:
        """None for an agent that saw more of the whole image than the others."""
        if row.overview != self.rows[0].overview:
            return None
        alike = (other for other in self.rows if other.overview == row.overview)
        return 1 + sum(int(other.accuracies.mean() > row.accuracies.mean()) for other in alike)


def grouped(records: Iterable[Record]) -> list[Group]:
    records = _with_data(list(records))
    seeds: dict[str, dict[int, Record]] = defaultdict(dict)
    for record in records:
        key = json.dumps([record.settings, record.split, _images(record)], sort_keys=True)
        seeds[key].setdefault(record.config["seed"], record)  # one run given twice counts once
    rows = [[each[seed] for seed in sorted(each)] for each in seeds.values()]

    def task(record: Record) -> str:
        """With the images' fingerprints, if the same words fit other images too."""
        alike = {_images(row[0]) for row in rows if _task(row[0]) == _task(record)}
        trained, measured = _images(record)
        details = f" of {measured}" if len({each[1] for each in alike}) > 1 else ""
        details += f", trained on {trained}" if len({each[0] for each in alike}) > 1 else ""
        return _task(record) + details

    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[task(row[0]), _sensing(row[0], row[0].classifier)].append(Row(row[0].name, row))
    classifiers = {row[0].classifier for row in rows} - {None}
    for record in (record for row in rows for record in row):
        if (checksum := record.result.get("checksum")) in classifiers:
            alone = Row(f"the classifier ({record.name})", [record])
            groups[task(record), _sensing(record, checksum)].append(alone)

    def best_first(row: Row) -> tuple[int, float]:
        return row.overview, -row.accuracies.mean()

    return [Group(*key, sorted(_told_apart(each), key=best_first)) for key, each in groups.items()]


def _with_data(records: list[Record]) -> list[Record]:
    """A record from before there were fingerprints is taken to have met the usual images."""
    usual = {_task(each): each.config["data"] for each in records[::-1] if "data" in each.config}
    return [replace(r, config={"data": usual.get(_task(r), {})} | r.config) for r in records]


def _images(record: Record) -> tuple[str | None, str | None]:
    return record.config["data"].get("train"), record.config["data"].get(record.split)


def _task(record: Record) -> str:
    """The images on which the accuracy was measured."""
    env = {key: value for key, value in record.config["env"].items() if key not in SENSING}
    name = env.pop("id").rpartition(":")[2]
    details = [f"{key}={value}" for key, value in env.items() if key != "split"]
    return ", ".join([name, *details, f"{record.split} split"])


def _sensing(record: Record, classifier: str | None) -> str:
    spec = record.config["spec"]
    if spec["overview"] and spec["glimpses"] == 1:
        return "The whole image at once"
    start = "center" if record.config["pictures"]["starts_at_center"] else spec["start"]
    windows = Retina(spec["fovea"], spec["scales"])
    text = f"{spec['glimpses']} glimpses of {windows}, from a {start} start"
    unusual = [
        each.name for each in fields(Sensing) if each.kw_only and spec[each.name] != each.default
    ]
    text += "".join(f", {name}={spec[name]}" for name in unusual)
    return f"{text}; fixations only, for classifier {classifier[:8]}" if classifier else text


def _told_apart(rows: list[Row]) -> list[Row]:
    """Rows of one name also show a few settings, enough to tell them apart."""
    named = []
    for name in dict.fromkeys(row.name for row in rows):
        namesakes = [row for row in rows if row.name == name]
        settings = [row.records[0].settings for row in namesakes]
        keys, shown = list({key: None for each in settings for key in each}), list[str]()
        keys.sort(key=lambda key: sum(len(str(each.get(key))) for each in settings))
        while len(_variants(settings, shown)) < len(_variants(settings, keys)):
            shown.append(max(keys, key=lambda key: len(_variants(settings, [*shown, key]))))
        for row, own in zip(namesakes, settings, strict=True):
            details = [f"{key.rpartition('.')[2]}={own.get(key)}" for key in shown]
            if unshown := sum(_is_unusual(own, settings, key) for key in {*keys} - {*shown}):
                details.append(f"and {unshown} more")
            named.append(replace(row, name=f"{name} ({', '.join(details)})" if details else name))
    return named


def _variants(settings: list[dict[str, Any]], keys: list[str]) -> set[str]:
    return {repr([each.get(key, ...) for key in keys]) for each in settings}


def _is_unusual(own: dict[str, Any], settings: list[dict[str, Any]], key: str) -> bool:
    return 2 * [each.get(key) for each in settings].count(own.get(key)) <= len(settings)
