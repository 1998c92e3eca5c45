"""What GAIL and behaviour cloning share: the driver loop, statistics and checkpoints."""

import copy
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from torchgail.archive import read_archive, write_archive
from torchgail.environments import Env, EnvSource, opened
from torchgail.errors import EnvError, InputError
from torchgail.images import SAMPLED_IMAGES
from torchgail.models.networks import device_of, seeded_torch
from torchgail.models.policies import Policy
from torchgail.options import WHOLE
from torchgail.problem import Problem
from torchgail.spaces import one_line
from torchgail.state import Stateful
from torchgail.trainers.identity import expert_checksum, require_same
from torchgail.trainers.migration import comparable_identity, upgraded_state
from torchgail.trainers.settings import Settings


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


class BaseTrainer(Stateful):
    """A policy that `step` improves.

    Attributes:
        settings: Every setting, with the value that it took.
        iterations: How many `train` runs in all.
        stops_at: The iteration at which the current call of `train` will return.
        resources: What `close` closes: the environments and workers that were opened for it.
    """

    saved: ClassVar[tuple[str, ...]] = ("iteration", "train_seconds", "rng", "policy")

    name: str
    env: Env
    policy: Policy

    def __init__(self) -> None:
        self.iteration = self.stops_at = 0
        self.train_seconds = 0.0
        self.stopped = self.is_closed = False
        self.resources = ExitStack()
        weakref.finalize(self, self.resources.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close what was opened, but not an instance of yours. Saving still works afterwards."""
        self.is_closed = True
        self.resources.close()

    @contextmanager
    def _building(self, source: EnvSource) -> Iterator[None]:
        try:
            with self._clock():
                self.source, self.env = source, self.resources.enter_context(opened(source))
                yield
        except BaseException:
            self.close()
            raise

    def _adopt(self, problem: Problem, settings: Settings, expert: Any) -> None:
        self.problem, self.settings, self.expert_data = problem, settings, expert
        if problem.frames and expert is not None:  # The store has them all, each frame once.
            self.expert_data = expert.subsample(-(-len(expert) // SAMPLED_IMAGES))
        self.iterations, self.rng = settings.iterations, problem.rng
        self.identity = {"gamma": problem.gamma, "expert": expert_checksum(expert)}

    @property
    def has_converged(self) -> bool:
        """Whether further iterations could only do harm."""
        return False

    @property
    def env_steps(self) -> int:
        return 0

    def step(self) -> StepStats:
        raise NotImplementedError

    def train(self, iterations: int | None = None, callbacks: Iterable[Callback] = ()) -> Self:
        """Finish the planned `self.iterations`, or run `iterations` more.

        After each one, every callback gets `(trainer, stats)` in turn. If the environment
        fails, those with a `rescue(trainer)` method are called before the error goes on.
        """
        if iterations is not None:
            WHOLE("iterations", iterations)
        self.stops_at = self.iterations if iterations is None else self.iteration + iterations
        callbacks, self.stopped = list(callbacks), self.has_converged
        try:
            while self.iteration < self.stops_at and not self.stopped:
                stats = self.step()
                if self.has_converged:
                    self.stops_at, self.stopped = self.iteration, True
                for callback in callbacks:
                    callback(self, stats)
        except EnvError:
            for rescuer in callbacks:
                getattr(rescuer, "rescue", lambda _: None)(self)
            raise
        return self

    def stop(self) -> None:
        """Make `train` return once the current iteration's callbacks have run."""
        self.stopped = True

    def save_checkpoint(self, path: str | Path, notes: Any = None) -> None:
        """Write everything that training needs to go on, with any plain data of yours."""
        contents = {"algo": self.name, **self.identity, "state": self.state_dict(), "notes": notes}
        write_archive(Path(path), "checkpoint", contents, compress=self.settings.images)

    def load_checkpoint(self, path: str | Path) -> Any:
        """Continue from a checkpoint of a trainer built the same way, and return its notes."""
        checkpoint, version = read_archive(Path(path), "checkpoint", device_of(self.policy))
        if version < 4 and self.settings.images:
            raise InputError(
                f"{path} comes from torchgail 0.3 or earlier, which took images as lists of "
                "numbers. Build the trainer with images=False to go on from it."
            )
        before = None
        try:
            identity = comparable_identity(self.identity, version, self.env, self.problem.spaces)
            require_same(checkpoint, {"algo": self.name, **identity})
            before = copy.deepcopy(self.state_dict())
            self.load_state_dict(
                upgraded_state(checkpoint["state"], before, version, self.problem.spaces)
            )
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            if before is not None:
                self.load_state_dict(before)
            raise InputError(
                f"{path} comes from a trainer with other settings ({one_line(error)}). "
                "Build the trainer again with the environment, expert and settings that wrote it."
            ) from error
        return checkpoint["notes"]

    @contextmanager
    def _stepping(self) -> Iterator[None]:
        """Time an iteration. Dropout and users' parts draw from torch, so seed that too."""
        if self.is_closed:
            raise InputError(
                "This trainer is closed. Build another, and load a checkpoint to go on."
            )
        seed = (self.rng.bit_generator.state["state"]["state"] + self.iteration) % 2**63
        with self._clock(), torch.enable_grad(), seeded_torch(seed, self.problem.device):
            yield

    @contextmanager
    def _clock(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.train_seconds += time.perf_counter() - started
