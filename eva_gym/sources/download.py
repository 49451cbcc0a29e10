"""Where data sets are kept, and how a missing file gets there."""

import http.client
import os
import socket
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

TIMEOUT = 5  # seconds of silence after which the network counts as absent
Place = str | os.PathLike[str] | None


def data_root(data_dir: Place) -> Path:
    chosen = data_dir or os.environ.get("EVA_GYM_DATA") or platformdirs.user_cache_dir("eva-gym")
    return Path(chosen).expanduser()


def download(url: str, md5: str, target: Path) -> None:
    """Fetch a file once, however many processes ask. `target` appears only whole and checked."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _fetch(url, md5, target)
    except (OSError, RuntimeError, http.client.HTTPException) as error:
        # torchvision reports a wrong checksum as a RuntimeError.
        raise ConnectionError(
            f"Could not download {url} ({error}).\n"
            f"Fetch that file some other way and put it in {target.parent}, or set EVA_GYM_DATA "
            "to a folder that has it.\n"
            "To train with no download: eva-gym train eva --env EvaDigits-v0"
        ) from error


def damaged(path: Path, cause: object, url: str) -> ValueError:
    return ValueError(
        f"{path} is truncated or damaged ({cause}). Delete it, and it will be downloaded again, "
        f"or replace it from {url}"
    )


def _fetch(url: str, md5: str, target: Path) -> None:
    from torchvision.datasets.utils import download_url

    print(f"Downloading {url} to {target.parent}", file=sys.stderr)
    partial = target.with_name(f"{target.name}.partial")  # a killed process leaves only this
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # download_url takes no timeout
    try:
        download_url(url, partial.parent, partial.name, md5)
        partial.replace(target)
    finally:
        socket.setdefaulttimeout(usual_timeout)
        partial.unlink(missing_ok=True)
