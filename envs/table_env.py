"""A finite environment that steps from arrays, so its model is exactly what `step` does."""

from typing import Any, NamedTuple, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

MAX_OUTCOMES = 20_000_000  # at 25 bytes each, tables of 500 MB


class Outcomes(NamedTuple):
    """What each action can lead to. Every array has shape [states, actions, branches].

    Branches may share a next state, and may have probability zero.
    """

    probs: NDArray[np.float64]
    next_states: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]


def check_table_size(states: int, actions: int, branches: int, remedy: str) -> None:
    """Refuse a table that is too large, before any of it is allocated."""
    if states * actions * branches > MAX_OUTCOMES:
        raise ValueError(
            f"{states:,} states × {actions:,} actions × {branches:,} branches is over the limit "
            f"of {MAX_OUTCOMES:,} outcomes in a table. {remedy}"
        )


class TableEnv(gym.Env[Any, Any]):
    """A finite MDP whose observation is the index of its state.

    Args:
        outcomes: The transitions and their rewards.
        initial_state_distrib: Where episodes start, shape [states].
        max_steps: The step at which an episode is truncated, or None for no limit.
    """

    def __init__(
        self,
        outcomes: Outcomes,
        initial_state_distrib: NDArray[np.float64],
        max_steps: int | None = None,
    ) -> None:
        _check_tables(outcomes, initial_state_distrib)
        self.outcomes = outcomes
        self.initial_state_distrib = initial_state_distrib
        self.max_steps = max_steps
        states, actions, _ = outcomes.probs.shape
        self.observation_space = gym.spaces.Discrete(states)
        self.action_space = gym.spaces.Discrete(actions)
        self.state: int | None = None
        self._elapsed_steps = 0
        # Summed once, so that a reset costs a binary search however many states there are.
        self._initial_cdf = initial_state_distrib.cumsum()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self._draw(self._initial_cdf)
        self._elapsed_steps = 0
        return self.state, {}

    def step(self, action: SupportsIndex) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise gym.error.ResetNeeded("No episode has started. Call reset before step.")
        if not self.action_space.contains(action):
            raise ValueError(f"Action {action!r} is not valid. Use one of {self.action_space}.")
        probs, next_states, rewards, terminated = self.outcomes
        pair = self.state, int(action)
        branch = (*pair, self._draw(probs[pair].cumsum()))
        self.state = int(next_states[branch])
        self._elapsed_steps += 1
        truncated = self.max_steps is not None and self._elapsed_steps >= self.max_steps
        return self.state, float(rewards[branch]), bool(terminated[branch]), truncated, {}

    def _draw(self, cdf: NDArray[np.float64]) -> int:
        # Scaling by the total keeps the index in range when rounding leaves it short of 1.
        return int(cdf.searchsorted(self.np_random.random() * cdf[-1], side="right"))


def _check_tables(outcomes: Outcomes, initial_state_distrib: NDArray[np.float64]) -> None:
    shapes = [table.shape for table in outcomes]
    shape = shapes[0]
    if len(shape) != 3 or len(set(shapes)) > 1 or initial_state_distrib.shape != shape[:1]:
        raise ValueError(
            f"The outcomes have shapes {shapes} and initial_state_distrib has shape "
            f"{initial_state_distrib.shape}. Use [states, actions, branches] and [states]."
        )
    for name, probs in ("probs", outcomes.probs), ("initial_state_distrib", initial_state_distrib):
        if (probs < 0).any() or not np.allclose(probs.sum(axis=-1), 1):
            raise ValueError(
                f"{name} does not hold probabilities. "
                "Make it non-negative, with a sum of 1 along its last axis."
            )
    if outcomes.next_states.min() < 0 or outcomes.next_states.max() >= shape[0]:
        raise ValueError(f"next_states names a missing state. Use 0 to {shape[0] - 1}.")
