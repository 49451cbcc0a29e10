"""Files that are replaced whole or not at all, and tensors that are checked when read."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from eva_agents.core.episodes import Tensors
from eva_gym.basics.writing import replace_file as replace_whole

FORMAT_VERSION = 3
METRICS = "metrics.jsonl"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"Could not write {path}: {error.strerror or error}. The last checkpoint, if there "
            "is one, is intact. Free some space or fix the permissions, then use --resume."
        ) from error


def replace_file(path: Path, content: bytes) -> None:
    with writing(path):
        replace_whole(path, content)


def write_json(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT_VERSION, **record}, indent=2)
    replace_file(path, f"{text}\n".encode())


def read_json(path: Path) -> dict[str, Any]:
    return _versioned(path.read_bytes(), path)


def write_tensors(path: Path, tensors: Tensors, record: dict[str, Any]) -> None:
    """Write tensors as safetensors, which hold no code, with a JSON record and a checksum."""
    tensors = {name: t.detach().cpu().contiguous().clone() for name, t in tensors.items()}
    text = json.dumps({"format": FORMAT_VERSION, **record})
    metadata = {"record": text, "sha256": checksum(tensors, text)}
    replace_file(path, safetensors.torch.save(tensors, metadata))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            names, metadata = file.keys(), file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except SafetensorError as error:
        raise damaged(path, error) from error
    text = metadata.get("record", "")
    if metadata.get("sha256") != checksum(tensors, text):
        raise damaged(path, "its checksum is wrong")
    return tensors, _versioned(text, path)


def damaged(path: Path, cause: object) -> ValueError:
    return ValueError(
        f"{path} is damaged ({cause}). Restore it from a copy, or train again in a new folder."
    )


def _versioned(text: str | bytes, path: Path) -> dict[str, Any]:
    try:
        record = json.loads(text)
        version = int(record.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, "it is not one of eva-gym's JSON records") from error
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has the newer format {version}. Upgrade eva-gym to read it.")
    return record


def checksum(tensors: Tensors, text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        digest.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
