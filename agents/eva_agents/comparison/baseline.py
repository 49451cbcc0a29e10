"""Each agent's accuracy minus a chosen baseline's on the same task, seed by seed."""

from collections.abc import Iterable
from dataclasses import replace

from eva_agents.comparison.groups import Group
from eva_agents.comparison.rows import Row
from eva_agents.comparison.statistics import Difference, clipped, differences, paired

Differences = dict[tuple[str, str, str], Difference]  # by table, group and agent


def check_baseline(name: str, names: Iterable[str]) -> None:
    if name not in (names := list(dict.fromkeys(names))):
        raise ValueError(
            f"No agent is called {name!r}. Give --baseline one of: {', '.join(map(repr, names))}."
        )


def from_baseline(groups: list[Group], name: str) -> Differences:
    """Return the differences in percentage points, corrected as one family of tests."""
    check_baseline(name, (row.name for group in groups for row in group.rows))
    samples = {}
    for group in groups:
        if (baseline := _baseline_of(group, groups, name)) is None:
            continue
        for row in group.rows:
            if row is not baseline and len(sample := paired(row.by_seed, baseline.by_seed)):
                samples[group.task, group.letter, row.name] = sample
    found = zip(samples, differences(list(samples.values())), strict=True)
    return {key: replace(each, estimate=clipped(each.estimate, -100, 100)) for key, each in found}


def _baseline_of(group: Group, groups: list[Group], name: str) -> Row | None:
    """Find the baseline in the group, or else the only agent of that name in its table."""
    for tables in ([group], [each for each in groups if each.task == group.task]):
        found = [row for each in tables for row in each.rows if row.name == name]
        if len(found) == 1:
            return found[0]
    return None
