"""A hash of an agent's code, which reveals when a stored result is outdated."""

import ast
import functools
import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).resolve().parents[1]


def code_fingerprint(agent: type) -> str | None:
    """Hash the class's module, and the modules that it uses from `eva_agents` or its own folder.

    Comments, docstrings and layout do not count. Return None if the class has no file, as in a
    notebook.
    """
    home = sys.modules.get(agent.__module__)
    if (file := _file_of(home)) is None:
        return None
    waiting, found = [home], dict[Path, str]()
    while waiting:
        module = waiting.pop()
        path = _file_of(module)
        if path and path not in found and _belongs(path, beside=file):
            found[path] = _without_prose(path.read_bytes())
            waiting += [_module_of(value) for value in list(vars(module).values())]
    return hashlib.sha256("".join(sorted(found.values())).encode()).hexdigest()[:16]


def _module_of(value: object) -> ModuleType | None:
    if inspect.isclass(value) or inspect.isfunction(value):
        return sys.modules.get(value.__module__)
    return value if inspect.ismodule(value) else None


def _file_of(module: ModuleType | None) -> Path | None:
    file = Path(vars(module).get("__file__") or "") if module else Path()
    return file.resolve() if file.suffix == ".py" and file.is_file() else None


def _belongs(path: Path, beside: Path) -> bool:
    if path.is_relative_to(PACKAGE):
        return path.name != "__init__.py"  # Its members depend on what has been imported so far.
    installed = "site-packages" in path.parts[len(beside.parent.parts) :]
    return path.is_relative_to(beside.parent) and not installed


@functools.cache
def _without_prose(source: bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_prose(line)]
    return ast.unparse(tree)


def _is_prose(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
