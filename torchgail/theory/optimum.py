"""g* for a linear reward, as a convex program."""

import warnings

import numpy as np

from torchgail.errors import import_extra
from torchgail.theory.linear import LinearProblem

MAX_PROGRAM_PAIRS = 4_000
_GOALS = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
# The solver aims for the first accuracy, and may stop at the second.
_TOLERANCES = dict.fromkeys(_GOALS, 1e-11) | {f"reduced_{goal}": 1e-7 for goal in _GOALS}
_STEP_FRACTION = 0.9  # The default, 0.99, can stall on the exponential cones of a small λ.


def optimal_value(linear: LinearProblem, entropy: float) -> float | None:
    """Return g* = min_θ max_α F, or None if the program is too large or is not solved.

    F is convex in ν_θ and concave in α, so the two swap, and the best policy becomes a constraint:

        g* = max ν_E·r/(1 − γ) − ζ·V − ψ(x)   over x in Λ and V, where r = Φx, Q = r + γPV,
        V(s) ≥ max_a Q(s, a) if λ = 0,   V(s) ≥ λ log mean_a exp(Q(s, a)/λ) if λ > 0.
    """
    objective = linear.objective
    model, gamma = objective.model, objective.problem.gamma
    assert model is not None
    pairs, size = linear.features.shape
    if pairs - 1 > MAX_PROGRAM_PAIRS:
        return None
    cp = import_extra("cvxpy", "gap", "The optimal value g*")
    x, rewards, values = cp.Variable(size), cp.Variable(pairs), cp.Variable(model.num_states + 1)
    excess = rewards[:-1] + gamma * (model.transitions @ values)
    excess -= values[np.arange(pairs - 1) // model.num_actions]
    constraints = [
        rewards == linear.features @ x,
        (1 - gamma) * values[-1] == rewards[-1],
        (cp.norm(x) if objective.is_ball else cp.abs(x)) <= objective.radius,
    ]
    if entropy:
        ratios = cp.reshape(cp.exp(excess / entropy), (model.num_states, -1), order="C")
        constraints.append(cp.sum(ratios, axis=1) <= model.num_actions)
    else:
        constraints.append(excess <= 0)
    penalty = linear.strength * cp.sum_squares(x)
    penalty += cp.sum_squares(cp.multiply(np.sqrt(linear.pair_weights), rewards))
    separation = objective.expert @ rewards / (1 - gamma) - model.start @ values[:-1]
    program = cp.Problem(cp.Maximize(separation - penalty / 2), constraints)
    try:
        with warnings.catch_warnings(action="ignore"):
            program.solve(solver="CLARABEL", max_step_fraction=_STEP_FRACTION, **_TOLERANCES)
    except cp.SolverError:
        return None
    return float(program.value) if program.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE) else None
