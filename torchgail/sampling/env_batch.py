"""Several environments behind one `reset` and `step`, with no rewards and no autoreset."""

from typing import Any, Protocol

import numpy as np

from torchgail.environments import Env
from torchgail.spaces import Array, Spaces


class EnvBatch(Protocol):
    def reset(self, mask: Array) -> Array:
        """Start new episodes where `mask` is true, and return their first rows."""

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Return every environment's row, `terminated` and `truncated`."""


class GymnasiumBatch:
    """Steps each environment in turn.

    Environments cannot be saved in general. A checkpoint holds instead each one's random state at
    its last reset and its actions since, and `replay` repeats them.
    """

    saved = ("random_states", "actions")

    def __init__(self, envs: list[Env], spaces: Spaces, rng: np.random.Generator) -> None:
        self.envs, self.spaces = envs, spaces
        for env in envs:
            env.reset(seed=int(rng.integers(2**31)))
        self.random_states: list[Any] = [None] * len(envs)
        self.actions: list[list[int]] = [[] for _ in envs]

    def reset(self, mask: Array) -> Array:
        observations = []
        for index in np.flatnonzero(mask).tolist():
            env = self.envs[index]
            self.random_states[index], self.actions[index] = env.np_random.bit_generator.state, []
            observations.append(env.reset()[0])
        return self.spaces.stack(observations)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        results = []
        for env, log, action in zip(self.envs, self.actions, actions.tolist(), strict=True):
            log.append(action)
            results.append(env.step(action))
        observations, _, terminated, truncated, _ = zip(*results, strict=True)
        return (
            self.spaces.stack(observations),
            np.array(terminated, bool),
            np.array(truncated, bool),
        )

    def replay(self) -> tuple[Array, Array]:
        """Repeat the saved episodes. Returns the rows reached, and which episodes ended early."""
        observations, ended = [], np.zeros(len(self.envs), bool)
        for index, env in enumerate(self.envs):
            env.np_random.bit_generator.state = self.random_states[index]
            observation = env.reset()[0]
            for action in self.actions[index]:
                observation, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    ended[index] = True
                    break
            observations.append(observation)
        return self.spaces.stack(observations), ended


class CompiledBatch:
    """One of the batched environments of `torchgail.envs`, whose whole state is an array."""

    saved = ("state",)

    def __init__(self, env: Any) -> None:
        self.env, self.reset, self.step = env, env.reset, env.step

    @property
    def state(self) -> Array:
        state: Array = self.env.state
        return state

    @state.setter
    def state(self, state: Array) -> None:
        self.env.state = state
