"""The settings that the paper's theorems prescribe."""

import copy
import math
import warnings
from collections.abc import Callable
from dataclasses import replace

from torchgail.errors import InputError
from torchgail.models.policies import Policy, TablePolicy
from torchgail.models.regularizers import Concave, Regularizer
from torchgail.options import is_theorem
from torchgail.sections import RewardAscent
from torchgail.theory.constants import Assumptions, assumptions_of, score_bound
from torchgail.theory.curvature import estimate_reward_curvature
from torchgail.theory.objective import Objective
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG, TRPO


class AssumptionWarning(UserWarning):
    """The theorems' settings are in use, but their guarantee may not follow."""


def prescribe(
    regularizer: Regularizer,
    ascent: RewardAscent,
    step: PolicyStep,
    iterations: int,
    policy: Policy,
    objective_with: Callable[[Regularizer], Objective],
) -> tuple[Regularizer, RewardAscent, PolicyStep]:
    """Return the three parts with a value for each "theorem", and L_r for a `Concave` ψ."""
    regularizer, step, doubts = copy.copy(regularizer), copy.copy(step), list[str]()
    if is_theorem(step.step_size) and type(step) not in (PPG, FWPG, TRPO, NPG):
        raise InputError(
            f"No theorem gives a step size for {type(step).__name__}. Give algo.step_size a value."
        )
    is_proved = True
    if isinstance(regularizer, Concave):
        objective = objective_with(regularizer)
        bound = objective.reward.curvature_bound
        is_proved = bound is not None
        regularizer.reward_curvature = (
            estimate_reward_curvature(objective) if bound is None else bound
        )
    steps: dict[str, float] = {}
    if is_theorem(ascent.step_size) or (is_theorem(step.step_size) and type(step) is PPG):
        assumptions = _checked(assumptions_of(objective_with(regularizer), policy))
        steps = {name: constant.value for name, constant in assumptions.steps.items()}
        is_proved = assumptions.assumption_2 == "proved"
    if not is_proved:
        doubts.append(
            "Assumption 2 is estimated, not proved, since this reward and regulariser have no "
            "curvature bound. It is proved for reward=table, linear or smooth with "
            "regularizer=concave."
        )
    if is_theorem(ascent.step_size):
        ascent = replace(ascent, step_size=steps["reward_step_size"])
        if ascent.redraw and ascent.steps < steps["inner_steps"]:
            doubts.append(
                f"At the theorems' reward step size, {ascent.step_size:.2g}, Lemma 5 asks for "
                f"over {steps['inner_steps']:.2g} steps and ascent.steps is {ascent.steps}, so the "
                "reward may stay near its random draw; reward=table needs only 8."
            )
    if is_theorem(step.step_size):
        gamma = objective_with(regularizer).problem.gamma
        step.step_size, step.half_life = _policy_schedule(step, policy, steps, gamma, iterations)
    if isinstance(step, NPG) and is_theorem(step.solver_step_size):
        # Theorem 5's β_W = λ_P/(4(C_φ² + λ)²). A softmax's Fisher is singular, so λ_P = λ.
        bound = score_bound(objective_with(regularizer), policy).value
        step.solver_step_size = step.damping / (4 * (bound**2 + step.damping) ** 2)
    if doubts:
        warnings.warn(" ".join(doubts), AssumptionWarning, stacklevel=2)
    return regularizer, ascent, step


def _checked(assumptions: Assumptions) -> Assumptions:
    if not assumptions.is_papers_objective:
        raise InputError(
            "The theorems give no step size for the logistic objective, or for a regulariser that "
            "depends on the policy. Choose ascent.objective=value and regularizer=concave, or set "
            "ascent.step_size and algo.step_size to numbers."
        )
    if assumptions.assumption_2 == "fails":
        raise InputError(
            "The theorems give no step size, because Assumption 2 fails: the objective's Hessian "
            f"in the reward has an eigenvalue of {assumptions.top_eigenvalue:.3g}, and all must "
            "be below 0. Choose regularizer=concave, raise regularizer.mu, or set "
            "ascent.step_size and algo.step_size to numbers."
        )
    return assumptions


def _policy_schedule(
    step: PolicyStep, policy: Policy, steps: dict[str, float], gamma: float, iterations: int
) -> tuple[float, float]:
    """Return the first η and its half-life."""
    if isinstance(step, PPG):  # Theorem 1
        if not isinstance(policy, TablePolicy):
            raise InputError(
                "Theorem 1 gives a step size only for a table of probabilities. Choose "
                "policy=direct, or set algo.step_size to a number."
            )
        return steps["ppg_step_size"], math.inf
    if step.entropy_weight:  # Theorem 4: 1/(λ(t + 2))
        return 1 / (2 * step.entropy_weight), 2.0
    return (1 - gamma) / math.sqrt(iterations), math.inf  # 2, 3 and 5
