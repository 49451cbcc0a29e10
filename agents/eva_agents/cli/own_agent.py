"""Import a user's agent class that the command line names. Run folders never name code."""

import importlib
import sys
from pathlib import Path
from typing import Any

FORM = "FILE.py:CLASS or MODULE:CLASS"


def own_class(name: str) -> Any:
    from eva_agents.core.agent import Agent

    place, _, attribute = name.rpartition(":")
    file = Path(place).expanduser()
    if not place or (file.suffix == ".py" and not file.is_file()):
        raise ValueError(f"Cannot find {name}. Name an agent of your own as {FORM}.")
    folder, module = (file.parent, file.stem) if file.suffix == ".py" else (Path(), place)
    sys.path.insert(0, str(folder.resolve()))  # as when Python runs it, so that its imports work
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ImportError as error:
        raise ValueError(f"Cannot import {place}: {error}. Name your agent as {FORM}.") from error
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise ValueError(f"{place} has no subclass of eva_agents.Agent called {attribute!r}.")
    return found
