"""Copies of an environment, stepped in this process or shared out among workers."""

import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np

from torchgail.environments import Env, EnvSource, opened, wrappers
from torchgail.errors import EnvError, InputError, TorchgailError
from torchgail.spaces import Spaces, one_line
from torchgail.stepping import Seen, Stepper, observed, stacked_masks, stacked_rewards

CLOSING_SECONDS = 5

# How each copy is to start: from a seed, from a state of its generator, or None to go on.
Start = int | dict[str, Any] | None


class SerialPool:
    """Steps the chosen copies in turn. Imitation never reads their rewards."""

    def __init__(self, envs: Sequence[Env], spaces: Spaces, *, reads_rewards: bool) -> None:
        self.steppers, self.size = [Stepper(env, spaces) for env in envs], len(envs)
        self.spaces, self.reads_rewards = spaces, reads_rewards

    def reset(self, copies: list[int], starts: Sequence[Start]) -> tuple[Seen, list[Any]]:
        """Also returns the state that each copy's generator had before."""
        results, states = list[Any](), []
        for copy, start in zip(copies, starts, strict=True):
            stepper = self.steppers[copy]
            if isinstance(start, dict):
                stepper.env.np_random.bit_generator.state = start
            states.append(stepper.env.np_random.bit_generator.state)
            seed = {"seed": start} if isinstance(start, int) else {}
            results.append((stepper.reset(id(self), **seed)[0], 0.0, False, False, {}))
        return self._seen(copies, results), states

    def step(self, copies: list[int], actions: Sequence[Any]) -> Seen:
        steps = zip(copies, actions, strict=True)
        return self._seen(copies, [self.steppers[copy].step(action) for copy, action in steps])

    def was_lent(self) -> bool:
        """Tell whether something else, such as an evaluation, has reset the first copy."""
        return not self.steppers[0].is_held_by(id(self)) or self.left_at != self._fingerprint()

    def _fingerprint(self) -> Any:
        """A lone instance may be the user's own, and be played with no stepper."""
        if self.size > 1:
            return None
        env = self.steppers[0].env
        clocks = [x._elapsed_steps for x in wrappers(env) if isinstance(x, gym.wrappers.TimeLimit)]
        return clocks, repr(env.np_random.bit_generator.state)

    def _seen(self, copies: list[int], results: Sequence[Any]) -> Seen:
        self.left_at: Any = self._fingerprint()
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        return Seen(
            observed(observations, self.spaces),
            stacked_masks([self.steppers[copy].mask for copy in copies], self.spaces),
            np.array(terminated, bool),
            np.array(truncated, bool),
            stacked_rewards(rewards, are_read=self.reads_rewards),
        )


class WorkerPool:
    """A `SerialPool` in each process of an `AsyncVectorEnv`, with the same results as one."""

    def __init__(
        self, source: EnvSource, spaces: Spaces, size: int, workers: int, *, reads_rewards: bool
    ) -> None:
        self.spaces, self.size = spaces, size
        shares = np.array_split(np.arange(size), workers)
        makers = [partial(_Share, source, spaces, x.tolist(), reads_rewards) for x in shares]
        self.vector = gym.vector.AsyncVectorEnv(makers, shared_memory=False)
        try:
            self._ask("open", [], [])
        except BaseException:
            self.close()
            raise

    def reset(self, copies: list[int], starts: Sequence[Start]) -> tuple[Seen, list[Any]]:
        seen, states = zip(*self._ask("reset", copies, starts), strict=True)
        return self._joined(seen), list(chain.from_iterable(states))

    def step(self, copies: list[int], actions: Sequence[Any]) -> Seen:
        return self._joined(self._ask("step", copies, actions))

    def was_lent(self) -> bool:
        return False

    def close(self) -> None:
        """Let each worker close its environments, and kill any that does not."""
        vector, deadline = self.vector, time.monotonic() + CLOSING_SECONDS
        if vector.closed:
            return
        vector.closed = True  # Gymnasium's own way waits for ever on a worker that has died.
        for pipe in filter(None, vector.parent_pipes):
            with suppress(OSError):
                pipe.send(("close", None))
        for process in vector.processes:
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
        for pipe in filter(None, vector.parent_pipes):
            pipe.close()

    def _ask(self, *request: Any) -> list[Any]:
        if self.vector.closed:
            raise EnvError(
                "The workers have stopped. Build the trainer again, and load a checkpoint."
            )
        try:
            answers = self.vector.call("serve", *request)
        except BaseException as error:  # Answers may be under way, so the workers cannot go on.
            self.close()
            if not isinstance(error, EOFError | OSError):
                raise
            codes = {process.exitcode for process in self.vector.processes} - {0}
            raise EnvError(
                f"A worker died, with exit status {', '.join(map(str, codes))}; its environment "
                "may have crashed or run out of memory. Set sampling.workers=1 to look closer."
            ) from None
        for answer in answers:
            if isinstance(answer, TorchgailError):
                raise answer
        return [answer for answer in answers if answer is not None]

    def _joined(self, parts: Sequence[Seen]) -> Seen:
        masks = None
        if any(part.masks is not None for part in parts):
            unmasked = self.spaces.actions.unmasked
            masks = np.concatenate(
                [unmasked(len(x.rows)) if x.masks is None else x.masks for x in parts]
            )
        rows, _, *others = zip(*parts, strict=True)
        return Seen(np.concatenate(rows), masks, *map(np.concatenate, others))


class _Share(gym.Env[Any, Any]):
    """What a worker holds. It opens nothing until asked, since Gymnasium makes a spare one."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(
        self, source: EnvSource, spaces: Spaces, copies: list[int], reads_rewards: bool
    ) -> None:
        self.source, self.spaces, self.reads_rewards = source, spaces, reads_rewards
        self.copies, self.resources = copies, ExitStack()

    def serve(self, method: str, copies: list[int], arguments: list[Any]) -> Any:
        """Every worker gets the whole request. An error is sent back as the answer."""
        try:
            if method == "open":
                _detach()
                envs = open_copies(self.source, len(self.copies), self.resources)
                self.pool = SerialPool(envs, self.spaces, reads_rewards=self.reads_rewards)
            own = [
                (x - self.copies[0], y)
                for x, y in zip(copies, arguments, strict=True)
                if x in self.copies
            ]
            return getattr(self.pool, method)(*map(list, zip(*own, strict=True))) if own else None
        except TorchgailError as error:
            return error
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return EnvError(
                f"A worker's environment raised {type(error).__name__}: {one_line(error)} "
                f"({place.filename}, line {place.lineno}). Set sampling.workers=1 for a traceback."
            )

    def close(self) -> None:
        self.resources.close()


Pool = SerialPool | WorkerPool


def open_copies(
    source: EnvSource, count: int, resources: ExitStack, *open_already: Env
) -> list[Env]:
    """Make as many as it takes to have `count`, which `resources` will close."""
    envs = [*open_already]
    envs += [resources.enter_context(opened(source)) for _ in range(count - len(envs))]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise InputError(
            f"sampling.chains is {count}, but each would step the same instance. Pass an id or a "
            "function that makes a new environment in each call, or use one chain."
        )
    return envs


def _detach() -> None:
    """Leave signals to the parent, which saves before it stops, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(os, "setpgrp"):
        os.setpgrp()
    # A forked process would repeat its siblings' global generators, and may inherit a held lock.
    random.seed()
    np.random.seed()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    multiprocessing.current_process().daemon = False  # So that a simulator may start processes.
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        time.sleep(1)  # Time to close its environments, unless it is stuck in one.
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
