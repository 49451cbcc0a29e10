"""An experiment's folder. Every file in it is written atomically.

`pictures/` and `fixations/` are for `eva-gym gaze`. `private/` holds the links' keys and each
participant's trials, from which a restarted server resumes.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from eva_gym.basics.tables import as_csv
from eva_gym.basics.writing import PARTIAL, lock_or_refuse, replace_file
from eva_gym.play.encoding import encoded
from eva_gym.play.experiment import Experiment
from eva_gym.play.gaze_files import fixation_rows, picture_name
from eva_gym.play.trial import Trial

FORMAT_VERSION = 1
SETTINGS, PICTURES, FIXATIONS, PRIVATE = "experiment.json", "pictures", "fixations", "private"
KEY_BYTES = 12


@dataclass(frozen=True)
class Identity:
    number: int  # from 1, in order of joining; files are named by this, never by the name
    name: str
    token: str
    order: list[int]  # the pictures, the practice included


class Store:
    def __init__(self, folder: Path, experiment: Experiment) -> None:
        self.folder, self._experiment = folder, experiment
        self._private = folder / PRIVATE
        self._texts: dict[int, list[str]] = defaultdict(list)
        for name in (PICTURES, FIXATIONS):
            (folder / name).mkdir(exist_ok=True)
        for leftover in (folder / FIXATIONS).glob(f"*{PARTIAL}"):  # `gaze` would try to read it
            leftover.unlink()
        for index in experiment.scored:
            if not (file := folder / PICTURES / picture_name(index)).exists():
                replace_file(file, encoded(experiment.core.image(index)))
        if not (file := self._private / "link.json").exists():
            _write(file, {"key": secrets.token_urlsafe(KEY_BYTES)})
        self.key: str = _read(file, lambda key: key)

    def identities(self) -> list[Identity]:
        return [_read(file, Identity) for file in sorted(self._private.glob("*/identity.json"))]

    def add(self, name: str) -> Identity:
        """Add a participant, under a number that no existing file uses."""
        files = [*self._private.iterdir(), *(self.folder / FIXATIONS).iterdir()]
        number = 1 + max((int(file.stem) for file in files if file.stem.isdecimal()), default=0)
        token = secrets.token_urlsafe(KEY_BYTES)
        identity = Identity(number, name, token, self._experiment.order_for(number))
        self._folder_of(identity).mkdir()
        _write(self._folder_of(identity) / "identity.json", asdict(identity))
        return identity

    def trials_of(self, identity: Identity) -> list[Trial]:
        files = sorted(self._folder_of(identity).glob("trial-*.json"))
        trials = [_read(file, Trial) for file in files]
        if [trial.picture for trial in trials] != identity.order[: len(trials)]:
            raise _damaged(self._folder_of(identity))
        return trials

    def save(self, identity: Identity, trials: list[Trial]) -> None:
        """Store the last trial. Write the CSV first, so that it never lacks a finished trial."""
        scored = trials[len(self._experiment.practice) :]
        if scored and scored[-1].is_over:
            table = self.folder / FIXATIONS / f"{identity.number:04}.csv"
            replace_file(table, self._table(identity, scored).encode())
        _write(self._folder_of(identity) / f"trial-{len(trials):04}.json", asdict(trials[-1]))

    def _table(self, identity: Identity, scored: list[Trial]) -> str:
        """Return the CSV text. Earlier trials are cached, so that long experiments stay fast."""
        texts = self._texts[identity.number]
        del texts[len(scored) - 1 :]  # Drop the text of an answer that could not be stored.
        for number, trial in enumerate(scored[len(texts) :], len(texts) + 1):
            rows = fixation_rows(self._experiment, identity.name, number, trial)
            texts.append(as_csv(rows, header=number == 1))
        return "".join(texts)

    def _folder_of(self, identity: Identity) -> Path:
        return self._private / f"{identity.number:04}"


@contextmanager
def open_store(folder: Path, experiment: Experiment) -> Iterator[Store]:
    """Start an experiment in a new or empty folder, or resume the one that is there."""
    settings = json.loads(json.dumps({"format": FORMAT_VERSION, **experiment.settings()}))
    is_ours = (folder / SETTINGS).exists() or (folder / PRIVATE / ".lock").exists()
    if folder.is_file() or (not is_ours and any(folder.glob("*"))):
        raise FileExistsError(f"{folder} is not empty, and holds no experiment. Change --out.")
    (folder / PRIVATE).mkdir(mode=0o700, parents=True, exist_ok=True)
    refusal = f"Another eva-gym play is using {folder}. Stop it, or change --out."
    with lock_or_refuse(folder / PRIVATE / ".lock", refusal):
        if (folder / SETTINGS).exists():
            _check_same(folder, _read(folder / SETTINGS, dict), settings)
        else:
            _write(folder / SETTINGS, settings)
        yield Store(folder, experiment)


def _check_same(folder: Path, stored: dict[str, Any], given: dict[str, Any]) -> None:
    names = [name for name in given | stored if stored.get(name) != given.get(name)]
    changes = [
        f"{name} was {stored.get(name, 'the default')} and is now {given.get(name, 'the default')}"
        for name in names
        if name != "pictures"
    ]
    if names:
        raise ValueError(
            f"{folder} holds another experiment: {', '.join(changes) or 'its pictures differ'}. "
            "To go on with it, give the flags that it began with. Otherwise change --out."
        )


def _write(file: Path, content: dict[str, Any]) -> None:
    replace_file(file, f"{json.dumps(content)}\n".encode())


def _read(file: Path, kind: Callable[..., Any]) -> Any:
    try:
        return kind(**json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _damaged(file) from error


def _damaged(path: Path) -> ValueError:
    return ValueError(f"{path} is damaged. Restore it from a copy, or change --out.")
