"""The picture files of a published benchmark, whose splits are fixed and are not regrouped."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from eva_gym.sources.download import Place
from eva_gym.sources.files import (
    Files,
    FileSource,
    ImageSize,
    Labelled,
    NativeFiles,
    decoded_files,
    size_of,
)
from eva_gym.sources.preparation import Preparation


def photographs(
    root: Path,
    chosen: Labelled,
    classes: Sequence[str],
    note: str,
    image_size: ImageSize,
    fit: str,
    data_dir: Place,
    boxes: Mapping[str, np.ndarray] | None = None,
) -> Files:
    """Return a source of everyday photographs, which keep their class when they are mirrored."""
    if not isinstance(image_size, int | str):
        raise ValueError(f"This data set's image_size is one side or native, not {image_size!r}.")
    size, preparation = size_of(image_size), Preparation(fit, pages="first")
    decoded = decoded_files(root, list(chosen), size, preparation, data_dir)
    arguments = root, chosen, classes, decoded, note, boxes
    source = FileSource(*arguments) if size else NativeFiles(*arguments, mixed=True)
    source.mirrorable = True
    return source
