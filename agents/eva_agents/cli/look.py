"""`eva-gym look RUN IMAGE --out FILE`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tyro

from eva_agents.cli.new_file import check_new, write_new
from eva_agents.cli.run_flags import RunFlags
from eva_gym.basics.checks import whole_number
from eva_gym.evaluation.evaluate import evaluate, evaluate_unlabelled
from eva_gym.evaluation.forecasting import Forecasting
from eva_gym.sources.contrast import with_contrast
from eva_gym.sources.pictures import Box, pillow_kept_quiet, read_picture
from eva_gym.sources.search_scenes import SearchScenes

MAP_SIDE = 96


@dataclass(frozen=True, kw_only=True)
class Flags(RunFlags):
    """Show where an agent looks in one picture, what it has seen, and what it then believes."""

    image: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="IMAGE")]
    """A picture file, or the index of a test image."""
    out: Path = Path("look.png")
    """The file to create: .png, .jpg, .pdf or .svg, or .gif for an animation."""
    target: Path | None = None
    """A picture of what to find, for an agent that searches real scenes, such as eva-search."""
    target_size: int | None = None
    """The length of the target's longer side as it appears in IMAGE, in pixels.
    The default is its length in the --target file.
    """
    fixations: tuple[str, ...] = ()
    """Also show an episode with fixations that you choose, as in 40,25 auto 90,60.
    Each is X,Y in the picture's pixels, or auto to let the agent choose.
    """
    deterministic: bool = True
    """Take the most likely fixations. --no-deterministic samples them."""


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym look")
    check_new(flags.out, ".png", ".jpg", ".pdf", ".svg", ".gif")
    from eva_agents.analysis.story import stories_animation, stories_figure
    from eva_gym.basics.figures import rendered

    if flags.target_size is not None and not flags.target:
        raise ValueError(
            "--target-size describes the picture that --target names. Pass --target too."
        )
    agent = flags.load()
    stories = (_searches if agent.spec.has_target else _classifications)(flags, agent)
    kind = flags.out.suffix.lower()[1:]
    content = (
        stories_animation(stories) if kind == "gif" else rendered(stories_figure(stories), kind)
    )
    write_new(flags.out, content)
    for story in stories:
        print(f"{story.title}: {story.answer()}")


def _searches(flags: Flags, agent: Any) -> list[Any]:
    if flags.target:
        return _searches_for_target(flags, agent, flags.target.expanduser())
    if not flags.image.isdecimal():
        raise ValueError(
            "This agent searches. Give a test trial's number or, for an agent of real scenes, a "
            "picture and --target FILE."
        )
    envs = flags.environment(agent, None)
    core = envs.unwrapped.core
    index = whole_number("A test trial's number", int(flags.image), 0, len(core.source) - 1)
    factors = getattr(core.source, "factors", {}).items()
    title = ", ".join([f"Test trial {index}", *(f"{name}: {x[index]}" for name, x in factors)])
    return _search_stories(flags, agent, envs, index, title)


def _searches_for_target(flags: Flags, agent: Any, target: Path) -> list[Any]:
    from eva_agents.cli.look_target import outcome_at, set_up

    for name in (flags.search_keywords() | flags.folder_keywords()).keys() - {"bit_depth", "pages"}:
        raise ValueError(f"--{name.replace('_', '-')} does nothing with --target. Leave it out.")
    image = Path(flags.image).expanduser()
    agent, envs = set_up(agent, image, target, flags.target_size)
    source = envs.unwrapped.core.source
    return [
        replace(story, boxes=np.empty((0, 4)), outcome=outcome_at(source, story))
        for story in _search_stories(flags, agent, envs, 0, image.name)
    ]


def _search_stories(flags: Flags, agent: Any, envs: Any, index: int, title: str) -> list[Any]:
    from eva_agents.analysis.story import SearchStory

    core = envs.unwrapped.core
    box: Any = (0, 0, *core.sizes[index, ::-1])
    shown: dict[str, Any] = {}
    if isinstance(source := core.source, SearchScenes):
        box = tuple(source.to_original([index], [[(-1, -1), (1, 1)]]).flat)
        with pillow_kept_quiet():
            picture = source.preparation.read(source.root / source.trials[index].image, None)
        shown = {"original": with_contrast(picture.pixels, agent.spec.contrast), "frame": box}
    how: Any = {"indices": [index], "seed": flags.seed, "deterministic": flags.deterministic}
    plans: dict[str, Any] = {title: None}
    if flags.fixations:
        plans[f"{title}, looking where you said"] = _plan(flags.fixations, box, agent.spec.glimpses)
    stories = [
        SearchStory.of_trial(evaluate(agent, envs, fixations=x, traces=True, **how), 0, core, name)
        for name, x in plans.items()
    ]
    if agent.has_forecast:
        seen = evaluate(Forecasting(agent, MAP_SIDE), envs, traces=True, **how)
        stories[0] = replace(stories[0], wanted=seen.traces["next"][0, 0])
    return [replace(story, **shown) for story in stories]


def _classifications(flags: Flags, agent: Any) -> list[Any]:
    from eva_agents.analysis.scene import is_scene
    from eva_agents.analysis.story import Story

    for name in [*flags.search_keywords(), *["target"] * bool(flags.target)]:
        raise ValueError(f"This agent does not search. Leave --{name.replace('_', '-')} out.")
    image, original, box, title = _picture(flags, agent)
    boxes = _true_boxes(flags, agent)
    shown = image
    if agent.spec.contrast != 1:
        shown, original = (with_contrast(each, agent.spec.contrast) for each in (image, original))
    plans = {title: _plan((), box, agent.spec.glimpses)}
    if flags.fixations:
        plans[f"{title}, looking where you said"] = _plan(flags.fixations, box, agent.spec.glimpses)
    stories = []
    for name, plan in plans.items():
        how = {"fixations": plan, "seed": flags.seed, "deterministic": flags.deterministic}
        rollouts = evaluate_unlabelled(agent, image[None], traces=agent.traces_evidence, **how)
        story = Story.of(rollouts, 0, shown, agent.spec.retina, name)
        stories.append(replace(story, original=original, frame=box, boxes=boxes))
    if is_scene(stories[0]):
        stories[0] = replace(stories[0], wanted=_wanted(agent, image))
    return stories


def _picture(flags: Flags, agent: Any) -> tuple[np.ndarray, np.ndarray, Box, str]:
    """Return the agent's input, the original picture, the box that was used, and a title."""
    from eva_agents.api.predict import picture_for

    path = Path(flags.image).expanduser()
    if flags.image.isdecimal() and not path.exists():
        core = flags.environment(agent, None).core
        index = whole_number("A test image's number", int(flags.image), 0, len(core.source) - 1)
        title = f"Test image {index}, of class {core.source.classes[core.labels[index]]}"
        image = core.source[np.array([index])][0]
        return image, image, (0, 0, image.shape[1], len(image)), title
    if not path.is_file():
        raise FileNotFoundError(f"{path} is no file. Name a picture, or a test image's number.")
    picture = picture_for(agent, path)
    with pillow_kept_quiet():
        original = read_picture(path, None, bit_depth=agent.preparation.bit_depth).pixels
    return picture.pixels, original, picture.box, path.name


