"""The sequential loops, compiled. They share one file because numba's cache tracks only that."""

import numba
import numpy as np
from numba import float64, int64

from torchgail.envs import compiled
from torchgail.spaces import Array

_RNG = numba.typeof(np.random.default_rng(0))
_INTS, _FLOATS, _TABLE = int64[::1], float64[::1], float64[:, ::1]
_MODEL = (_INTS, _FLOATS, _INTS)


@compiled(inline="always")
def _draw(probs: Array, first: int, stop: int, uniform: float) -> int:
    """Pick an index in [first, stop) by its probability, without unpredictable branches."""
    index = first
    for candidate in range(first, stop - 1):
        uniform -= probs[candidate]
        index += uniform >= 0
    return index


@compiled(int64(*_MODEL, _FLOATS, _TABLE, float64, int64, _INTS, _INTS, _RNG))
def run_chain(
    offsets: Array,
    probs: Array,
    next_states: Array,
    start_cdf: Array,
    policy: Array,
    gamma: float,
    horizon: int,
    position: Array,
    pairs: Array,
    rng: np.random.Generator,
) -> int:
    """Continue the restart chain P̃ = γP + (1 − γ)ζ for len(pairs) steps.

    Args:
        position: The state and the steps since its restart; updated. The state is −1 before a
            start, and S + s once absorbed from s.
        pairs: Receives the number of each visited pair, and S·A + s once absorbed from s.

    Returns:
        The steps taken outside the absorbing state.
    """
    absorbing, actions = policy.shape
    choices = policy.ravel()
    state, elapsed = position[0], position[1]
    simulated = 0
    for i in range(len(pairs)):
        if state < 0:
            state = np.searchsorted(start_cdf, rng.random() * start_cdf[-1], side="right")
            elapsed = 0
        uniform = rng.random()
        pair = absorbing * (actions - 1) + state
        if state < absorbing:
            pair = _draw(choices, state * actions, (state + 1) * actions, rng.random())
            # Given that it is below γ, uniform/γ is again uniform.
            reached = next_states[_draw(probs, offsets[pair], offsets[pair + 1], uniform / gamma)]
            state = reached if reached < absorbing else absorbing + state
            simulated += 1
            elapsed += 1
        pairs[i] = pair
        if uniform >= gamma or (elapsed >= horizon and state < absorbing):
            state = -1
    position[0], position[1] = state, elapsed
    return simulated


@compiled(int64(*_MODEL, _TABLE, _FLOATS, float64, _INTS, _TABLE, _RNG))
def estimate_q(
    offsets: Array,
    probs: Array,
    next_states: Array,
    policy: Array,
    rewards: Array,
    gamma: float,
    rollouts: Array,
    q_values: Array,
    rng: np.random.Generator,
) -> int:
    """Run Algorithm 2: draw T ~ Geom(1 − √γ), and sum γ^((t−1)/2) rₜ for t = 1, ..., T.

    The paper prints γ^(t/2), which is biased by a factor √γ.

    Args:
        rewards: A pair vector.
        rollouts: How many estimates to average for each action of each state, shape [S].
        q_values: Receives the averages, shape [S, A].

    Returns:
        The number of simulated steps.
    """
    absorbing, actions = policy.shape
    choices = policy.ravel()
    root = np.sqrt(gamma)
    simulated = 0
    for first in range(absorbing * actions):
        total = 0.0
        for _ in range(rollouts[first // actions]):
            pair, weight = first, 1.0
            total += rewards[pair]
            for remaining in range(rng.geometric(1 - root) - 1, 0, -1):
                state = next_states[_draw(probs, offsets[pair], offsets[pair + 1], rng.random())]
                simulated += 1
                weight *= root
                if state == absorbing:
                    total += weight * rewards[-1] * (1 - root**remaining) / (1 - root)
                    break
                pair = _draw(choices, state * actions, (state + 1) * actions, rng.random())
                total += weight * rewards[pair]
        q_values[first // actions, first % actions] = total / rollouts[first // actions]
    return simulated
