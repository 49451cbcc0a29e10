"""One HTML file with everything inside it. The template escapes whatever it is given."""

import base64
import io
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image
from tqdm import tqdm

from eva_agents import analysis
from eva_agents.core.flops import parameter_count
from eva_agents.report.gaze import gaze_sections
from eva_agents.report.search import SEARCH_SECTIONS
from eva_agents.report.sections import SECTIONS
from eva_agents.report.study import Study
from eva_agents.runs.environment import env_id_of
from eva_agents.runs.loading import read_config
from eva_gym.basics.arrays import evenly
from eva_gym.basics.figures import rendered
from eva_gym.envs.config import EYE
from eva_gym.envs.drawing import draw_frame

EPISODES_OF_A_KIND = 4
MAX_FRAMES = 24
WIDEST = 1600  # pixels, of a frame


def page(study: Study) -> str:
    makers = SEARCH_SECTIONS if study.agent.spec.has_target else SECTIONS
    progress = tqdm(makers.items(), "Writing the report", unit=" sections", leave=False)
    sections = [_section(title, *make(study)) for title, make in progress]
    if study.people and study.agent.spec.glimpses > 1:
        sections += [_section(x, *each) for x, each in gaze_sections(study, study.people).items()]
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    name = Path(study.run).resolve().name
    return template.render(
        name=name, facts=_facts(study), sections=sections, episodes=_episodes(study)
    )


def _section(title: str, caption: str, sheet: Any, table: Any = ()) -> dict[str, Any]:
    picture = sheet and _embedded(rendered(sheet), "png")
    return {"title": title, "caption": caption, "picture": picture, "table": table}


def _facts(study: Study) -> dict[str, str]:
    agent, rollouts = study.agent, study.rollouts
    shape = agent.spec.overview_shape
    overview = f", and an overview of {shape[0]}×{shape[1]}" if shape else ""
    eye = [f"{name} {value:g}" for name, value in agent.sensing.items() if name in EYE]
    return {
        "Accuracy": f"{rollouts.accuracy:.2%} on {len(rollouts.labels):,} {study.split} images",
        "Agent": f"{read_config(study.run)['kind']}, with {agent.fixations} fixations",
        "Environment": env_id_of(study.run),
        "Sensing": f"{agent.spec.glimpses} glimpses of {agent.spec.retina}{overview}",
        **({"Eye": ", ".join(eye)} if eye else {}),
        "Parameters": f"{parameter_count(agent):,}",
        "Seed": str(study.seed),
    }


def _episodes(study: Study) -> list[dict[str, Any]]:
    """Pick the viewer's episodes: some ordinary ones, some changes of mind and some failures."""
    rollouts, episodes = study.rollouts, []
    kinds = {"": evenly(len(rollouts.labels), EPISODES_OF_A_KIND)}
    if study.agent.spec.has_target:
        kinds[" (fails)"] = np.flatnonzero(~rollouts.right)
    else:
        kinds[" (changes its mind)"] = analysis.revisions(rollouts)
        kinds[" (fails)"] = analysis.failures(rollouts)
    for note, rows in kinds.items():
        for story in (study.story(rollouts, row, note) for row in rows[:EPISODES_OF_A_KIND]):
            beliefs, unit = story.beliefs
            steps = [
                {"glimpse": n + 1, "picture": _frame(story, n), "beliefs": beliefs[n].tolist()}
                for n in story.shown(MAX_FRAMES)
            ]
            classes = [story.classes[number] for number in story.contenders]
            episodes.append(
                {"title": story.title, "classes": classes, "unit": unit, "steps": steps}
            )
    return episodes


def _frame(story: analysis.Story, glimpse: int) -> str:
    content, path = io.BytesIO(), story.fixations[: glimpse + 1]
    frame = Image.fromarray(draw_frame(story.image, path, story.retina))
    frame.thumbnail((WIDEST, WIDEST))
    frame.save(content, "WEBP", quality=85, method=1)  # This is quicker than the default.
    return _embedded(content.getvalue(), "webp")


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
