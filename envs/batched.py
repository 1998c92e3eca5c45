"""The interface of batched environments."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .arguments import checked_integer


class BatchedEnv(ABC):
    """Copies of one environment stepped together, with no rewards, time limit or autoreset.

    `state` and the caller's `rng` determine everything that follows. Reset each copy before its
    first step and after it terminates.
    """

    start_bounds: ClassVar[NDArray[np.float64]]  # [k, 2]: the lowest and highest first state

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size = checked_integer("size", size, 1)
        self.rng = rng
        self._state = np.zeros((self.size, len(self.start_bounds)))

    @property
    def state(self) -> NDArray[np.float64]:
        """The live state, shape [size, k]. Assigning copies the values in."""
        return self._state

    @state.setter
    def state(self, state: NDArray[np.float64]) -> None:
        if np.shape(state) != self._state.shape:
            raise ValueError(
                f"A state of shape {np.shape(state)} does not fit this batch. "
                f"Use one of shape {self._state.shape}."
            )
        self._state = np.array(state, dtype=np.float64, order="C")

    def state_of(self, observations: NDArray[np.floating]) -> NDArray[np.float64]:
        return observations.astype(np.float64)

    def placed_at(self, observations: NDArray[np.floating]) -> Self:
        """Return a new batch, with one copy at each observation."""
        batch = type(self)(len(observations), self.rng)
        batch.state = self.state_of(observations)
        return batch

    @abstractmethod
    def reset(self, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Restart the copies in `mask` [size], and observe those alone: [mask.sum(), d]."""

    @abstractmethod
    def step(
        self, actions: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        """Return new arrays of observations [size, d], terminated [size] and truncated [size]."""
