"""Pool runs that differ only in their seed into rows, and name each row."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eva_agents.comparison.records import Record


@dataclass(frozen=True)
class Row:
    name: str
    records: list[Record]  # one for each seed

    @property
    def accuracies(self) -> np.ndarray:
        return np.array(list(self.by_seed.values()))

    @property
    def by_seed(self) -> dict[int, float]:
        """The accuracy for each seed, in per cent."""
        return {record.config["seed"]: 100 * record.accuracy for record in self.records}

    @property
    def overview(self) -> int:
        """The number of pixels in its overview, or 0 if it has none."""
        return int(np.prod(self.records[0].overview or 0))

    @property
    def outdated(self) -> str:
        return next((record.outdated for record in self.records if record.outdated), "")

    @property
    def label(self) -> str:
        """The name as every table and plot shows it."""
        return f"{self.name} (outdated)" if self.outdated else self.name

    def mean(self, key: str) -> Any:
        """Return the mean of a result's entry over seeds, or None if a run did not record it."""
        values = [record.result.get(key) for record in self.records]
        return None if None in values else np.mean(np.array(values), axis=0)


def pooled(records: Iterable[Record]) -> list[Row]:
    """Pool the runs that differ only in their seed. Only a copy of another run is left out."""
    alike: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        traits = [record.settings, record.split, record.fingerprints, record.result["parameters"]]
        alike[json.dumps(traits, sort_keys=True)].append(record)
    agents = [runs for each in alike.values() for runs in _by_code(each)]
    return [
        Row(runs[0].name, sorted(runs, key=lambda run: run.config["seed"]))
        for agent in agents
        for runs in _one_for_each_seed(agent)
    ]


def _by_code(records: list[Record]) -> list[list[Record]]:
    """Split records by their code. Those without one join the rest if these all share one."""
    known = {record.config["code"] for record in records if "code" in record.config}
    assumed = known.pop() if len(known) == 1 else "unrecorded"
    parts = defaultdict(list)
    for record in records:
        parts[record.config.get("code", assumed)].append(record)
    return list(parts.values())


def _one_for_each_seed(records: list[Record]) -> list[list[Record]]:
    """Split records into rows, so that different runs with the same seed get different rows."""
    by_seed: dict[int, dict[Any, Record]] = defaultdict(dict)
    for record in records:
        outcome = record.result.get("checksum"), record.accuracy
        by_seed[record.config["seed"]].setdefault(outcome, record)
    repeats = [list(outcomes.values()) for outcomes in by_seed.values()]
    most = max(map(len, repeats))
    if most > 1 and not all(record.is_fully_recorded for record in records):
        # These are probably several agents, and nothing says which seeds belong together.
        return [[run] for runs in repeats for run in runs]
    return [[runs[n] for runs in repeats if n < len(runs)] for n in range(most)]


def told_apart(rows: list[Row]) -> list[Row]:
    """Tell rows of the same name apart, by adding the settings or the code that differ."""
    named = []
    for name in dict.fromkeys(row.name for row in rows):
        namesakes = [row for row in rows if row.name == name]
        settings = [row.records[0].settings for row in namesakes]
        for row, details in zip(namesakes, _differing(settings), strict=True):
            twins = [x for x in namesakes if x.records[0].settings == row.records[0].settings]
            details += _beyond_settings(row, twins) if len(twins) > 1 else []
            named.append(replace(row, name=f"{name} ({', '.join(details)})" if details else name))
    return named


def _differing(settings: list[dict[str, Any]]) -> list[list[str]]:
    keys, shown = list({key: None for each in settings for key in each}), list[str]()
    keys.sort(key=lambda key: sum(len(str(each.get(key))) for each in settings))
    while len(_variants(settings, shown)) < len(_variants(settings, keys)):
        shown.append(max(keys, key=lambda key: len(_variants(settings, [*shown, key]))))
    every = []
    for own in settings:
        details = [f"{key.rpartition('.')[2]}={own.get(key, 'default')}" for key in shown]
        if unshown := sum(_is_unusual(own, settings, key) for key in {*keys} - {*shown}):
            details.append(f"and {unshown} more")
        every.append(details)
    return every


def _beyond_settings(row: Row, twins: list[Row]) -> list[str]:
    """Return the details that tell a row from its twins, which share its name and settings."""

    def code(row: Row) -> str:
        return (row.records[0].config.get("code") or "unknown")[:8]

    same_code = [twin for twin in twins if code(twin) == code(row)]
    details = [f"code {code(row)}"] if len(same_code) < len(twins) else []
    if len(same_code) > 1:
        details.append(f"run {[twin is row for twin in same_code].index(True) + 1}")
    origin = row.records[0].origin
    return [*details, f"from {origin}"] if origin else details


def _variants(settings: list[dict[str, Any]], keys: list[str]) -> set[str]:
    return {repr([each.get(key, ...) for key in keys]) for each in settings}


def _is_unusual(own: dict[str, Any], settings: list[dict[str, Any]], key: str) -> bool:
    return 2 * [each.get(key) for each in settings].count(own.get(key)) <= len(settings)
