"""Identify images by their content, regardless of their names, order or storage."""

import hashlib
from typing import Any

import numpy as np

from eva_gym.basics.arrays import to_numpy

CHUNK_BYTES = 32 * 2**20


def digest(content: Any) -> int:
    """Return the first 64 bits of a buffer's SHA-256."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def digests_of(source: Any) -> np.ndarray | None:
    """Return a source's `digests` (N,), or hash its pixels. Return None if they are random."""
    if hasattr(source, "digests"):
        return source.digests

    def read(first: int, count: int) -> np.ndarray:
        indices = np.arange(first, min(first + count, len(source)))
        return np.ascontiguousarray(to_numpy(source[indices]))

    step = 1 if hasattr(source, "sizes") else max(1, CHUNK_BYTES // read(0, 1).nbytes)
    if not np.array_equal(read(0, min(step, 64)), read(0, min(step, 64))):
        return None
    images = (image for first in range(0, len(source), step) for image in read(first, step))
    return np.fromiter(map(digest, images), np.int64)


def fingerprint_of(source: Any, digests: np.ndarray | None) -> str:
    """Return a fingerprint of a source's images, labels and boxes that ignores their order."""
    labels = to_numpy(source.labels).astype(np.int64)
    # Prefer the files' digests, since decoded pixels vary slightly between decoder versions.
    columns = [getattr(source, "file_digests", 0 * labels if digests is None else digests), labels]
    if (objects := getattr(source, "objects", None)) is not None:
        columns.append([digest(np.float32(boxes).tobytes()) for boxes in objects])
    rows = np.array(columns, "<i8").T
    in_order = rows[np.lexsort(rows.T)].tobytes()
    return f"{len(rows)} images, {hashlib.sha256(in_order).hexdigest()[:12]}"
