"""`eva-gym gaze RUN... --dataset NAME --root DIR`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import tyro

import eva_agents
from eva_agents.cli.new_file import FigureFormats, check_new_folder
from eva_agents.cli.option_flags import Eye, EyeFlags, given
from eva_agents.cli.own_agent import own_class
from eva_agents.cli.people_flags import PeopleFlags
from eva_gym.basics.checks import amount, whole_number
from eva_gym.sources.names import FileNames
from eva_gym.sources.preparation import Pages

LENGTH, MOST_SHOWN = 12, 20
SPECTRAL = "spectral residual"


@dataclass(frozen=True, kw_only=True)
class Flags(PeopleFlags):
    """Compare agents' scanpaths with human gaze, beside baselines that reveal centre bias."""

    runs: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="RUN")] = ()
    """Run folders, or shipped agents: eva-cifar10, eva-signs, eva-photo or eva-search."""
    models: tuple[Path, ...] = ()
    """CSV files of other models' scanpaths, or folders of saliency maps, to score as well."""
    trials: Path | None = None
    """A CSV file of search trials with each target's box, to score the gaze as visual search."""
    margin: float | None = None
    """For search: a fixation within this many pixels of the target's box is on the target.
    The default is 1/64 of the picture's longer side, or a ViSioNS data set's own margin.
    """
    limited_eye: bool = False
    """For search: also score the agent's target map as seen by an eye of limited acuity.
    That eye is fitted on half of the trials.
    """
    by: Annotated[str | None, tyro.conf.arg(metavar="COLUMN")] = None
    """Also score each group or condition in this column of your file, and their differences."""
    threshold: float = 0.9
    """The confidence at which an agent answers, to compare with human responses and times."""
    supervised: bool = False
    """Train two baselines on the human gaze of 5/7 of the images, and score all on the rest."""
    guided: bool = False
    """Also replace the agents' first fixations with a person's, and report what changes."""
    conditional: bool = False
    """Also score how well the agents predict each next fixation of every human scanpath."""
    length: int | None = None
    """The number of fixations to compare. The default is 12, or fewer if an agent chooses fewer."""
    rollouts: int = 3
    """The number of scanpaths that each agent makes on each image."""
    deterministic: bool = False
    """Take the most likely fixations. By default agents sample them, as in the paper."""
    centred: bool = True
    """Start agents at the image's centre. Otherwise they start as they did in training."""
    out: Path | None = None
    """A new folder for the tables, the figures and the scanpaths as CSV."""
    show: Annotated[tuple[str, ...], tyro.conf.arg(metavar="IMAGE [IMAGE ...]")] = ()
    """The images on which to draw the scanpaths. By default five are chosen."""
    formats: FigureFormats = ("png",)
    photographs: bool = True
    """Draw the scanpaths on the images.
    Otherwise they are drawn on the human fixation density, which shows no copyrighted image.
    """
    seed: int = 0
    """The seed for sampling fixations and for the bootstrap intervals."""
    agent: str | None = None
    """Your own agent class, as FILE.py:CLASS, if a run was trained with one."""
    bit_depth: int | None = None
    """The number of bits that 16-bit pictures use. The default is each agent's training value."""
    pages: Pages = None
    """Show agents the first page of a picture that has several."""
    device: str = "auto"
    """The torch device. auto uses cuda if it is available, and otherwise cpu."""
    data_dir: Path | None = None
    """The folder in which CIFAR-10 is stored, for --dataset gaze-cifar10."""
    eye: EyeFlags = field(default_factory=Eye)


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym gaze")
    from eva_gym import gaze
    from eva_gym.gaze import agreement, differences, presentation, saliency, scoring

    _check_each_has_an_effect(flags)
    if flags.out:
        check_new_folder(flags.out)
    whole_number("--seed", flags.seed, least=0)
    whole_number("--rollouts", flags.rollouts, most=gaze.looking.MAX_ROLLOUTS)
    amount("--threshold", flags.threshold, most=1)
    names = _short_names([*flags.runs, *map(str, flags.models)])
    agents = {names[run]: _load(run, flags) for run in flags.runs}
    if _is_search(flags):
        from eva_agents.cli.gaze_search import compare, read_experiment

        experiment = read_experiment(flags)
        print(
            compare(flags, experiment, agents, names, _shown(flags.show, experiment.recordings()))
        )
        return
    for name in (name for name, agent in agents.items() if agent.spec.has_target):
        raise ValueError(
            f"{name} searches, so it needs targets. Pass --trials, or use a ViSioNS data set."
        )
    fewest = min([LENGTH, *(agent.spec.glimpses - 1 for agent in agents.values())])
    length = fewest if flags.length is None else flags.length
    length = whole_number("--length", length, most=scoring.MAX_LENGTH)
    people, models = flags.read(flags.data_dir, flags.by), {}
    answered = any(path.response or path.time for path in people.scanpaths)
    if flags.threshold != Flags.threshold and not answered:
        raise ValueError("--threshold needs people's responses or times. Leave it out.")
    shown = _shown(flags.show, people)
    maps = {
        names[str(each)]: gaze.read_maps(each, people) for each in flags.models if each.is_dir()
    }
    for file in (each for each in flags.models if not each.is_dir()):
        models[names[str(file)]], notes = gaze.read_model(file, people)
        people = replace(people, notes=people.notes + notes)
    if flags.supervised:
        from eva_agents.core.hardware import choose_device
        from eva_agents.gaze.supervised import split, supervised_scanpaths

        training, people = split(people)
        shown = _shown(flags.show, people)
        device = choose_device(flags.device)
        models |= supervised_scanpaths(training, people, length, flags.rollouts, flags.seed, device)
    how = {name: getattr(flags, name) for name in ("rollouts", "deterministic", "centred", "seed")}
    models |= {name: gaze.scanpaths_of(agent, people, **how) for name, agent in agents.items()}
    if SPECTRAL not in {*models, *maps}:
        maps[SPECTRAL] = saliency.spectral_residuals(people)
    models |= {name: gaze.winner_take_all(each, people, length) for name, each in maps.items()}

    scores = gaze.score(people, models, length, flags.seed, maps)
    leads = differences.from_controls(scores)
    text = f"{presentation.to_markdown(scores)}\n\n{differences.to_markdown(leads)}"
    groups = gaze.score_groups(people, models, length, flags.seed, maps) if flags.by else {}
    if agreed := agreement.in_words(people, agents, flags.threshold, **how):
        text += f"\n\n{agreed}"
    if flags.guided:
        led = {name: gaze.guided(agent, people, seed=flags.seed) for name, agent in agents.items()}
        text += f"\n\n{presentation.guided_table(led)}"
    tables = {"differences.csv": presentation.to_csv(leads)}
    if flags.conditional:
        foreseen = gaze.score_conditional(people, agents, length, flags.seed)
        text, tables["conditional.csv"] = f"{text}\n\n{foreseen.to_markdown()}", foreseen.to_csv()
    if groups:
        text += f"\n\n{presentation.groups_markdown(groups)}"
    if flags.out:
        from eva_gym.gaze import output

        accuracies = {names[run]: known for run in flags.runs if (known := _accuracy(run))}
        # They were measured with the unchanged eye.
        accuracies = {} if given(flags.eye) else accuracies
        each = gaze.score_participants(people, models, length, flags.seed, maps)
        tables["participants.csv"] = presentation.details_csv("subject", each)
        drawn: dict[str, Any] = {"images": shown, "groups": groups, "formats": flags.formats}
        check_new_folder(flags.out)  # Another command may have taken it during the work.
        output.write(
            flags.out,
            text,
            scores,
            people,
            models,
            accuracies,
            flags.photographs,
            tables=tables,
            **drawn,
        )
        print(f"Tables, figures and scanpaths are in {flags.out}", file=sys.stderr)
    print(text)


