"""Estimates of a network's slope and curvature in its weights, from a few points of Λ."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor

from torchgail.models.optimizer import flat_gradient
from torchgail.spaces import Array
from torchgail.theory.objective import Objective

TOLERANCE = 1e-3
CURVATURE_PAIRS = 12
SLOPE_PAIRS = 512
REACHES = (1.0, -1.0, 0.25, -0.25)  # Shares of Λ's radius.

# Maps the displacement x to a scalar that is differentiable in `Objective.weights`.
Function = Callable[[Tensor], Tensor]


def hessian_range(value: Tensor, weights: list[Tensor]) -> tuple[float, float]:
    """Return the lowest and highest eigenvalue of ∇²value, from within the true range."""
    slope = flat_gradient(value, weights, create_graph=True) if value.requires_grad else value
    if not slope.requires_grad:
        return 0.0, 0.0

    def times(vector: Array) -> Array:
        along = slope.dot(torch.from_numpy(vector).ravel().to(slope))
        return flat_gradient(along, weights, retain_graph=True).double().numpy()

    size = len(slope)
    start = np.random.default_rng(0).standard_normal(size)
    if not (norm := np.linalg.norm(times(start)) / np.linalg.norm(start)):
        return 0.0, 0.0
    if size <= 3:  # Too few for Lanczos iteration.
        extremes = np.linalg.eigvalsh([times(unit) for unit in np.eye(size)])
    else:  # Its tolerance is relative, so an eigenvalue of 0 must be moved away from there.
        shifted = LinearOperator((size, size), lambda x: times(x) + np.pi * norm * x, dtype=float)
        extremes = eigsh(shifted, 2, which="BE", v0=start, tol=TOLERANCE)[0] - np.pi * norm
    return float(extremes.min()), float(extremes.max())


def curvature_range(objective: Objective, function: Function) -> tuple[float, float]:
    """Return the extreme eigenvalues of a function's Hessian over the probed points of Λ."""
    points = _probes(objective, function)
    ranges = np.array([hessian_range(function(x), objective.weights) for x in points])
    return float(ranges.min()), float(ranges.max())


@torch.enable_grad()
def estimate_reward_curvature(objective: Objective) -> float:
    """Estimate L_r, the largest ‖∇²r(s, a)‖, from below."""
    rewards = _pair_rewards(objective, CURVATURE_PAIRS)
    return float(np.abs([curvature_range(objective, r) for r in rewards]).max())


def estimate_reward_slope(objective: Objective) -> float:
    """Estimate C_r = √Σᵢ max (∂r(s, a)/∂αᵢ)², from below."""
    largest = objective.zero()
    for reward in _pair_rewards(objective, SLOPE_PAIRS):
        for point in (objective.zero(), objective.trained):
            largest = largest.maximum(flat_gradient(reward(point), objective.weights).abs())
    return float(largest.norm())


def _probes(objective: Objective, function: Function) -> Iterator[Tensor]:
    """Yield α₀, the trainer's α, and points along the function's gradient at α₀.

    Random points would do worse: in many dimensions they barely move any one unit.
    """
    yield objective.zero()
    yield objective.trained
    slope = flat_gradient(function(objective.zero()), objective.weights).double()
    if slope.any():
        for reach in REACHES:
            yield slope * (reach * objective.radius / slope.norm())


def _pair_rewards(objective: Objective, most: int) -> Iterator[Function]:
    """Yield r(s, a) as a function of x, for a fixed choice of pairs and the absorbing state."""
    actions, pairs = objective.problem.spaces.num_actions, len(objective.expert) - 1

    def reward(row: int, entry: int, displacement: Tensor) -> Tensor:
        return objective.rewards(displacement, slice(row, row + 1))[entry]

    for pair in np.random.default_rng(0).permutation(pairs)[:most].tolist():
        yield partial(reward, *divmod(pair, actions))
    yield partial(reward, 0, -1)
