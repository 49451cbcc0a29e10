"""Stop training in the middle of an epoch, as Ctrl-C would."""

import contextlib
from unittest import mock

from eva_agents.training.learner import Learner


@contextlib.contextmanager
def cut_after(updates):
    update, calls = Learner.update, iter(range(updates))

    def update_or_stop(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return update(*arguments)

    with (
        mock.patch.object(Learner, "update", update_or_stop),
        contextlib.suppress(KeyboardInterrupt, SystemExit),
    ):
        yield
