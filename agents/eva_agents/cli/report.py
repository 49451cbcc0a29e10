"""`eva-gym report RUN --out FILE`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import tyro

from eva_agents.cli.new_file import check_new, write_new
from eva_agents.cli.people_flags import PeopleFlags
from eva_agents.cli.run_flags import RunFlags, split_in_words
from eva_gym.basics.checks import amount, whole_number


@dataclass(frozen=True)
class Flags(RunFlags):
    """Write a self-contained HTML report on an agent's behaviour."""

    out: Path = Path("report.html")
    """The HTML file to create."""
    split: Literal["val", "test", "all"] | None = None
    """The images to report on. Use val while tuning.
    The default is test, or all if --root is a folder that the run was not trained on.
    """
    images: int = 10_000
    """The maximum number of images to use. They are spread evenly over the split."""
    threshold: float = 0.9
    """The confidence at which the agent counts as having answered, for reaction times."""
    gaze: PeopleFlags = field(default_factory=PeopleFlags)


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym report")
    check_new(flags.out, ".html", ".htm")
    whole_number("--images", flags.images, least=2)
    amount("--threshold", flags.threshold, most=1)
    from eva_agents.report.page import page
    from eva_agents.report.study import Study

    agent = flags.load()
    if agent.spec.has_target and flags.gaze != PeopleFlags():
        raise ValueError("To compare a search with people's, use eva-gym gaze. Leave --gaze out.")
    people = flags.gaze.read(flags.data_dir) if flags.gaze != PeopleFlags() else None
    envs = flags.environment(agent, flags.split)
    validation = flags.validation(agent, envs)
    study = Study(
        flags.run,
        agent,
        envs,
        split_in_words(envs),
        flags.images,
        flags.seed,
        people,
        validation,
        flags.threshold,
    )
    write_new(flags.out, page(study).encode())
