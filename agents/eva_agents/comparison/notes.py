"""The notes beside a table, which say which rows saw more and which are outdated."""

from collections.abc import Callable
from importlib.metadata import version

from eva_agents.comparison.groups import WHOLE_IMAGE, Group
from eva_agents.comparison.rows import Row


def fairness(table: list[Group]) -> list[str]:
    """Say which rows of one table had more to go on than others."""
    notes, rows = [], [row for group in table for row in group.rows]
    if len(table) > 1:
        notes.append(
            "Ranks hold only within a group, whose rows had the same sensing, boxes and data. "
            "A difference between groups may come from those, and not from the agents."
        )
    if not all(row.overview for row in rows):
        if names := _names(table, lambda row: row.overview > 0):
            notes.append(f"These rows saw more, since they saw the whole image: {names}.")
    elif len({row.overview for row in rows}) > 1:
        least = min(row.overview for row in rows)
        names = _names(table, lambda row: row.overview > least)
        notes.append(
            f"These rows saw more, since they saw the whole image in more detail: {names}."
        )
    glimpsing = [group for group in table if not group.sensing.startswith(WHOLE_IMAGE)]
    if len({_pixels(group) for group in glimpsing}) > 1:
        most = max(map(_pixels, glimpsing))
        ahead = [group.letter for group in glimpsing if _pixels(group) == most]
        behind = [group for group in glimpsing if _pixels(group) < most]
        against = ", ".join(f"{_pixels(group):,} in group {group.letter}" for group in behind)
        notes.append(
            f"The rows of group {' and '.join(ahead)} saw more through their glimpses: up to "
            f"{most:,} pixels an image, against {against}."
        )
    if len({_is_impaired(row) for row in rows}) > 1:
        names = _names(table, _is_impaired)
        notes.append(f"These rows saw less, through a scotoma or a blur: {names}.")
    taught = _names(table, lambda row: row.records[0].uses_boxes == "yes")
    if taught and len({group.first.uses_boxes for group in table}) > 1:
        notes.append(f"These rows had more help, since they were trained on boxes: {taught}.")
    return notes


def age(table: list[Group]) -> list[str]:
    """Say which rows might not be reproduced by today's code or command."""
    notes = [
        f"{_name(table, group, row)} is outdated: {row.outdated}."
        for group in table
        for row in group.rows
        if row.outdated
    ]
    made_by = {each for group in table for row in group.rows for each in releases(row)}
    for release in sorted(made_by - {version("eva-gym")}):
        names = _names(table, lambda row: release in releases(row))  # noqa: B023, called at once
        notes.append(f"Another release, eva-gym {release}, made the runs of these rows: {names}.")
    if names := _names(table, _is_pooled_on_trust):
        notes.append(
            "These rows pool seeds by their settings alone, since the code of the agent or of a "
            f"wrapper was not recorded: {names}."
        )
    return notes


def releases(row: Row) -> list[str]:
    return sorted({record.config["versions"]["eva-gym"] for record in row.records})


def _is_impaired(row: Row) -> bool:
    spec = row.records[0].config["spec"]
    return bool(spec["scotoma"] or spec["blur"])


def _is_pooled_on_trust(row: Row) -> bool:
    return len(row.records) > 1 and not all(record.is_fully_recorded for record in row.records)


def _pixels(group: Group) -> int:
    """Count the pixels in an episode's glimpses. Each window has the fovea's number of pixels."""
    spec = group.first.config["spec"]
    return spec["glimpses"] * spec["scales"] * spec["fovea"] ** 2


def _names(table: list[Group], is_meant: Callable[[Row], bool]) -> str:
    if all(is_meant(row) for group in table for row in group.rows):
        return "all of them"
    meant = ((group, row) for group in table for row in group.rows if is_meant(row))
    return "; ".join(_name(table, group, row) for group, row in meant)


def _name(table: list[Group], group: Group, row: Row) -> str:
    return f"{row.name} (group {group.letter})" if len(table) > 1 else row.name
