"""Reading the model of an environment whose table is known to describe `step`."""

from itertools import chain
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from torchgail.environments import Env, is_unmodified
from torchgail.envs import TableEnv
from torchgail.errors import InputError
from torchgail.finite.model import FiniteMDP
from torchgail.spaces import Array, env_name

MAX_PAIRS = 10_000_000


def has_model(env: Env) -> bool:
    """Tell whether `env` does exactly what its transition table says."""
    core = env.unwrapped
    steps_from_table = any(
        isinstance(core, known)
        and all(
            getattr(getattr(core, method), "__func__", None) is getattr(known, method)
            for method in ("step", "reset")
        )
        for known in (TableEnv, FrozenLakeEnv, CliffWalkingEnv, TaxiEnv)
    )
    # A fickle passenger is hidden state that Taxi's table leaves out.
    return steps_from_table and is_unmodified(env) and not getattr(core, "fickle_passenger", False)


def read_model(env: Env) -> FiniteMDP | None:
    """Return the environment's model, or None where it has no trustworthy one."""
    if not has_model(env):
        return None
    core: Any = env.unwrapped
    states, actions = int(core.observation_space.n), int(core.action_space.n)
    if states * actions > MAX_PAIRS:
        raise InputError(
            f"{env_name(env)} has {states * actions:,} state-action pairs, and a model holds at "
            f"most {MAX_PAIRS:,}. Give it Box observations and train with q=critic."
        )
    if isinstance(core, TableEnv):
        columns = [np.ravel(column) for column in core.outcomes]
        pairs = np.repeat(np.arange(states * actions), core.outcomes.probs.shape[-1])
    else:
        rows = [core.P[state][action] for state in range(states) for action in range(actions)]
        columns = list(np.array(list(chain.from_iterable(rows)), float).T)
        pairs = np.repeat(np.arange(states * actions), [len(row) for row in rows])
    return _compress(np.array(core.initial_state_distrib, float), actions, pairs, columns)


def _compress(start: Array, actions: int, pairs: Array, columns: list[Array]) -> FiniteMDP:
    possible = columns[0] > 0
    probs, next_states, rewards, terminated = (column[possible] for column in columns)
    return FiniteMDP(
        start=start,
        offsets=np.searchsorted(pairs[possible], np.arange(len(start) * actions + 1)),
        probs=probs.astype(float),
        next_states=np.where(terminated, len(start), next_states).astype(np.int64),
        true_rewards=rewards.astype(float),
    )
