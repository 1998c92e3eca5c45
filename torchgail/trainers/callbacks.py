"""Callbacks for `trainer.train`. None of them touches training's weights or random stream.

Each is called as `callback(trainer, stats)`, in the order given. Put those that add to
`stats.metrics` first, then those that show it, and `Checkpoint` last.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from torchgail.errors import InputError
from torchgail.options import COUNT
from torchgail.state import has_state, loaded, state_of
from torchgail.trainers.base import BaseTrainer, StepStats


def is_due(trainer: BaseTrainer, every: int | None, usual_times: int) -> bool:
    """Tell whether to act now: each `every` iterations or `usual_times` a run, and at its end."""
    every = every or -(-trainer.iterations // usual_times)
    is_end = trainer.iteration in (trainer.iterations, trainer.stops_at)
    return is_end or trainer.iteration % every == 0


def checked_every(every: int | None) -> int | None:
    if every is not None:
        COUNT("every", every)
    return every


class ProgressBar:
    """Shows progress and the latest return: as a bar on a terminal, and otherwise in ten lines."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.note = ""

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        if "eval/return" in stats.metrics:
            self.note = f"return {stats.metrics['eval/return']:.4g}"
        done, total = stats.iteration, max(trainer.iterations, trainer.stops_at)
        if not sys.stderr.isatty():
            if is_due(trainer, None, 10):
                print(f"{done / total:4.0%}  iteration {done}/{total}  {self.note}", flush=True)
            return
        if self.bar is None:
            self.bar = tqdm(desc=trainer.name, total=total, initial=done - 1, dynamic_ncols=True)
        self.bar.set_postfix_str(self.note, refresh=False)
        self.bar.update()
        if done == trainer.stops_at or trainer.stopped:
            self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None


class Checkpoint:
    """Saves the trainer at intervals, when `train` returns, and when the environment fails.

    Args:
        every: Iterations between checkpoints. By default ten a run, and one every five minutes.
        callbacks: Other callbacks, whose `state_dict` is kept with the trainer's.
    """

    USUAL_SECONDS = 300

    def __init__(
        self, path: str | Path, every: int | None = None, callbacks: Iterable[Any] = ()
    ) -> None:
        self.path, self.every = Path(path), checked_every(every)
        self.callbacks = [callback for callback in callbacks if has_state(callback)]
        self.last_saved = time.monotonic()

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        is_late = self.every is None and time.monotonic() - self.last_saved > self.USUAL_SECONDS
        if trainer.stopped or is_late or is_due(trainer, self.every, 10):
            self.save(trainer)

    def save(self, trainer: BaseTrainer) -> None:
        trainer.save_checkpoint(self.path, [state_of(callback) for callback in self.callbacks])
        self.last_saved = time.monotonic()

    rescue = save

    def load(self, trainer: BaseTrainer) -> None:
        """Bring the trainer and the callbacks back to the last save."""
        states = trainer.load_checkpoint(self.path) or []
        try:
            for callback, state in zip(self.callbacks, states, strict=True):
                loaded(callback, state)
        except (KeyError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{self.path} was saved with other callbacks. Pass the same ones, in that order."
            ) from error
