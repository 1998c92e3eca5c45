"""The two uses of a model's true reward: planning an expert and scoring a policy."""

import numpy as np

from torchgail.finite.model import FiniteMDP
from torchgail.spaces import Array

PLANNER_GAMMA = 0.99
TOLERANCE = 1e-10


def plan(model: FiniteMDP) -> Array:
    """Run value iteration, and return the greedy policy's probabilities, shape [S, A]."""
    rewards = model.expectation(model.true_rewards)
    values = np.zeros(model.num_states + 1)
    can_end = model.next_states.max() == model.num_states
    while True:
        q_values = rewards + PLANNER_GAMMA * (model.transitions @ values).reshape(rewards.shape)
        best = np.maximum.reduce(tuple(q_values.T))  # Far quicker than max(1) over few actions.
        change = best - values[:-1]
        values[:-1] = best
        # Where nothing ends, a change shared by all states leaves the greedy policy as it is.
        if (np.abs(change).max() if can_end else np.ptp(change)) <= TOLERANCE * np.abs(
            rewards
        ).max():
            break
    # Among actions that tie up to rounding, take the first, so that platforms agree.
    is_best = q_values >= best[:, None] - 1e-13 * np.abs(best[:, None])
    probs: Array = np.eye(model.num_actions)[is_best.argmax(1)]
    return probs


def exact_return(model: FiniteMDP, probs: Array, steps: int) -> tuple[float, float]:
    """Return the mean and standard deviation of the undiscounted return within `steps` steps."""
    size = model.num_states
    chance = model.probs * probs.ravel()[model.pairs]
    states = model.pairs // model.num_actions
    flow, paid_flow = (model.by_state(entries) for entries in (chance, chance * model.true_rewards))
    reward, square = (np.bincount(states, chance * model.true_rewards**k, size) for k in (1, 2))
    first, second = np.zeros(size), np.zeros(size)
    for _ in range(steps):
        first, second = reward + flow @ first, square + 2 * (paid_flow @ first) + flow @ second
    mean = model.start @ first
    return float(mean), float(np.sqrt(max(float(model.start @ second - mean**2), 0.0)))
