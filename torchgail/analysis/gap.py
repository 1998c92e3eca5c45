"""The optimality gap g(θ) − g(θ*) of Definition 1, where g(θ) = max_α F(θ, α)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from torchgail.analysis.linear import LinearProblem
from torchgail.analysis.objective import Objective
from torchgail.analysis.optimum import optimal_value
from torchgail.analysis.search import search_maximum
from torchgail.demos.demonstrations import Demonstrations
from torchgail.errors import MissingExtraError
from torchgail.mdp.solving import occupancy
from torchgail.models.policies import TINY
from torchgail.sampling.model_q import negative_entropy
from torchgail.spaces import Array
from torchgail.trainers.base import BaseTrainer
from torchgail.trainers.loop import Trainer

MAX_GAP_PAIRS = 50_000


class Gap(NamedTuple):
    """g(θ) − g*, where g* is the best that any policy attains.

    Attributes:
        is_lower_bound: The inner maximum was searched for, and may have been missed.
    """

    value: float
    is_lower_bound: bool


@dataclass(frozen=True)
class GapMeter:
    """Measures the gap of any policy on one trainer's problem, having found g* once."""

    objective: Objective
    linear: LinearProblem | None
    entropy: float
    optimum: float

    @classmethod
    def of(cls, trainer: BaseTrainer) -> Self | None:
        """Return None where `optimality_gap` does."""
        model = trainer.problem.model
        if not isinstance(trainer, Trainer) or model is None:
            return None
        if model.num_states * model.num_actions > MAX_GAP_PAIRS:
            return None
        objective, entropy = Objective(trainer), trainer.policy_step.entropy_weight
        # A ψ of another form, or a reward that starts away from zero, moves g* from where it is
        # known.
        if objective.penalty_weights() is None or objective.rewards(objective.zero()).any():
            return None
        linear = LinearProblem.of(objective)
        if not entropy and not isinstance(trainer.expert_data, Demonstrations):
            return cls(objective, linear, entropy, 0.0)  # g ≥ F(θ, α₀) = 0 = g(π_E)
        try:
            optimum = optimal_value(linear, entropy) if linear else None
        except MissingExtraError:
            return None
        return None if optimum is None else cls(objective, linear, entropy, optimum)

    def __call__(self, probs: Array) -> Gap:
        """Return the gap of the policy `probs`, shape [S, A]."""
        problem = self.objective.problem
        assert problem.model is not None
        learner = occupancy(problem.model, probs, problem.gamma)
        if self.linear:
            value, is_exact = self.linear.maximize(learner)[0], True
        else:
            value, is_exact = search_maximum(self.objective, learner)
        if self.entropy:  # The learner's reward is r − λω(π).
            certainty = negative_entropy(torch.from_numpy(np.log(probs.clip(min=TINY)))).numpy()
            states = learner[:-1].reshape(probs.shape).sum(1)
            value += self.entropy * float(states @ certainty) / (1 - problem.gamma)
        return Gap(max(value - self.optimum, 0.0), is_lower_bound=not is_exact)


def optimality_gap(trainer: BaseTrainer) -> Gap | None:
    """Return the gap of the trainer's current policy, without disturbing its training.

    None means that it is undefined or unknown: for behaviour cloning, without a model or past
    `MAX_GAP_PAIRS` state-action pairs, with the logistic objective, or with a ψ that depends on θ
    or is your own, or a reward that does not start at zero. With demonstrations or λ > 0,
    g* also needs a linear reward, cvxpy, and at most `MAX_PROGRAM_PAIRS` pairs.
    """
    meter = GapMeter.of(trainer)
    return meter(trainer.policy.table()) if meter else None


def return_loss_bound(occupancy_tv: float, gamma: float) -> float:
    """Bound the loss of discounted return under any reward with |r| ≤ 1.

    |V(π_E, r) − V(π_θ, r)| ≤ ‖ν_E − ν_θ‖₁/(1 − γ) = 2 TV/(1 − γ)
    """
    return 2 * occupancy_tv / (1 - gamma)
