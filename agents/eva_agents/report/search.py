"""The report's sections for a search, whose answer is a place."""

from collections.abc import Callable
from typing import Any

import numpy as np

import eva_gym
from eva_agents.analysis.search import NOTE, Rows, search_figure, search_rows
from eva_agents.report import sections
from eva_agents.report.sections import Section
from eva_agents.report.study import Study


def results(study: Study) -> tuple[str, Any, Rows]:
    rows = eva_gym.search_results(study.rollouts, study.envs.core.source)
    return NOTE, search_figure(rows) if "items" in rows[0] else None, search_rows(rows)


def longest(study: Study) -> Section:
    order = np.argsort(-study.rollouts.lengths, kind="stable")
    rows = order[study.rollouts.right[order]]
    return sections.episodes(study, rows, "The longest searches that ended rightly.")


def failures(study: Study) -> Section:
    rows = np.flatnonzero(~study.rollouts.right)
    return sections.episodes(study, rows, "The first searches that ended wrongly.")


SEARCH_SECTIONS: dict[str, Callable[[Study], tuple[Any, ...]]] = {
    "Search": results,
    "Learning": sections.learning,
    "The test of looking": sections.controls,
    "Long searches": longest,
    "Failures": failures,
}
