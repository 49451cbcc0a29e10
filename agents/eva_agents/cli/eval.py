"""`eva-gym eval RUN`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tyro

import eva_gym
from eva_agents.cli.learning_text import learning_in_words, objects_in_words
from eva_agents.cli.new_file import check_new, write_new
from eva_agents.cli.run_flags import RunFlags
from eva_agents.core.recipe import Fixations
from eva_gym.basics.tables import markdown
from eva_gym.evaluation.controls import measures

TOP = 5
CLASSES_FOR_TOP = 10  # with fewer classes, the top-5 accuracy says little


@dataclass(frozen=True)
class Flags(RunFlags):
    """Measure an agent's accuracy, with the glimpse settings that it was trained with."""

    split: Literal["train", "val", "train+val", "test", "all"] | None = None
    """The images to measure on. Use val while tuning.
    The default is test, or all if --root is a folder that the run was not trained on.
    """
    json: bool = False
    """Print the result as JSON."""
    deterministic: tyro.conf.DisallowNone[bool | None] = None
    """Take the most likely fixations. --no-deterministic samples them, as the paper does.
    The default is the run's own setting.
    """
    fixations: Fixations | None = None
    """Evaluate with this kind of fixations instead of the kind that the agent was trained with."""
    controls: bool = False
    """Test whether looking matters: also measure swapped, fixed, random and centre fixations."""
    perturb: bool = False
    """Also measure centre, corner, random, shuffled and grid fixations: the paper's Table 3."""
    stop_early: bool = False
    """Also measure stopping once the agent is confident, with thresholds chosen on val."""
    tolerances: tuple[float, ...] = (0.0, 0.01, 0.02, 0.05)
    """The validation accuracy that --stop-early may give up. Each value gives one threshold."""
    out: Path | None = None
    """For search displays: a new .png, .pdf or .svg file for a plot of saccades against items."""


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym eval")
    if flags.tolerances != Flags.tolerances and not flags.stop_early:
        raise ValueError("--tolerances is for --stop-early. Add that flag, or leave this one out.")
    from eva_agents.runs.environment import env_id_of
    from eva_agents.training.verdict import (
        has_verdict,
        learning_measures,
        looking_outcomes,
        looking_verdict,
    )

    agent = flags.load()
    agent.fixations = flags.fixations or agent.fixations
    deterministic = agent.deterministic if flags.deterministic is None else flags.deterministic
    how: dict[str, Any] = {"seed": flags.seed, "deterministic": deterministic}
    envs = flags.environment(agent, flags.split)
    _check_suits_the_task(flags, envs.unwrapped.core)
    if note := getattr(envs.unwrapped.core.source, "note", ""):
        print(note, file=sys.stderr)
    rollouts = eva_gym.evaluate(agent, envs, traces=agent.traces_evidence, **how)
    report: dict[str, Any] = {
        **measures(rollouts),
        **learning_measures(agent, rollouts),
        "env": env_id_of(flags.run),
        "split": envs.unwrapped.core.split,
        "fixations": agent.fixations,
        **how,
        "accuracy_by_glimpse": rollouts.accuracy_by_glimpse.tolist(),
    }
    if has_verdict(rollouts):
        report["looking"] = looking_verdict(looking_outcomes(agent, envs, rollouts))
    if envs.unwrapped.core.catalog.is_search:
        report.pop("with_object", None)
        report["search"] = eva_gym.search_results(rollouts, envs.unwrapped.core.source)
    if flags.out:
        from eva_agents.analysis.search import search_figure
        from eva_gym.basics.figures import rendered

        write_new(
            flags.out, rendered(search_figure(report["search"]), flags.out.suffix[1:].lower())
        )
    if flags.deterministic is None and not deterministic:
        report["greedy_accuracy"] = eva_gym.evaluate(agent, envs, seed=flags.seed).accuracy
    if agent.spec.stop:
        report["mean_glimpses"] = float(rollouts.lengths.mean())
    if len(rollouts.classes) >= CLASSES_FOR_TOP:
        report["top5"] = rollouts.top(TOP)
    if flags.controls:
        other = flags.validation(agent, envs)
        report["controls"] = eva_gym.controls(agent, envs, validation=other, **how)
    whole = rollouts
    if agent.spec.stop and (flags.perturb or flags.stop_early):
        whole = eva_gym.evaluate(agent, envs, ignore_stop=True, **how)
    if flags.perturb:
        from eva_agents.analysis.perturbations import perturbations

        report["perturbations"] = perturbations(agent, envs, whole, flags.seed, deterministic)
    if flags.stop_early:
        from eva_agents.analysis.stopping import stopping_costs

        other = flags.validation(agent, envs)
        validation = eva_gym.evaluate(agent, other, ignore_stop=True, **how)
        report["stopping"] = stopping_costs(agent, validation, whole, flags.tolerances)
    print(json.dumps(report) if flags.json else _in_words(report))


def _check_suits_the_task(flags: Flags, core: Any) -> None:
    if flags.out and "items" not in getattr(core.source, "factors", ()):
        raise ValueError(
            "--out plots saccades against items, which needs search displays. Leave it out."
        )
    if flags.out:
        check_new(flags.out, ".png", ".pdf", ".svg")
    if core.catalog.is_search and (flags.perturb or flags.stop_early):
        raise ValueError(
            "--perturb and --stop-early are for classifying. To test a search, pass --controls."
        )


def _in_words(report: dict[str, Any]) -> str:
    images = "all {images:,} unseen" if report["split"] == "all" else "{images:,} {split}"
    text = "Accuracy: {accuracy:.2%} on " + images + " images of {env}, {fixations} fixations"
    text += "" if report["deterministic"] else ", sampled"
    if "greedy_accuracy" in report:
        text += "\nWith the likeliest fixations instead: {greedy_accuracy:.2%}"
    text = (text + ("\nTop 5: {top5:.2%}" if "top5" in report else "")).format(**report)
    if glimpses := report.get("mean_glimpses"):
        text += f"\nIt stops after {glimpses:.2f} glimpses on average."
    if part := report.get("with_object"):
        text += f"\n{objects_in_words(part)}"
    text = f"{text}\n{learning_in_words(report)}".rstrip()
    if controls := report.get("controls"):
        from eva_agents.analysis.controls import controls_table

        text += f"\n\n{controls_table(controls)}"
    if changes := report.get("perturbations"):
        rows = [{"Fixations": name, "Accuracy": f"{x:.2%}"} for name, x in changes.items()]
        text += f"\n\n{markdown(rows)}"
    if stops := report.get("stopping"):
        from eva_agents.analysis.stopping import stopping_table

        text += f"\n\n{stopping_table(stops)}"
    return text