def _true_boxes(flags: Flags, agent: Any) -> np.ndarray:
    """Return the boxes (K, 4) of a test image, or of a file in a folder that has boxes."""
    path, none = Path(flags.image).expanduser(), np.empty((0, 4))
    if not path.exists():
        objects = getattr(flags.environment(agent, None).task.source, "objects", None)
        return none if objects is None else objects[int(flags.image)][:, :4]
    folder = agent.provenance and agent.provenance.folder
    root = flags.root.expanduser() if flags.root else folder and folder.root
    # A picture may be a link, so only its folder is resolved.
    path = path.parent.resolve() / path.name
    if root and path.is_relative_to(root.resolve()):
        name = path.relative_to(root.resolve()).as_posix()
        for split in (None, "val", "train"):
            source = flags.environment(agent, split).task.source
            if source.objects is None:
                break
            if name in source.files:
                return source.objects[source.files.index(name)][:, :4]
    if flags.boxes:
        raise ValueError(f"--boxes is for the pictures of a --root, and {path.name} is not one.")
    return none


def _wanted(agent: Any, image: np.ndarray) -> np.ndarray | None:
    """Return the agent's distribution over its second fixation, if it has one."""
    if agent.spec.glimpses < 2 or not agent.has_forecast:
        return None
    centre = _plan((), (0, 0, 1, 1), agent.spec.glimpses)
    seen = evaluate_unlabelled(
        Forecasting(agent, MAP_SIDE), image[None], fixations=centre, traces=True
    )
    return seen.traces["next"][0, 0]


def _plan(places: Sequence[str], box: Box, glimpses: int) -> np.ndarray:
    if len(places) > glimpses:
        raise ValueError(
            f"This agent takes {glimpses} glimpses. Pass at most that many --fixations."
        )
    plan, low, high = np.full((1, glimpses, 2), np.nan), np.array(box[:2]), np.array(box[2:])
    plan[0, 0] = 0  # the centre, where `predict` starts
    for number, place in ((n, place) for n, place in enumerate(places) if place != "auto"):
        try:
            x, y = map(float, place.split(","))
        except ValueError:
            x = y = np.nan
        plan[0, number] = 2 * ((x, y) - low) / (high - low) - 1
        if not (np.abs(plan[0, number]) <= 1).all():
            raise ValueError(
                f"A fixation is auto, or X,Y in the part that the agent sees: X from "
                f"{low[0]:g} to {high[0]:g} and Y from {low[1]:g} to {high[1]:g}. {place!r} is not."
            )
    return plan
