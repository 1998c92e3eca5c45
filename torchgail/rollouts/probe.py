"""Telling environments apart by what they do."""

import numpy as np

from torchgail.environments import Env
from torchgail.spaces import Array, Spaces

EPISODES, STEPS = 8, 6


def probe(env: Env) -> tuple[Array, int]:
    """Play a few fixed steps from one seed. Returns a summary of each, and how many there were.

    The environment keeps its random generator, but needs a `reset` afterwards.
    """
    spaces, own_rng, rng = Spaces.of(env), env.np_random, np.random.default_rng(0)
    seen, steps = np.zeros((EPISODES, STEPS, 2)), 0
    for episode in range(EPISODES):
        env.reset(seed=None if episode else 0)
        for time, action in enumerate(rng.integers(spaces.num_actions, size=STEPS).tolist()):
            observation, _, terminated, truncated, _ = env.step(action + spaces.first_action)
            inputs, steps = spaces.inputs(spaces.stack([observation])).ravel(), steps + 1
            seen[episode, time] = inputs @ np.cos(np.arange(len(inputs))), terminated
            if terminated or truncated:
                break
    env.np_random = own_rng
    return seen, steps


def are_alike(one: Array, other: Array) -> bool:
    """Compare two probes, allowing for the rounding of another machine."""
    return np.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)
