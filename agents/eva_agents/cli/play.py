"""`eva-gym play`."""

import shlex
import socket
import sys
import threading
import warnings
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

from eva_agents.cli.folder_flags import ResizingFlags
from eva_agents.cli.option_flags import Eye, given, option_flags
from eva_agents.cli.run_flags import AgentFlags
from eva_agents.cli.search_flags import SearchFlags
from eva_agents.cli.train_flags import giving_way
from eva_agents.core.registry import FOLDER_ENV
from eva_gym.basics.checks import whole_number
from eva_gym.envs.config import EYE, SENSING
from eva_gym.evaluation.evaluate import held_out_for
from eva_gym.registration import without_module
from eva_gym.sources.content import digest
from eva_gym.sources.faults import counted

DEFAULT_ENV = "EvaDigits-v0"  # which needs no download
LOOPBACK, EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"

Environment = option_flags(
    set(SENSING) - {"canvas"},  # For a person, --trail takes the place of the canvas.
    "Environment",
    "None keeps the environment's default, or the run's value if you pass --run.",
    SearchFlags,
    ResizingFlags,
)
# Here --trials is a number, so an environment's own list of trials becomes --env-trials.
Environment = type(giving_way(Environment(), {"trials"}, "env"))
if TYPE_CHECKING:
    EnvironmentFlags = Any
else:
    EnvironmentFlags = Annotated[Environment, tyro.conf.OmitArgPrefixes]


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Play an environment in a browser, with the glimpses that an agent gets."""

    env: str | None = None
    """The environment's id. The default follows from --run or --root, or else is EvaDigits-v0."""
    run: str | None = None
    """A run folder or a shipped agent to compare with. You play its task, on the same pictures."""
    agent: str | None = None
    """Your own agent class, as FILE.py:CLASS, if the run was trained with one."""
    split: Literal["train", "val", "train+val", "test", "all"] | None = None
    """The split that the pictures come from. The default is test.
    all uses the whole of your own folder.
    """
    trials: int | None = None
    """The number of pictures for each participant. The default is 20, or all if there are fewer."""
    practice: int | None = None
    """The number of unscored practice trials, which use other pictures. The default is 3."""
    seed: int = 0
    """The seed that chooses the pictures, their first fixations, and each participant's order."""
    out: Path | None = None
    """A new folder for the results, or an existing experiment's folder to continue it.
    The default is a folder under runs/.
    """
    feedback: bool = True
    """After each trial, show the picture, the right answer and the paths."""
    trail: bool = True
    """Keep earlier glimpses on the screen. Without it a person must remember them, as agents do."""
    classroom: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """This machine's name or IPv4 address on your network, to let other machines connect."""
    port: int = 8470
    """The port to listen on. 0 picks a free one."""
    browser: bool = True
    """Open the page in this machine's browser."""
    environment: EnvironmentFlags = field(default_factory=Environment)


def main(arguments: Sequence[str]) -> None:
    flags = tyro.cli(Flags, args=arguments, prog="eva-gym play")
    from aiohttp import web

    from eva_gym.play.server import application
    from eva_gym.play.session import Session
    from eva_gym.play.store import open_store

    with _listening(flags) as listener:
        experiment = experiment_of(flags)
        folder = flags.out or _default_folder(experiment.settings())
        with closing(experiment.envs), open_store(folder, experiment) as store:
            host = socket.gethostname() if flags.classroom == EVERY_ADDRESS else flags.classroom
            link = f"http://{host or LOOPBACK}:{listener.getsockname()[1]}/{store.key}/"

            def introduce(person: Any) -> None:
                own = f"{link}#{person.token}"
                print(f"Participant {person.number}, {person.name}: {own}", file=sys.stderr)

            def announce(_: str) -> None:
                print(f"Play at {link}", flush=True)
                print(f"Each step is saved in {folder}. Press Ctrl+C to stop.", file=sys.stderr)
                if flags.browser:  # Use a thread, since a text-mode browser would block.
                    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

            session = Session(experiment, store, introduce)
            for participant in session.participants.values():
                introduce(participant.identity)
            app = application(session, classroom=bool(flags.classroom))
            web.run_app(app, sock=listener, print=announce, access_log=None, shutdown_timeout=1)
            print(_in_words(session, flags))


