"""TensorBoard curves that a checkpoint can rewind."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from torchgail.files import WriteError
from torchgail.state import Stateful
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.callbacks import checked_every, is_due

TRAINING_SCALARS = ("objective", "entropy", "kl", "reward_size", "env_steps")


class TensorBoardLog(Stateful):
    """Writes `stats.metrics`, and the training statistics under `train/`, by iteration.

    All events go to one file, and a checkpoint holds its length. Loading the checkpoint cuts off
    what was written later, so no reader sees a step twice.

    Args:
        every: Iterations between training statistics. By default at most 1,000 a run.
    """

    saved = ("length",)

    def __init__(self, folder: str | Path, every: int | None = None) -> None:
        self.path = Path(folder, "events.out.tfevents.torchgail")
        self.every = checked_every(every)

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        if is_due(trainer, self.every, 1000):
            stats.metrics.update({f"train/{key}": getattr(stats, key) for key in TRAINING_SCALARS})
        if stats.metrics:
            self.write(stats.iteration, stats.metrics)

    def write(self, iteration: int, scalars: Mapping[str, float]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        event = Event(wall_time=time.time(), step=iteration)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        with self._opened() as file:
            records = RecordWriter(file)
            if not file.tell():
                header = Event(wall_time=event.wall_time, file_version="brain.Event:2")
                records.write(header.SerializeToString())
            records.write(event.SerializeToString())

    @property
    def length(self) -> int:
        """The number of bytes that are safely on disk."""
        with self._opened() as file:
            os.fsync(file.fileno())
            return file.tell()

    @length.setter
    def length(self, length: int) -> None:
        with self._opened() as file:
            file.truncate(min(length, file.tell()))

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                yield file
        except OSError as error:
            raise WriteError(
                f"Cannot write {self.path}: {error.strerror or error}. The last checkpoint is "
                "intact. Free some space, then resume."
            ) from error
