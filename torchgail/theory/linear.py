"""The inner problem of a reward that is linear in α, solved exactly."""

from typing import Self

import numpy as np
import torch
from scipy import sparse

from torchgail.models.rewards import TableReward
from torchgail.spaces import Array
from torchgail.theory.objective import Objective

MAX_WEIGHTS = 2_000  # Except for a table, the Hessian is a dense matrix of this side.
FLATTEST = 1e-14  # Stands in for a zero eigenvalue, which leaves Λ to bound the maximiser.


class LinearProblem:
    """max over x in Λ of b·x − ½ xᵀHx, where r = Φx and b = Φᵀ(ν_E − ν_θ)/(1 − γ).

    Attributes:
        features: Φ, shape [pairs, weights]. A table's weights are in the order of its pairs.
        eigenvalues: Those of H = mI + Φᵀ diag(c) Φ, the Hessian of ψ.
        basis: Its eigenvectors, or None if H is diagonal.
    """

    def __init__(self, objective: Objective, strength: float, pair_weights: Array) -> None:
        self.objective, self.strength, self.pair_weights = objective, strength, pair_weights
        self.features = _features(objective)
        hessian = self.features.T @ sparse.diags_array(pair_weights) @ self.features
        self.basis: Array | None = None
        eigenvalues = hessian.diagonal()
        if hessian.count_nonzero() > np.count_nonzero(eigenvalues):
            eigenvalues, self.basis = np.linalg.eigh(hessian.toarray())
        self.eigenvalues: Array = np.maximum(strength + eigenvalues.clip(min=0), FLATTEST)

    @classmethod
    def of(cls, objective: Objective) -> Self | None:
        """Return None unless r is linear, ψ is quadratic and the Hessian fits in memory."""
        weights, reward = objective.penalty_weights(), objective.reward
        fits = type(reward) is TableReward or len(objective.origin) <= MAX_WEIGHTS
        return cls(objective, *weights) if weights and reward.is_linear and fits else None

    def maximize(self, learner: Array) -> tuple[float, Array]:
        """Return max F and its maximiser x, for the occupancy `learner`."""
        objective, eigenvalues, basis = self.objective, self.eigenvalues, self.basis
        slope = (objective.expert - learner) @ self.features / (1 - objective.problem.gamma)
        rotated = slope if basis is None else slope @ basis
        if objective.is_ball:
            best = _within_ball(rotated, eigenvalues, objective.radius)
        elif basis is None:
            best = np.clip(slope / eigenvalues, -objective.radius, objective.radius)
        else:
            best = _within_rotated_box(rotated, eigenvalues, basis, objective.radius)
        value = best @ (rotated - eigenvalues * best / 2)
        return float(value), best if basis is None else basis @ best


@torch.no_grad()
def _features(objective: Objective) -> sparse.csr_array:
    size = len(objective.origin)
    if type(objective.reward) is TableReward:
        return sparse.eye_array(size, format="csr")
    start, columns = objective.rewards(objective.zero()), []
    for index in range(size):
        unit = objective.zero()
        unit[index] = 1
        columns.append(sparse.csr_array((objective.rewards(unit) - start).numpy()[None]))
    return sparse.vstack(columns).T.tocsr()


def _within_ball(slope: Array, eigenvalues: Array, radius: float) -> Array:
    """Find x = b/(h + σ) with the least σ ≥ 0 that gives ‖x‖ ≤ radius.

    1/‖x‖ is concave in σ, so Newton's method climbs to the root without passing it.
    """
    shift = 0.0
    while True:
        best: Array = slope / (eigenvalues + shift)
        norm = np.linalg.norm(best)
        if not norm > radius * (1 + 1e-12):
            return best
        shift += (norm / radius - 1) * norm**2 / (best @ (best / (eigenvalues + shift)))


def _within_rotated_box(slope: Array, eigenvalues: Array, basis: Array, radius: float) -> Array:
    """Maximise over a box, with `slope` and the result in the coordinates of `basis`."""
    best: Array = slope / eigenvalues
    if np.abs(basis @ best).max() > radius:
        from scipy.optimize import lsq_linear

        root = np.sqrt(eigenvalues)
        bounds = (-radius, radius)
        best = lsq_linear((basis * root).T, slope / root, bounds, "bvls", tol=1e-14).x @ basis
    return best
