"""TensorBoard's event files. Its own writer works in a thread, where a full disk ends in a traceback."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from stl_gym.files import writing


class Board:
    """A new event file in ``folder``."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"events.out.tfevents.{int(time.time())}.{os.getpid()}"
        self._append([Event(wall_time=time.time(), file_version="brain.Event:2")])

    def add(self, scalars: Iterable[tuple[str, float, int]]) -> None:
        """Each scalar is a tag, a value and a step."""
        self._append(
            Event(wall_time=time.time(), step=step, summary={"value": [{"tag": tag, "simple_value": value}]})
            for tag, value, step in scalars
        )

    def _append(self, events: Iterable[Event]) -> None:
        with writing(self._path), self._path.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())
