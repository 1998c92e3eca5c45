"""Choosing a batched environment to stand in for Gymnasium's."""

from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

from .batched import BatchedEnv


def make_batched(env: gym.Env[Any, Any], size: int, rng: np.random.Generator) -> BatchedEnv | None:
    """Batch an unwrapped, unmodified CartPole, Acrobot or MountainCar; otherwise return None."""
    if not type(env).__module__.startswith("gymnasium.envs.classic_control."):
        return None  # without paying for numba's import
    from .classic_control import BATCHED_CLASSES

    for batched_class in BATCHED_CLASSES:
        if batched_class.reproduces(env):
            return batched_class(size, rng)
    return None


def load_batched_kernels() -> None:
    """Load the compiled kernels now, so that a timed `make_batched` does not have to."""
    import_module(".classic_control", __package__)
