"""Where data sets are kept, and how a missing file gets there."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

TIMEOUT = (5, 60)  # seconds to connect, and of silence after that
ATTEMPTS, PAUSE = 3, 1  # failed attempts in a row before a host is given up, and seconds between
Place = str | os.PathLike[str] | None


def data_root(data_dir: Place) -> Path:
    chosen = data_dir or os.environ.get("EVA_GYM_DATA") or platformdirs.user_cache_dir("eva-gym")
    return Path(chosen).expanduser()


def download(mirrors: Sequence[str], md5: str, target: Path) -> None:
    """Download a file once, even if several processes ask for it.

    `target` appears only when it is complete and verified. A partial download is kept, so that the
    next attempt, mirror or process resumes it.
    """
    partial, failures = target.with_name(f"{target.name}.partial"), []
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            for url in () if target.exists() else mirrors:
                if failure := _fetch(url, md5, partial):
                    failures.append(f"{url} ({failure})")
                else:
                    partial.replace(target)
                    break
    except OSError as error:
        failures.append(f"{mirrors[0]} ({error})")
    if not target.exists():
        tried = "\nnor ".join(failures)
        raise ConnectionError(
            f"Could not download {tried}.\n"
            f"Try again, or fetch that file some other way and put it in {target.parent}, or set "
            "EVA_GYM_DATA to a folder that has it.\n"
            "To train with no download: eva-gym train eva --env EvaDigits-v0"
        )


def damaged(path: Path, cause: object, url: str) -> ValueError:
    return ValueError(
        f"{path} is truncated or damaged ({cause}). Delete it, and it will be downloaded again, "
        f"or replace it from {url}"
    )


def _fetch(url: str, md5: str, partial: Path) -> str | None:
    """Complete `partial`, or return what went wrong."""
    import pooch
    from requests import RequestException

    print(f"Downloading {url} to {partial.parent}", file=sys.stderr)
    most = fruitless = 0
    while fruitless < ATTEMPTS:
        time.sleep(PAUSE * fruitless)
        with partial.open("ab") as file:
            had = file.tell()

            def start_over(response: Any, file: Any = file, **_: Any) -> None:
                if response.status_code in (200, 416):  # The host will not resume the download.
                    file.truncate(0)

            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={had}-"} if had else {})
            how = {"headers": headers, "timeout": TIMEOUT, "hooks": {"response": start_over}}
            try:
                pooch.HTTPDownloader(progressbar=True, chunk_size=2**14, **how)(url, file, None)
                failure = None
            except RequestException as error:
                failure = str(error)
        if pooch.file_hash(partial, "md5") == md5:
            return None
        if failure is None:
            partial.unlink()
            failure = "it arrived corrupted: its checksum is wrong"
            if not had:
                break
        size = partial.stat().st_size if partial.exists() else 0
        most, fruitless = max(most, size), 0 if size > max(most, had) else fruitless + 1
    return failure
