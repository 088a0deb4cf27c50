"""A run's metrics for TensorBoard, by its own writer, which needs no torch."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nimmt_env.plumbing import writing


class TensorBoardLog:
    """tensorboardX would be shorter, but it waits for ever once the disk is full."""

    def __init__(self, folder: Path, steps: int) -> None:
        """What a killed run wrote after `steps` is hidden."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self._folder, self._event = folder, Event
        with writing(folder):
            self._writer = EventFileWriter(str(folder))
        self._add(steps + 1, session_log={"status": "START"})

    def write(self, steps: int, metrics: Mapping[str, Any]) -> None:
        try:
            values = [{"tag": str(tag), "simple_value": float(x)} for tag, x in metrics.items()]
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"Each of update.metrics must be one number ({error}).") from error
        self._add(steps, summary={"value": values})

    def _add(self, steps: int, **content: Any) -> None:
        with writing(self._folder):
            self._writer.add_event(self._event(wall_time=time.time(), step=steps, **content))
            self._writer.flush()

    def close(self) -> None:
        self._writer.close()
