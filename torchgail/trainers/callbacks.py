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

from torchgail.analysis.comparison import ExpertBaseline
from torchgail.analysis.evaluation import Evaluator
from torchgail.environments import EnvSource
from torchgail.errors import InputError
from torchgail.options import COUNT
from torchgail.snapshot import capture, restore
from torchgail.trainers.base import BaseTrainer, StepStats


def is_due(trainer: BaseTrainer, every: int | None, usual_times: int) -> bool:
    """Tell whether to act now: each `every` iterations or `usual_times` a run, and at its end."""
    every = every or -(-trainer.iterations // usual_times)
    return trainer.iteration % every == 0 or trainer.iteration == trainer.iterations


def checked_every(every: int | None) -> int | None:
    if every is not None:
        COUNT("every", every)
    return every


class Evaluate:
    """Adds `eval/return`, `eval/expert_return` and `eval/occupancy_tv` to `stats.metrics`.

    Args:
        env: An id, a function that makes the environment, or an instance of its own.
        every: Iterations between evaluations. By default 20 a run if exact, and otherwise 10.
        episodes: How many to play each time, where there is no model.
        expert: Whom to compare with. By default, what the trainer learns from.

    Attributes:
        curve: The iteration, training steps and return of each evaluation.
    """

    saved = ("curve",)

    def __init__(
        self, env: EnvSource, every: int | None = None, episodes: int = 5, expert: Any = None
    ) -> None:
        COUNT("episodes", episodes)
        self.evaluator, self.every, self.episodes = Evaluator(env), checked_every(every), episodes
        self.expert = expert
        self.curve: list[list[float]] = []
        self._baseline: ExpertBaseline | None = None

    def __call__(self, trainer: Any, stats: StepStats) -> None:
        if is_due(trainer, self.every, 10 if self.evaluator.model is None else 20):
            stats.metrics.update(self.measure(trainer))

    def baseline(self, trainer: Any) -> ExpertBaseline:
        if self._baseline is None:
            expert = trainer.expert_data if self.expert is None else self.expert
            self._baseline = ExpertBaseline(expert, self.evaluator, trainer.problem.gamma)
        return self._baseline

    def measure(self, trainer: Any) -> dict[str, float]:
        if (
            self.evaluator.model is None
            and self.evaluator.envs[0].unwrapped is trainer.env.unwrapped
        ):
            raise InputError(
                "Evaluating on the instance that training steps would cut its episodes. "
                "Give Evaluate an id, a factory or a second instance."
            )
        baseline = self.baseline(trainer)
        mean = self.evaluator(trainer.policy, self.episodes, seed=trainer.iteration).mean
        self.curve.append([trainer.iteration, trainer.env_steps, mean])
        metrics = {
            "eval/return": mean,
            "eval/expert_return": baseline.mean_return,
            "eval/occupancy_tv": baseline.occupancy_tv(trainer.policy),
        }
        return {name: value for name, value in metrics.items() if value is not None}


class ProgressBar:
    """Shows progress and the latest return: as a bar on a terminal, and otherwise in ten lines."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.note = ""

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        if "eval/return" in stats.metrics:
            self.note = f"return {stats.metrics['eval/return']:.4g}"
        done, total = stats.iteration, trainer.iterations
        if not sys.stderr.isatty():
            if is_due(trainer, None, 10):
                print(f"{done / total:4.0%}  iteration {done}/{total}  {self.note}", flush=True)
            return
        if self.bar is None:
            self.bar = tqdm(desc=trainer.name, total=total, initial=done - 1, dynamic_ncols=True)
        self.bar.set_postfix_str(self.note, refresh=False)
        self.bar.update()
        if done == total or trainer.stopped:
            self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None


class Checkpoint:
    """Saves the trainer at intervals, when it finishes and when it is stopped.

    Args:
        every: Iterations between checkpoints. By default ten a run, and one every five minutes.
        callbacks: Other callbacks, whose attributes named in `saved` are kept with the trainer's.
    """

    USUAL_SECONDS = 300

    def __init__(
        self, path: str | Path, every: int | None = None, callbacks: Iterable[object] = ()
    ) -> None:
        self.path, self.every = Path(path), checked_every(every)
        self.callbacks = [callback for callback in callbacks if hasattr(callback, "saved")]
        self.last_saved = time.monotonic()

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        is_late = self.every is None and time.monotonic() - self.last_saved > self.USUAL_SECONDS
        if trainer.stopped or is_late or is_due(trainer, self.every, 10):
            self.save(trainer)

    def save(self, trainer: BaseTrainer) -> None:
        trainer.save_checkpoint(self.path, [capture(callback) for callback in self.callbacks])
        self.last_saved = time.monotonic()

    def load(self, trainer: BaseTrainer) -> None:
        """Bring the trainer and the callbacks back to the last save."""
        states = trainer.load_checkpoint(self.path) or []
        try:
            for callback, state in zip(self.callbacks, states, strict=True):
                restore(callback, state)
        except (KeyError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{self.path} was saved with other callbacks. Pass the same ones, in that order."
            ) from error
