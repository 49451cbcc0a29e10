"""The public surface of whichever eva-gym is imported: names, arguments, ids and flags."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import re

import gymnasium as gym

import eva_agents
from eva_agents import cli

MODULES = ("eva_gym", "eva_gym.gaze", "eva_agents", "eva_agents.analysis")
SB3_CONFIGS = ("ALGORITHMS", "Sb3Config", "Sb3Recipe")


def public_objects():
    for name in MODULES:
        module = importlib.import_module(name)
        yield from ((f"{name}:{each}", getattr(module, each)) for each in module.__all__)
    configs = importlib.import_module("eva_agents.sb3.configs")
    yield from ((f"eva_agents.sb3.configs:{each}", getattr(configs, each)) for each in SB3_CONFIGS)
    yield "eva_agents.cli:main", cli.main


def own_members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("eva_")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith("_")})


def arguments(function):
    """Each as its name, its kind, and whether it must be given."""
    return [
        [each.name, each.kind.name, each.default is each.empty and "VAR" not in each.kind.name]
        for each in inspect.signature(function).parameters.values()
    ]


def signatures():
    found = {}
    for name, thing in public_objects():
        found[name] = arguments(thing) if callable(thing) else []
        if isinstance(thing, type):
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            for member in {*own_members(thing)} - {each.name for each in fields}:
                value = getattr(thing, member)
                found[f"{name}.{member}"] = arguments(value) if inspect.isroutine(value) else []
    return dict(sorted(found.items()))


def flags(*command):
    """Those that `--help` lists."""
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        cli.main([*command, "--help"])
    lines = re.findall(r"^[│ ] (--\w[\w.-]*)(?:, (--\w[\w.-]*))?", text.getvalue(), re.MULTILINE)
    return sorted({flag for line in lines for flag in line if flag})


def options(kind, preset):
    return [dataclasses.asdict(each) for each in eva_agents.preset(kind, preset)]


def environments():
    ids = [name for name in gym.registry if name.startswith("Eva")]
    return {name: gym.spec(name).kwargs for name in ids}
