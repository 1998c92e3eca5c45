"""Several environments behind one `reset` and `step`, with no autoreset."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from torchgail.environments import Env, EnvSource, is_unmodified
from torchgail.envs import BatchedEnv, make_batched
from torchgail.rollouts.pools import Pool, SerialPool, WorkerPool, open_copies
from torchgail.rollouts.vector_batch import VectorBatch
from torchgail.sections import Sampling
from torchgail.spaces import Array, Spaces
from torchgail.stepping import Seen
from torchgail.vectors import VectorView


class GymnasiumBatch:
    """A pool of environments, and what it takes to bring them back to where they are.

    Environments cannot be saved in general. A checkpoint holds instead each one's random state at
    its last reset and its actions since, and `recover` repeats them.

    Attributes:
        idle: Marks the copies whose next step is no transition, in a batch that has such steps.
    """

    idle = None

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self.pool, self.size, self.rng = pool, pool.size, rng
        self.copies = list(range(pool.size))
        self.random_states: list[Any] = [None] * pool.size
        self.actions: list[list[Any]] = [[] for _ in self.copies]
        self.is_loaded = self.was_lent = False
        self._seed()

    def reset(self, chosen: Array) -> tuple[Array, Array | None]:
        """Start new episodes where `chosen` is true, and return their first rows and masks."""
        copies = np.flatnonzero(chosen).tolist()
        seen, states = self.pool.reset(copies, [None] * len(copies))
        for copy, state in zip(copies, states, strict=True):
            self.random_states[copy], self.actions[copy] = state, []
        return seen.rows, seen.masks

    def step(self, actions: Array) -> Seen:
        for log, action in zip(self.actions, actions.tolist(), strict=True):
            log.append(action)
        return self.pool.step(self.copies, self.pool.spaces.actions.for_env(actions))

    def recover(self, inputs: Array, masks: Array) -> Array:
        """Mark the copies that are no longer at `inputs`, and update the others' `masks`."""
        was_lent, is_loaded = self._is_lent(), self.is_loaded
        self.is_loaded = self.was_lent = False
        if was_lent:
            self._seed()  # Or every episode after an evaluation would start alike.
        if was_lent or not is_loaded:
            return np.full(self.size, was_lent)
        spaces, lost = self.pool.spaces, np.zeros(self.size, bool)
        copies, time, reached = self.copies, 0, inputs.copy()
        seen = self.pool.reset(copies, self.random_states)[0]
        while True:
            reached[copies], lost[copies] = (
                spaces.inputs(seen.rows),
                seen.terminated | seen.truncated,
            )
            masks[copies] = True if seen.masks is None else seen.masks
            for copy in copies:  # An environment that has strayed may forbid what was done before.
                if next_action := self.actions[copy][time : time + 1]:
                    lost[copy] |= not spaces.actions.allows(masks[copy], next_action)
            if not (copies := [x for x in copies if len(self.actions[x]) > time and not lost[x]]):
                return np.asarray(lost | (reached != inputs).reshape(self.size, -1).any(1))
            seen = self.pool.step(
                copies, spaces.actions.for_env([self.actions[x][time] for x in copies])
            )
            time += 1

    def state_dict(self) -> dict[str, Any]:
        logs = {"random_states": self.random_states[:], "actions": [x[:] for x in self.actions]}
        return logs | {"was_lent": self._is_lent()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.random_states, self.actions = (
            state["random_states"][:],
            [x[:] for x in state["actions"]],
        )
        self.is_loaded, self.was_lent = True, state["was_lent"]

    def _is_lent(self) -> bool:
        return self.was_lent or (not self.is_loaded and self.pool.was_lent())

    def _seed(self) -> None:
        self.pool.reset(self.copies, [int(self.rng.integers(2**31)) for _ in self.copies])


class CompiledBatch:
    """One of the batched environments of `torchgail.envs`, whose whole state is an array."""

    idle = None

    def __init__(self, env: BatchedEnv) -> None:
        self.env, self.size, self.no_rewards = env, env.size, np.zeros(env.size)

    def reset(self, chosen: Array) -> tuple[Array, None]:
        return self.env.reset(chosen), None

    def step(self, actions: Array) -> Seen:
        rows, terminated, truncated = self.env.step(actions)
        return Seen(rows, None, terminated, truncated, self.no_rewards)

    def recover(self, inputs: Array, masks: Array) -> Array:
        return np.zeros(self.size, bool)

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.env.state.copy()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.env.state = state["state"]


EnvBatch = GymnasiumBatch | CompiledBatch | VectorBatch


def open_batch(
    source: EnvSource,
    env: Env,
    spaces: Spaces,
    sampling: Sampling,
    rng: np.random.Generator,
    resources: ExitStack,
    *,
    reads_rewards: bool,
) -> EnvBatch:
    """Return `sampling.chains` copies of `env`, which was made from `source`."""
    if isinstance(env, VectorView):
        return VectorBatch(env, spaces, rng, reads_rewards=reads_rewards)
    if isinstance(source, str) and sampling.batched and is_unmodified(env) and not reads_rewards:
        compiled = make_batched(env.unwrapped, sampling.chains, rng)
        if compiled is not None:
            return CompiledBatch(compiled)
    if (workers := min(sampling.workers, sampling.chains)) > 1:
        pool = WorkerPool(source, spaces, sampling.chains, workers, reads_rewards=reads_rewards)
        return GymnasiumBatch(resources.enter_context(closing(pool)), rng)
    envs = open_copies(source, sampling.chains, resources, env)
    return GymnasiumBatch(SerialPool(envs, spaces, reads_rewards=reads_rewards), rng)
