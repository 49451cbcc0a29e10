"""Measure eva-search on Interiors: what it finds, at what cost, and how like people it is.

The result also holds the limited eye's weights, and the scores on each half of the rooms. The eye's
terms and its two sharpening factors were chosen on half 1, so half 2 had no part in its design.

ViSioNS (Travi et al., 2022) publishes its scores in Results/Interiors_dataset/Metrics.json. It has
a MultiMatch of 0.852 for people and 0.842 for nnIBS, and an AUC of 0.42 for people and 0.451 for
nnIBS. It takes people's AUC from four equally spaced points, one for each limit on saccades, and a
model's from every saccade up to the 15th. We use one curve, up to the 12th saccade, for both.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from measuring import PICTURES, save

import eva_agents
import eva_gym
from eva_agents.core.flops import flop_counter, flops_by_glimpse
from eva_gym.basics.figures import rendered
from eva_gym.evaluation.correlation import CorrelationSearcher
from eva_gym.gaze import search
from eva_gym.gaze.search import presentation
from eva_gym.gaze.search.limited_eye import Sharpening, halves
from eva_gym.gaze.search.scoring import PEOPLE, area_under
from eva_gym.registration import SCENE_SEARCH

AGENT, PIXELS = "eva-search", "correlation of pixels"
TARGETS: dict[str, list[dict[str, Any]]] = {
    "exact": [{"exact_targets": True}],
    "changed": [{"target_seed": n} for n in range(5)],
}
LIMITS = (2, 4, 8, 12)  # the saccades after which people were cut off


def finding(name: str, policy: Any, targets: str, interiors: Path) -> dict[str, Any]:
    """Each room is searched from its trial's start, once for each version of its target."""
    how: Any = {"root": interiors, "split": "all"} | ({"glimpses": 5} if name == PIXELS else {})
    runs = [eva_gym.evaluate(policy, SCENE_SEARCH, **how, **each) for each in TARGETS[targets]]
    hits, lengths, right = (
        np.concatenate([getattr(run, part) for run in runs])
        for part in ("hits", "lengths", "right")
    )
    result = {"searcher": name, "targets": targets, "searches": len(hits)}
    result |= {f"within_{n}": hits[:, : n + 1].any(axis=1).mean() for n in (1, 4)}
    if name == PIXELS:
        return result
    with flop_counter() as whole, torch.no_grad():
        policy.describer(torch.zeros(1, 3, *policy.image_size))
    flops = np.array(flops_by_glimpse(policy))
    return result | {
        "stops_within_4": np.mean(right & (lengths <= 5)),
        "stops": right.mean(),
        "saccades": lengths.mean() - 1,
        "flops": flops[lengths - 1].mean(),
        "most_flops": flops[-1],
        "whole_flops": whole.total,
    }


def auc_as_published(people: search.Searches) -> float:
    """ViSioNS's for Interiors' people: four points, each from the trials with just that limit."""
    shares = np.zeros(len(LIMITS))
    for number, limit in enumerate(LIMITS):
        own = people[people.limits == limit]
        shares[number] = np.mean([own.found[own.subjects == x].mean() for x in set(own.subjects)])
    return float(area_under(shares))


def likeness(policies: dict[str, Any], interiors: Path, nnibs: Path) -> dict[str, Any]:
    experiment = search.read_visions(interiors)
    models = search.references(experiment) | {"nnIBS": search.read_searches(nnibs, experiment)}
    models[AGENT] = search.searches_of(policies[AGENT], experiment)
    limited, eyes = search.with_limited_eye(policies, experiment)
    del limited[f"{PIXELS}, limited eye, swapped targets"]
    row, unsharpened = f"{AGENT}, limited eye", Sharpening(1, 1)
    plain = search.with_limited_eye({AGENT: policies[AGENT]}, experiment, sharpening=unsharpened)[0]
    models |= {row: limited[row], f"{row}, not sharpened": plain[row]}
    scores = search.score_search(experiment, models | limited)
    (PICTURES / "scene-search.png").write_bytes(rendered(presentation.found_figure(scores)))
    by_half, half, people = [], halves(experiment), experiment.people
    for number in (0, 1):
        part = replace(experiment, people=people[half[people.trials] == number])
        own = search.score_search(part, {row: limited[row][half[limited[row].trials] == number]})
        by_half += [{"Rooms": f"half {number + 1}"} | x for x in presentation.score_rows(own)]
    return {
        "scores": presentation.score_rows(scores),
        "found": presentation.found_rows(scores),
        "halves": by_half,
        "weights": presentation.weight_rows(eyes[row]),
        "people": {name: each[0] for name, each in scores.samples[PEOPLE].items()}
        | {"auc_as_published": auc_as_published(people)},
        "nnibs": {name: each[0] for name, each in scores.samples["nnIBS"].items()},
    }


def main(interiors: Path, nnibs: Path) -> None:
    """`nnibs` is ViSioNS's file Results/Interiors_dataset/nnIBS/Scanpaths.json."""
    policies = {AGENT: eva_agents.load(AGENT), PIXELS: CorrelationSearcher()}
    found = [finding(*each, targets, interiors) for each in policies.items() for targets in TARGETS]
    save("scene-search", {"finding": found, **likeness(policies, interiors, nnibs)})


if __name__ == "__main__":
    tyro.cli(main)
