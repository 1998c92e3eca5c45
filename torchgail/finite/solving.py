"""Exact values and occupancies of a policy. Rewards and occupancies are pair vectors."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from torchgail.finite.model import FiniteMDP
from torchgail.spaces import Array

MAX_DENSE_STATES = 150
MAX_DIRECT_STATES = 1_000  # Beyond this, factors of a random graph fill in.


def action_values(
    model: FiniteMDP,
    probs: Array,
    rewards: Array,
    gamma: float,
    guess: Array | None = None,
    tolerance: float = 1e-12,
) -> Array:
    """Solve Q = r + γ P Π Q.

    Args:
        probs: π, shape [S, A].
        rewards: r, a pair vector.
        guess: An earlier Q, from which the iterative solver of a large model starts.
        tolerance: That solver's relative residual.

    Returns:
        Q, shape [S, A].
    """
    pair_rewards = rewards[:-1].reshape(probs.shape)
    state_rewards = np.append((probs * pair_rewards).sum(1), rewards[-1])
    if guess is not None:
        guess = np.append((probs * guess).sum(1), rewards[-1] / (1 - gamma))
    values = _solve(_bellman_matrix(model, probs, gamma), state_rewards, guess, tolerance)
    q_values: Array = pair_rewards + gamma * (model.transitions @ values).reshape(probs.shape)
    return q_values


def occupancy(model: FiniteMDP, probs: Array, gamma: float) -> Array:
    """Solve for ν(s, a) = (1 − γ) Σ γᵗ P(sₜ = s, aₜ = a), a pair vector that sums to 1."""
    restarts = (1 - gamma) * np.append(model.start, 0.0)
    states = _solve(_bellman_matrix(model, probs, gamma).T, restarts, None, 1e-12).clip(min=0)
    return np.append(states[:-1, None] * probs, states[-1])


def _bellman_matrix(model: FiniteMDP, probs: Array, gamma: float) -> Array | sparse.csr_array:
    """Build I − γ P_π over the states and the absorbing state."""
    size = model.num_states + 1
    entries = np.append(-gamma * model.probs * probs.ravel()[model.pairs], -gamma)
    columns = np.append(model.next_states, size - 1)
    if size <= MAX_DENSE_STATES:
        rows = np.append(model.pairs // model.num_actions, size - 1)
        flow = np.bincount(rows * size + columns, entries, size * size).reshape(size, size)
        return np.eye(size) + flow
    offsets = np.append(model.offsets[:: model.num_actions], len(entries))
    flow = sparse.csr_array((entries, columns, offsets), (size, size))
    return sparse.eye_array(size, format="csr") + flow


def _solve(
    matrix: Array | sparse.csr_array, target: Array, guess: Array | None, tolerance: float
) -> Array:
    solution: Array
    if isinstance(matrix, np.ndarray):
        return np.linalg.solve(matrix, target)
    if len(target) <= MAX_DIRECT_STATES:
        solution = linalg.spsolve(matrix, target)
        return solution
    if not np.isfinite(target).all():
        return target
    from torchgail.finite.gauss_seidel import gauss_seidel  # Imports numba.

    matrix = matrix.tocsr()
    sweeps = gauss_seidel(matrix)
    # BiCGSTAB is the quicker, but it can break down on nearly deterministic chains.
    for method, cycles in ((linalg.bicgstab, 500), (linalg.lgmres, 20)):
        with np.errstate(all="ignore"):
            solution, _ = method(matrix, target, guess, rtol=tolerance, maxiter=cycles, M=sweeps)
            residual = np.linalg.norm(matrix @ solution - target)
        if residual <= max(10 * tolerance, 1e-9) * np.linalg.norm(target):
            return solution
    # What defeats both is a chain that mixes slowly, such as a maze, and its factors stay sparse.
    solution = linalg.spsolve(matrix, target)
    return solution
