"""The participants of a running experiment, and the reply to each of their messages."""

import unicodedata
from collections.abc import Callable
from typing import Any

from eva_gym.play.experiment import Experiment
from eva_gym.play.participant import Participant
from eva_gym.play.screens import Screen, Screens
from eva_gym.play.store import Identity, Store

MAX_PARTICIPANTS = 1000


class UnknownParticipant(ValueError):
    pass


class OutOfStep(ValueError):
    """Raised when a message responds to a screen that is no longer current."""


class Session:
    """A running experiment. It calls `joined` for each new participant."""

    def __init__(
        self, experiment: Experiment, store: Store, joined: Callable[[Identity], None]
    ) -> None:
        self._experiment, self.store, self._joined = experiment, store, joined
        self.screens = Screens(experiment)
        self.participants = {
            identity.token: Participant(identity, experiment, store)
            for identity in store.identities()
        }

    async def reply(self, kind: str, message: dict[str, Any]) -> Screen:
        """Handle a message that `messages.parsed` has checked, and return the next screen."""
        if kind == "join":
            return {"token": self._join(message["name"]).token}
        participant = self.participants.get(message["token"])
        if participant is None:
            raise UnknownParticipant("This link belongs to no participant. Enter a name to start.")
        async with participant.lock:
            if kind != "resume" and message["step"] != participant.step:
                raise OutOfStep("You had gone further, perhaps in another tab. Go on from here.")
            if kind == "look":
                await participant.look(message["target"], message["duration"], message["time"])
                return self.screens.after_look(participant)
            if kind == "answer":
                await participant.answer(message["answer"], message["duration"], message["time"])
            elif kind == "next":
                await participant.begin_trial()
            return self.screens.current(participant)

    def _join(self, name: str) -> Identity:
        if len(self.participants) >= MAX_PARTICIPANTS:
            raise ValueError(f"This experiment is full: it has {MAX_PARTICIPANTS:,} participants.")
        if any(_bare(each.identity.name) == _bare(name) for each in self.participants.values()):
            raise ValueError(
                "That name is taken, so choose another. If it is yours, ask the person who runs "
                "the experiment for your link."
            )
        identity = self.store.add(name)
        self.participants[identity.token] = Participant(identity, self._experiment, self.store)
        self._joined(identity)
        return identity


def _bare(name: str) -> str:
    """Normalise a name, so that names which `eva-gym gaze` would confuse compare as equal."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ").lstrip("'")