def _is_search(flags: Flags) -> bool:
    return bool(flags.trials) or flags.checked()[0] == "visions"


def _check_each_has_an_effect(flags: Flags) -> None:
    def changed(*names: str) -> list[str]:
        return [name for name in names if getattr(flags, name) != getattr(Flags, name)]

    idle = dict[str, str]()
    if _is_search(flags):
        of_viewing = changed("by", "threshold", "supervised", "guided", "conditional", "centred")
        of_viewing += changed("forced_start", "pixels_per_degree")
        idle |= dict.fromkeys(of_viewing, "does nothing in search. Score the gaze as free viewing")
    else:
        idle |= dict.fromkeys(changed("margin", "limited_eye"), "is for search. Give --trials")
    if not flags.runs:
        of_agents = changed("guided", "conditional", "deterministic", "centred", "threshold")
        of_agents += changed("limited_eye")
        of_agents += [*changed("agent", "bit_depth", "pages"), *given(flags.eye)]
        of_agents += [] if flags.supervised else changed("rollouts")
        idle = dict.fromkeys(of_agents, "is for agents. Name a run") | idle
    if not flags.out:
        of_figures = changed("show", "formats", "photographs")
        idle |= dict.fromkeys(of_figures, "is for figures. Name a folder for them with --out")
    for name, reason in idle.items():
        negation = "no-" if getattr(flags, name, None) is False else ""
        raise ValueError(f"--{negation}{name.replace('_', '-')} {reason}, or leave it out.")


def _shown(written: Sequence[str], people: Any) -> list[str]:
    if len(written) > MOST_SHOWN:
        raise ValueError(f"One figure holds {MOST_SHOWN} images. Pass fewer to --show.")
    names = FileNames(people.images)
    return [names.meant_by(name, "--show") for name in written]


def _short_names(paths: list[str]) -> dict[str, str]:
    """Name each path by its last part, adding parent folders until all names differ."""
    parts = {path: Path(path).resolve().parts[1:] for path in paths}
    if len(set(parts.values())) < len(parts):
        raise ValueError("One run or model is named twice. Name each once.")
    tails = ({path: "/".join(each[-n:]) for path, each in parts.items()} for n in count(1))
    return next(short for short in tails if len(set(short.values())) == len(short))


def _load(run: str, flags: Flags) -> Any:
    from eva_agents.core.registry import BUILT_IN
    from eva_agents.runs.loading import read_config

    own = (
        own_class(flags.agent) if flags.agent and read_config(run)["kind"] not in BUILT_IN else None
    )
    agent = eva_agents.load(run, own, device=flags.device)
    if agent.spec.glimpses == 1:
        raise ValueError(f"{run} takes a single glimpse, so it has no scanpath. Leave it out.")
    agent.preparation = agent.preparation.changed(bit_depth=flags.bit_depth, pages=flags.pages)
    return agent.with_eye(**given(flags.eye))


def _accuracy(run: str) -> tuple[str, float] | None:
    from eva_agents.runs.environment import env_id_of
    from eva_agents.runs.loading import read_result

    try:
        accuracy = read_result(run)["test_accuracy"]
    except FileNotFoundError:  # it is still training
        return None
    return None if accuracy is None else (env_id_of(run), accuracy)
