"""Load an agent, its config and its results from a run folder."""

import json
import os
from pathlib import Path
from typing import Any

from eva_agents.core.agent import Agent
from eva_agents.core.building import build, weights_will_be_loaded
from eva_agents.core.hardware import choose_device
from eva_agents.core.registry import class_of
from eva_agents.core.spec import Spec
from eva_agents.runs import storage
from eva_agents.runs.configs import options_of
from eva_agents.runs.data import acquaint
from eva_agents.runs.folder import CONFIG, RESULT, WEIGHTS
from eva_agents.runs.places import found_from
from eva_agents.runs.upgrades import load_weights, upgraded

SHIPPED = Path(__file__).parents[1] / "shipped"


def load(
    run: str | os.PathLike[str], agent: type[Agent] | None = None, *, device: str = "cpu"
) -> Agent:
    """Load the agent from a run folder's last checkpoint, or a shipped agent by its name.

    Loading runs no code from the folder. For a class of your own, `register` it or pass it as
    `agent`.
    """
    path, config = _locate(run), read_config(run)
    if not (path / WEIGHTS).exists():
        raise FileNotFoundError(f"{path} has no {WEIGHTS} yet. Train it further, with --resume.")
    kind = agent or class_of(config["kind"])
    weights, record = storage.read_tensors(path / WEIGHTS)
    try:
        loaded = rebuild(
            kind, config["agent"], options_of(Spec, config["spec"] | record.get("sensing", {}))
        )
        load_weights(loaded, weights)
        loaded.fixations = config["recipe"].get("fixations", "learned")
        loaded.deterministic = config["recipe"].get("evaluation") != "sampled"
        loaded.phase = record.get("phase")
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(
            f"{path} does not fit the class {kind.__name__}. Load it with the class, and the "
            f"{CONFIG}, that it was trained with. ({error})"
        ) from error
    acquaint(loaded, path, config)
    return loaded.to(choose_device(device)).eval()


def rebuild(kind: str | type[Agent], options: Any, spec: Spec) -> Agent:
    """Build an agent from the options that a run saved, ready to receive its weights."""
    kind = class_of(kind) if isinstance(kind, str) else kind
    if options is not None and kind.config_type is not None:
        options = options_of(kind.config_type, options)
    token = weights_will_be_loaded.set(True)
    try:
        return build(kind, spec, options, seed=0)
    finally:
        weights_will_be_loaded.reset(token)


def read_config(run: str | os.PathLike[str], agent: type[Agent] | None = None) -> dict[str, Any]:
    path = _locate(run) / CONFIG
    return found_from(path.parent, upgraded(storage.read_json(path), path, agent))


def _locate(run: str | os.PathLike[str]) -> Path:
    shipped = {config.parent.name: config.parent for config in SHIPPED.glob(f"*/{CONFIG}")}
    path = Path(run).expanduser()
    if (path / CONFIG).is_file():
        return path
    if str(run) in shipped:
        return shipped[str(run)]
    inside = sorted(str(config.parent) for config in path.glob(f"*/{CONFIG}"))
    raise FileNotFoundError(
        f"{run} is not a run folder: it has no {CONFIG}. Give the folder that training named, "
        f"or one of: {', '.join([*inside[:10], *shipped])}."
    )


def read_result(run: str | os.PathLike[str]) -> dict[str, Any]:
    path = _locate(run) / RESULT
    if not path.exists():
        raise FileNotFoundError(f"{run} is not finished. Continue its training with --resume.")
    return storage.read_json(path)


def read_curves(run: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the logged points, without a last line that is still being written."""
    path = _locate(run) / storage.METRICS
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]
