"""Remove absolute paths from records and tables, since those are shared and published."""

import re
import shlex
import zlib
from pathlib import PureWindowsPath
from typing import Any

_WORD = re.compile(r"(?:'[^']*'|\"[^\"]*\"|\S)+")  # of a command, with its quotation marks
_ABSOLUTE = re.compile(r"/|\\\\|[A-Za-z]:[/\\]")  # on any system, since records travel


def name_without_paths(name: str) -> str:
    """`eva --root /home/ann/pets` becomes `eva --root pets`."""

    def shortened(word: re.Match[str]) -> str:
        bare = re.sub("['\"]", "", word[0])
        flag, value = re.findall(r"^(--[\w.-]+=)?(.*)", bare)[0]
        return shlex.quote(flag + _last_part(value)) if _ABSOLUTE.match(value) else word[0]

    return _WORD.sub(shortened, name)


def without_paths(setting: Any) -> Any:
    """Shorten each path in nested settings. A checksum keeps files with one name apart."""
    if isinstance(setting, dict):
        return {key: without_paths(value) for key, value in setting.items()}
    if isinstance(setting, list | tuple):
        return [without_paths(value) for value in setting]
    if isinstance(setting, str) and _ABSOLUTE.match(setting):
        return f"{_last_part(setting)}, crc32 {zlib.crc32(ascii(setting).encode()):08x}"
    return setting


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # which takes both kinds of slash
