"""The choice of device and precision."""

import os
import platform
from typing import Any

import torch

from eva_gym.basics.checks import one_of


def choose_device(name: str | torch.device) -> torch.device:
    """Resolve a device name. "auto" prefers CUDA. Under torchrun, each process has its own GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"The device {name!r} cannot be used. Try 'cpu'. ({cause})") from error


def choose_precision(name: str, device: torch.device) -> str:
    """Resolve a precision. "auto" is bfloat16 only with hardware support, as emulation is slow."""
    one_of("precision", name, ("auto", "float32", "bfloat16"))
    if name != "auto":
        return name
    return "bfloat16" if has_bfloat16(device) else "float32"


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def describe(device: torch.device) -> dict[str, Any]:
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    return {"device": device.type, "name": name, "threads": torch.get_num_threads()}
