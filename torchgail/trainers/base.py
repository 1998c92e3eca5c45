"""What GAIL and behaviour cloning share: the driver loop, statistics and checkpoints."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from torchgail.archive import read_archive, write_archive
from torchgail.errors import InputError
from torchgail.models.policies import Policy
from torchgail.options import WHOLE
from torchgail.problem import Problem
from torchgail.snapshot import capture, restore
from torchgail.spaces import one_line


@dataclass(frozen=True, kw_only=True)
class StepStats:
    """What one iteration did.

    Attributes:
        iteration: The iterations finished, this one included.
        env_steps: The steps simulated for training so far.
        objective: F at the last reward step; for cloning, the log-likelihood.
        entropy: The policy's mean entropy at the visited states, before its step.
        kl: How far the step moved the policy, in mean KL at those states.
        reward_size: The root mean square of the learned reward over both sides' visits.
        metrics: What earlier callbacks measured at this iteration, such as `eval/return`.
    """

    iteration: int
    env_steps: int
    objective: float
    entropy: float
    kl: float
    reward_size: float
    metrics: dict[str, float] = field(default_factory=dict)


Callback = Callable[[Any, StepStats], object]


class BaseTrainer:
    saved: tuple[str, ...] = ("iteration", "train_seconds", "rng", "policy")

    name: str
    problem: Problem
    policy: Policy
    iterations: int

    def __init__(self) -> None:
        self.iteration = 0
        self.train_seconds = 0.0
        self.stopped = False

    @property
    def env_steps(self) -> int:
        return 0

    def step(self) -> StepStats:
        raise NotImplementedError

    def train(self, iterations: int | None = None, callbacks: Iterable[Callback] = ()) -> Self:
        """Finish the planned `self.iterations`, or run `iterations` more.

        After each one, every callback gets `(trainer, stats)` in turn.
        """
        if iterations is not None:
            WHOLE("iterations", iterations)
        last = self.iterations if iterations is None else self.iteration + iterations
        callbacks, self.stopped = list(callbacks), False
        while self.iteration < last and not self.stopped:
            stats = self.step()
            for callback in callbacks:
                callback(self, stats)
        return self

    def stop(self) -> None:
        """Make `train` return once the current iteration's callbacks have run."""
        self.stopped = True

    def save_checkpoint(self, path: str | Path, notes: Any = None) -> None:
        """Write everything that training needs to go on, with any plain data of yours."""
        write_archive(
            Path(path), "checkpoint", {**self._identity(), "state": capture(self), "notes": notes}
        )

    def load_checkpoint(self, path: str | Path) -> Any:
        """Continue from a checkpoint of a trainer built the same way, and return its notes."""
        checkpoint = read_archive(Path(path), "checkpoint", self.problem.device)
        before = copy.deepcopy(capture(self))
        try:
            for key, value in self._identity().items():
                if checkpoint[key] != value:
                    raise ValueError(f"its {key} is {checkpoint[key]}, not {value}")
            restore(self, checkpoint["state"])
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            restore(self, before)
            raise InputError(
                f"{path} comes from a trainer with other settings ({one_line(error)}). "
                "Build the trainer again with the settings that wrote it."
            ) from error
        return checkpoint["notes"]

    def _identity(self) -> dict[str, Any]:
        return {"algo": self.name, "gamma": self.problem.gamma}

    @contextmanager
    def _clock(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.train_seconds += time.perf_counter() - started
