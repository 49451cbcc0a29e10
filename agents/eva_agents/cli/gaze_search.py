"""`eva-gym gaze` for a search experiment."""

import sys
from collections.abc import Mapping
from typing import Any

from eva_agents.cli.look_target import searches_scenes
from eva_agents.cli.new_file import check_new_folder
from eva_gym.basics.figures import files_of
from eva_gym.basics.writing import write_all_new
from eva_gym.gaze import figures, output, search
from eva_gym.gaze.search import presentation
from eva_gym.gaze.search.reading import LENGTH
from eva_gym.registration import SCENE_SEARCH


def read_experiment(flags: Any) -> search.Experiment:
    dataset, root = flags.checked()
    how = {"length": LENGTH if flags.length is None else flags.length, "margin": flags.margin}
    if dataset == "visions" and not flags.trials:
        return search.read_visions(root, **how)
    if dataset != "csv":
        raise ValueError("--trials goes with your own gaze. Give --fixations too, or leave it out.")
    return search.with_trials(flags.read(flags.data_dir), root, flags.trials, **how)


def compare(
    flags: Any,
    experiment: search.Experiment,
    agents: Mapping[str, Any],
    names: Mapping[str, str],
    shown: list[str],
) -> str:
    """Return the tables as text, and write `--out`. `names` maps each run or model to its row."""
    _check_can_search(flags, agents, names)
    keywords = {name: getattr(flags, name) for name in ("seed", "bit_depth", "pages", "data_dir")}
    models = {names[str(file)]: search.read_searches(file, experiment) for file in flags.models}
    for name, agent in agents.items():
        how = {"rollouts": flags.rollouts, "deterministic": flags.deterministic}
        models[name] = search.searches_of(agent, experiment, **how, **keywords)
    eyes: dict[str, Any] = {}
    if flags.limited_eye:
        limited, eyes = search.with_limited_eye(
            agents, experiment, repeats=flags.rollouts, **keywords
        )
        models |= limited
    references = search.references(experiment, flags.seed)
    if clash := models.keys() & references:
        raise ValueError(
            f"{', '.join(clash)} is already the name of a baseline in the table. Rename that model."
        )
    scores = search.score_search(experiment, references | models, flags.seed)
    text = presentation.to_markdown(scores)
    if flags.out:
        people = experiment.recordings()
        paths = {name: experiment.scanpaths(each) for name, each in models.items()}
        sheets = {
            "found": presentation.found_figure(scores),
            "overlays": figures.overlays(
                people, paths, shown, experiment.length, flags.photographs
            ),
        }
        tables = {"table.md": f"{text}\n", **presentation.csv_tables(scores, eyes)}
        files = {name: content.encode() for name, content in tables.items()}
        files |= output.scanpath_files(paths, people) | files_of(sheets, flags.formats)
        check_new_folder(flags.out)  # Another command may have taken it during the work.
        write_all_new({flags.out / name: content for name, content in files.items()})
        print(f"Tables, figures and scanpaths are in {flags.out}", file=sys.stderr)
    return text


def _check_can_search(flags: Any, agents: Mapping[str, Any], names: Mapping[str, str]) -> None:
    for run in flags.runs:
        agent = agents[names[run]]
        if not searches_scenes(agent):
            raise ValueError(
                f"{run} does not search photographs. Name eva-search, or a run on {SCENE_SEARCH}."
            )
        if flags.limited_eye and not hasattr(agent, "target_logits"):
            raise ValueError(f"{run} has no map for the limited eye to read. Use eva-search.")
