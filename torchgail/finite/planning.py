"""The two uses of a model's true reward: planning an expert and scoring a policy."""

import numpy as np
from scipy import sparse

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
        if model.legal is not None:
            q_values[~model.legal] = -np.inf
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


def exact_return(model: FiniteMDP, probs: Array, steps: int) -> tuple[float, float, float]:
    """Return the mean and standard deviation of the undiscounted return within `steps` steps.

    The third number is the chance that an episode is still going by then.
    """
    size = model.num_states
    chance = model.probs * probs.ravel()[model.pairs]
    states = model.pairs // model.num_actions
    flow, paid_flow = (model.by_state(entries) for entries in (chance, chance * model.true_rewards))
    reward, square = (np.bincount(states, chance * model.true_rewards**k, size) for k in (1, 2))
    # Each state's chance of going on, and the first two moments of its return, one step further.
    advance = sparse.block_array(
        [
            [flow, None, None, None],
            [None, flow, None, reward[:, None]],
            [None, 2 * paid_flow, flow, square[:, None]],
            [None, None, None, np.ones((1, 1))],
        ],
        format="csr",
    )
    moments = np.concatenate([np.ones(size), np.zeros(2 * size), [1.0]])
    if size**2 < 3 * steps:
        moments = np.linalg.matrix_power(advance.toarray(), steps) @ moments
    else:
        for step in range(steps):
            moments = advance @ moments
            if step % 64 == 63 and model.start @ moments[:size] < 1e-14:
                break
    unfinished, mean, second = moments[:-1].reshape(3, size) @ model.start
    return float(mean), float(np.sqrt(max(second - mean**2, 0.0))), float(unfinished)
