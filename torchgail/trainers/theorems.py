"""The settings that the paper's theorems prescribe.

`torchgail.analysis` is imported only when a setting needs it.
"""

import math
import warnings
from typing import TYPE_CHECKING

from torchgail.errors import InputError
from torchgail.models.policies import TablePolicy
from torchgail.models.regularizers import Concave
from torchgail.options import is_theorem
from torchgail.updates.natural import NPG
from torchgail.updates.simplex import FWPG, PPG, TRPO

if TYPE_CHECKING:
    from torchgail.analysis.constants import Assumptions
    from torchgail.trainers.loop import Trainer


class AssumptionWarning(UserWarning):
    """The theorems' settings are in use, but their guarantee may not follow."""


def apply_theorem_step_sizes(trainer: "Trainer") -> None:
    """Replace each step size set to "theorem" by its value, and complete a `Concave` ψ."""
    ascent, step, doubts = trainer.ascent, trainer.policy_step, list[str]()
    if is_theorem(step.step_size) and type(step) not in (PPG, FWPG, TRPO, NPG):
        raise InputError(
            f"No theorem gives a step size for {type(step).__name__}. Give algo.step_size a value."
        )
    is_proved = True
    if isinstance(trainer.regularizer, Concave):
        trainer.regularizer.reward_curvature = _reward_curvature(trainer)
        is_proved = trainer.reward.curvature_bound is not None
    steps: dict[str, float] = {}
    if is_theorem(ascent.step_size) or (is_theorem(step.step_size) and type(step) is PPG):
        assumptions = _checked_assumptions(trainer)
        steps = {name: constant.value for name, constant in assumptions.steps.items()}
        is_proved = assumptions.assumption_2 == "proved"
    if not is_proved:
        doubts.append(
            "Assumption 2 is estimated, not proved, since this reward and regulariser have no "
            "curvature bound. It is proved for reward=table, linear or smooth with "
            "regularizer=concave."
        )
    if is_theorem(ascent.step_size):
        ascent.step_size = steps["reward_step_size"]
        if ascent.redraw and ascent.steps < steps["inner_steps"]:
            doubts.append(
                f"At the theorems' reward step size, {ascent.step_size:.2g}, Lemma 5 asks for "
                f"over {steps['inner_steps']:.2g} steps and ascent.steps is {ascent.steps}, so the "
                "reward may stay near its random draw; reward=table needs only 8."
            )
    if is_theorem(step.step_size):
        step.step_size, step.half_life = _policy_schedule(trainer, steps)
    if isinstance(step, NPG) and is_theorem(step.solver_step_size):
        step.solver_step_size = _solver_step_size(trainer, step.damping)
    if doubts:
        warnings.warn(" ".join(doubts), AssumptionWarning, stacklevel=2)


def _reward_curvature(trainer: "Trainer") -> float:
    if (bound := trainer.reward.curvature_bound) is not None:
        return bound
    from torchgail.analysis.curvature import estimate_reward_curvature
    from torchgail.analysis.objective import Objective

    return estimate_reward_curvature(Objective(trainer))


def _checked_assumptions(trainer: "Trainer") -> "Assumptions":
    from torchgail.analysis.constants import measure_assumptions

    assumptions = measure_assumptions(trainer)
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


def _policy_schedule(trainer: "Trainer", steps: dict[str, float]) -> tuple[float, float]:
    """Return the first η and its half-life."""
    step = trainer.policy_step
    if isinstance(step, PPG):  # Theorem 1
        if not isinstance(trainer.policy, TablePolicy):
            raise InputError(
                "Theorem 1 gives a step size only for a table of probabilities. Choose "
                "policy=direct, or set algo.step_size to a number."
            )
        return steps["ppg_step_size"], math.inf
    if step.entropy_weight:  # Theorem 4: 1/(λ(t + 2))
        return 1 / (2 * step.entropy_weight), 2.0
    return (1 - trainer.problem.gamma) / math.sqrt(trainer.iterations), math.inf  # 2, 3 and 5


def _solver_step_size(trainer: "Trainer", damping: float) -> float:
    """Return Theorem 5's β_W = λ_P/(4(C_φ² + λ)²). A softmax's Fisher is singular, so λ_P = λ."""
    from torchgail.analysis.constants import score_bound

    return damping / (4 * (score_bound(trainer).value ** 2 + damping) ** 2)
