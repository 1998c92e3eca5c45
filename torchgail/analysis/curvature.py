"""Estimates of a network's slope and curvature in its weights, from a few points of Λ."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from torchgail.analysis.objective import Objective
from torchgail.models.optimizer import flatten, gradients

LANCZOS_STEPS = 30
CURVATURE_PAIRS, CURVATURE_STEPS = 12, 8
SLOPE_PAIRS = 512
REACHES = (1.0, -1.0, 0.25, -0.25)  # Shares of Λ's radius.

# Maps the displacement x to a scalar that is differentiable in `Objective.weights`.
Function = Callable[[Tensor], Tensor]


def hessian_range(value: Tensor, weights: list[Tensor], steps: int) -> tuple[float, float]:
    """Return the lowest and highest eigenvalue of ∇²value, by Lanczos iteration.

    Both converge from within the true range.
    """
    if not value.requires_grad:
        return 0.0, 0.0
    slope = flatten(torch.autograd.grad(value, weights, create_graph=True, materialize_grads=True))
    if not slope.requires_grad:
        return 0.0, 0.0
    vector = torch.from_numpy(np.random.default_rng(0).standard_normal(len(slope))).to(slope.device)
    basis, products = [], []
    for _ in range(min(steps, len(slope))):
        basis.append(vector / vector.norm())
        along = slope.double().dot(basis[-1])
        products.append(flatten(gradients(along, weights, keep_graph=True)).double())
        vector, known = products[-1], torch.stack(basis)
        for _ in range(2):  # Once leaves rounding errors that would grow.
            vector = vector - (known @ vector) @ known
        if vector.norm() <= 1e-6 * products[-1].norm():
            break
    eigenvalues = torch.linalg.eigvalsh(torch.stack(basis) @ torch.stack(products).T)
    return float(eigenvalues[0]), float(eigenvalues[-1])


def curvature_range(
    objective: Objective, function: Function, steps: int = LANCZOS_STEPS
) -> tuple[float, float]:
    """Return the extreme eigenvalues of a function's Hessian over the probed points of Λ."""
    points = _probes(objective, function)
    ranges = np.array([hessian_range(function(x), objective.weights, steps) for x in points])
    return float(ranges.min()), float(ranges.max())


@torch.enable_grad()
def estimate_reward_curvature(objective: Objective) -> float:
    """Estimate L_r, the largest ‖∇²r(s, a)‖, from below."""
    rewards = _pair_rewards(objective, CURVATURE_PAIRS)
    return float(np.abs([curvature_range(objective, r, CURVATURE_STEPS) for r in rewards]).max())


def estimate_reward_slope(objective: Objective) -> float:
    """Estimate C_r = √Σᵢ max (∂r(s, a)/∂αᵢ)², from below."""
    largest = objective.zero()
    for reward in _pair_rewards(objective, SLOPE_PAIRS):
        for point in (objective.zero(), objective.trained()):
            largest = largest.maximum(flatten(gradients(reward(point), objective.weights)).abs())
    return float(largest.norm())


def _probes(objective: Objective, function: Function) -> Iterator[Tensor]:
    """Yield α₀, the trainer's α, and points along the function's gradient at α₀.

    Random points would do worse: in many dimensions they barely move any one unit.
    """
    yield objective.zero()
    yield objective.trained()
    slope = flatten(gradients(function(objective.zero()), objective.weights)).double()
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
