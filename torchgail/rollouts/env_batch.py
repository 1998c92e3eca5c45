"""Several environments behind one `reset` and `step`, with no autoreset."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torchgail.environments import Env, EnvSource, is_unmodified, make_env
from torchgail.envs import BatchedEnv, make_batched
from torchgail.errors import InputError
from torchgail.sections import Sampling
from torchgail.spaces import Array, Spaces
from torchgail.state import Stateful


class GymnasiumBatch(Stateful):
    """Steps each environment in turn.

    Environments cannot be saved in general. A checkpoint holds instead each one's random state at
    its last reset and its actions since, and `differ_from` repeats them.
    """

    saved = ("random_states", "actions")

    def __init__(self, envs: list[Env], spaces: Spaces, rng: np.random.Generator) -> None:
        self.envs, self.spaces, self.size = envs, spaces, len(envs)
        for env in envs:
            env.reset(seed=int(rng.integers(2**31)))
        self.random_states: list[Any] = [None] * len(envs)
        self.actions: list[list[int]] = [[] for _ in envs]

    def reset(self, mask: Array) -> Array:
        """Start new episodes where `mask` is true, and return their first rows."""
        observations = []
        for index in np.flatnonzero(mask).tolist():
            env = self.envs[index]
            self.random_states[index], self.actions[index] = env.np_random.bit_generator.state, []
            observations.append(env.reset()[0])
        return self.spaces.stack(observations)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Any]:
        """Return every environment's row, `terminated`, `truncated` and reward."""
        results = []
        for env, log, action in zip(self.envs, self.actions, actions.tolist(), strict=True):
            log.append(action)
            results.append(env.step(action))
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        rows = self.spaces.stack(observations)
        return rows, np.array(terminated, bool), np.array(truncated, bool), rewards

    def differ_from(self, inputs: Array) -> Array:
        """Repeat the saved episodes, and mark those that do not arrive at `inputs`."""
        observations, ended = [], np.zeros(self.size, bool)
        for index, env in enumerate(self.envs):
            env.np_random.bit_generator.state = self.random_states[index]
            observation = env.reset()[0]
            for action in self.actions[index]:
                observation, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    ended[index] = True
                    break
            observations.append(observation)
        differs = self.spaces.inputs(self.spaces.stack(observations)) != inputs
        return np.asarray(ended | differs.reshape(self.size, -1).any(1))


class CompiledBatch:
    """One of the batched environments of `torchgail.envs`, whose whole state is an array."""

    def __init__(self, env: BatchedEnv) -> None:
        self.env, self.size, self.reset = env, env.size, env.reset

    def step(self, actions: Array) -> tuple[Array, Array, Array, Any]:
        return *self.env.step(actions), None

    def differ_from(self, inputs: Array) -> Array:
        return np.zeros(self.size, bool)

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.env.state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.env.state = state["state"]


EnvBatch = GymnasiumBatch | CompiledBatch


def open_batch(
    source: EnvSource, env: Env, spaces: Spaces, sampling: Sampling, rng: np.random.Generator
) -> EnvBatch:
    """Return `sampling.chains` copies of `env`, which was made from `source`."""
    if isinstance(source, str) and sampling.batched and is_unmodified(env):
        compiled = make_batched(env.unwrapped, sampling.chains, rng)
        if compiled is not None:
            return CompiledBatch(compiled)
    envs = [env, *(make_env(source) for _ in range(sampling.chains - 1))]
    if len({id(each.unwrapped) for each in envs}) < len(envs):
        raise InputError(
            f"sampling.chains is {sampling.chains}, but each would step the same instance. Pass an "
            "id or a function that makes a new environment in each call, or use one chain."
        )
    return GymnasiumBatch(envs, spaces, rng)
