"""The inner problem of a nonlinear reward, solved as far as local ascent can."""

from collections import deque

import torch
from torch import Tensor

from torchgail.models.optimizer import flat_gradient
from torchgail.spaces import Array
from torchgail.theory.objective import Objective

EVALUATIONS = 200
TOLERANCE = 1e-7


@torch.enable_grad()
def search_maximum(objective: Objective, learner: Array) -> tuple[float, bool]:
    """Run spectral projected gradient ascent from the better of α₀ and the trainer's α.

    Returns:
        The largest F found, and whether strong concavity proves that it is the maximum.
    """

    def evaluate(displacement: Tensor) -> tuple[float, Tensor, Tensor]:
        value = objective.value(displacement, learner)
        slope = flat_gradient(value, objective.weights).double()
        return float(value.detach()), displacement, slope

    starts = (objective.zero(), objective.project(objective.trained))
    value, point, slope = max(map(evaluate, starts), key=lambda start: start[0])
    modulus = objective.modulus(objective.reward.curvature_bound)
    # Comparing with the worst of the recent values lets the long spectral steps through.
    best, recent, step_size = value, deque([value], maxlen=10), 1e-3
    for _ in range(EVALUATIONS):
        if modulus:
            # F(y) ≤ F(x) + ∇F·(y − x) − μ/2 ‖y − x‖², and this y maximises the right side.
            reach = objective.project(point + slope / modulus) - point
            if reach.dot(slope - modulus / 2 * reach) <= TOLERANCE * min(1.0, max(best, 1e-3)):
                return best, True
        value, moved, new_slope = evaluate(objective.project(point + step_size * slope))
        if not value >= min(recent):
            step_size /= 4
            continue
        move, turn = moved - point, slope - new_slope
        bend = float(move.dot(turn))
        step_size = bend / float(turn.dot(turn)) if bend > 0 else 4 * step_size
        best, point, slope = max(best, value), moved, new_slope
        recent.append(value)
    return best, False