def experiment_of(flags: Flags) -> Any:
    from eva_gym.play.experiment import Experiment

    keywords = given(flags.environment) | ({"split": flags.split} if flags.split else {})
    if flags.run:
        agent, envs = _agent_and_environment(flags.run, flags, keywords)
    elif flags.agent:
        raise ValueError("--agent names the class of a run. Give --run too, or leave it out.")
    else:
        env = flags.env or (FOLDER_ENV if "root" in keywords else DEFAULT_ENV)
        # People get no reward, and a glimpse cost would make --no-stop an error.
        agent, envs = None, held_out_for(None, env, keywords | {"glimpse_cost": 0}, slots=1)
    if note := getattr(envs.unwrapped.core.source, "note", ""):
        print(note, file=sys.stderr)
    experiment = Experiment(
        envs, flags.trials, flags.practice, flags.seed, flags.feedback, flags.trail
    )
    if flags.run and agent:
        experiment.add_agent(Path(flags.run).resolve().name, agent, agent.deterministic)
    return experiment


def _agent_and_environment(run: str, flags: Flags, keywords: dict[str, Any]) -> tuple[Any, Any]:
    from eva_agents.runs.environment import env_id_of, environment_of

    if flags.env and without_module(flags.env) != env_id_of(run):
        raise ValueError(f"{run} plays {env_id_of(run)}, and not {flags.env}. Leave out --env.")
    eye = Eye(**{name: keywords[name] for name in EYE if name in keywords})
    reading: dict[str, Any] = {name: keywords.get(name) for name in ("bit_depth", "pages")}
    agent = AgentFlags(run, agent=flags.agent, eye=eye, **reading).load()
    for name in SENSING:
        if keywords.get(name, own := getattr(agent.spec, name)) != own:
            raise ValueError(
                f"{run} was trained with {name}={own}, and you must play the same task. Leave out "
                f"--{name.replace('_', '-')}, or --run."
            )
    return agent, environment_of(run, agent, **keywords)


def _listening(flags: Flags) -> socket.socket:
    if flags.classroom is not None and not flags.classroom.strip():
        raise ValueError("Give --classroom this machine's address, such as 192.168.1.20.")
    address = flags.classroom or LOOPBACK, whole_number("--port", flags.port, 0, 65535)
    try:
        listener = socket.create_server(address)
    except OSError as error:
        remedy = ", or give --classroom an address of this machine" if flags.classroom else ""
        raise OSError(
            f"The server cannot start: {error.strerror}. Choose another --port{remedy}."
        ) from error
    if flags.classroom and (own := listener.getsockname()[0]).startswith("127."):
        warnings.warn(
            f"Other machines cannot reach {own}. Give --classroom this machine's address on their "
            "network.",
            stacklevel=2,
        )
    return listener


def _default_folder(settings: dict[str, Any]) -> Path:
    """Name the folder after the settings, so that the same command continues the experiment."""
    return Path("runs", f"play-{settings['env']}-{digest(ascii(settings).encode()) % 2**24:06x}")


def _in_words(session: Any, flags: Flags) -> str:
    from eva_gym.play.store import FIXATIONS, PICTURES

    people, folder = session.participants.values(), session.store.folder
    trials, done = sum(len(each.scored) for each in people), sum(each.is_done for each in people)
    text = (
        f"{folder} holds {counted(trials, 'trial')} by {counted(len(people), 'participant')}, of "
        f"whom {done} finished. Repeat the command to go on."
    )
    if not trials:
        return text
    command = ["eva-gym", "gaze", "--root", folder / PICTURES, "--fixations", folder / FIXATIONS]
    return f"{text} To score them:\n{shlex.join(map(str, command))}"
