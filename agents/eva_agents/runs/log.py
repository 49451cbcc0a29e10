"""A run's curves, as JSON lines and as TensorBoard events, both against episodes trained."""

import io
import json
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from eva_agents.runs.storage import METRICS, writing

EVENTS = "events.out.tfevents."


class Log:
    """An unbuffered log, so that a checkpoint can record the exact sizes of its files."""

    def __init__(self, folder: Path, sizes: dict[str, int], episodes: int) -> None:
        """Truncate the files to `sizes`, which they had at the checkpoint after `episodes`."""
        self._folder = folder
        with writing(folder):
            for file in self._files():
                if file.name not in sizes:
                    file.unlink()
                elif file.stat().st_size > sizes[file.name]:
                    os.truncate(file, sizes[file.name])
        # A running TensorBoard needs a new file, and a notice to drop what it has read beyond.
        self._events = folder / f"{EVENTS}{time.time():.6f}"
        self._write(Event(file_version="brain.Event:2"))
        if episodes:
            self._write(Event(step=episodes + 1, session_log=SessionLog(status=SessionLog.START)))

    def sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self._files()}

    def scalars(self, episodes: int, values: dict[str, float]) -> None:
        path = self._folder / METRICS
        with writing(path), path.open("a", encoding="utf-8") as file:
            print(json.dumps({"episodes": episodes, **values}), file=file)
        self._write(*(Event(step=episodes, summary=summary.scalar(*x)) for x in values.items()))

    def picture(self, episodes: int, tag: str, rgb: np.ndarray) -> None:
        png = io.BytesIO()
        Image.fromarray(rgb).save(png, "PNG", compress_level=1)  # The default is far slower.
        height, width, _ = rgb.shape
        image = Summary.Image(
            height=height, width=width, colorspace=3, encoded_image_string=png.getvalue()
        )
        self._write(
            Event(step=episodes, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))
        )

    def hyperparameters(self, values: dict[str, Any]) -> None:
        plain = {k: v if isinstance(v, int | float | str) else str(v) for k, v in values.items()}
        # Given the experiment's summary too, TensorBoard would show one run's columns for all.
        _, start, _ = summary.hparams(plain, {})
        self._write(Event(summary=start))

    def _files(self) -> list[Path]:
        return [*self._folder.glob(METRICS), *self._folder.glob(f"{EVENTS}*")]

    def _write(self, *events: Event) -> None:
        with writing(self._events), self._events.open("ab") as file:
            records = RecordWriter(file)
            for event in events:
                event.wall_time = time.time()
                records.write(event.SerializeToString())
