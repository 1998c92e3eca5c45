"""The optimality gap g(θ) − g(θ*) of Definition 1, where g(θ) = max_α F(θ, α)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from torchgail.errors import MissingExtraError
from torchgail.finite.solving import occupancy
from torchgail.models.policies import TINY
from torchgail.spaces import Array
from torchgail.steps import negative_entropy
from torchgail.theory.linear import LinearProblem
from torchgail.theory.objective import Objective
from torchgail.theory.optimum import optimal_value
from torchgail.theory.search import search_maximum


class Gap(NamedTuple):
    """g(θ) − g*, where g* is the best that any policy attains.

    Attributes:
        is_lower_bound: The inner maximum was searched for, and may have been missed.
    """

    value: float
    is_lower_bound: bool


@dataclass(frozen=True)
class GapMeter:
    """Measures the gap of any policy on one problem, having found g* once."""

    objective: Objective
    linear: LinearProblem | None
    entropy: float
    optimum: float

    @classmethod
    def of(cls, objective: Objective, entropy: float) -> Self | None:
        """Return None where g* is unknown."""
        # A ψ of another form, or a reward that starts away from zero, moves g* from where it is
        # known.
        if objective.penalty_weights() is None or objective.rewards(objective.zero()).any():
            return None
        linear = LinearProblem.of(objective)
        if not entropy and objective.has_exact_expert:
            return cls(objective, linear, entropy, 0.0)  # g ≥ F(θ, α₀) = 0 = g(π_E)
        try:
            optimum = optimal_value(linear, entropy) if linear else None
        except MissingExtraError:
            return None
        return None if optimum is None else cls(objective, linear, entropy, optimum)

    def __call__(self, probs: Array) -> Gap:
        """Return the gap of the policy `probs`, shape [S, A]."""
        problem, model = self.objective.problem, self.objective.model
        assert model is not None
        learner = occupancy(model, probs, problem.gamma)
        if self.linear:
            value, is_exact = self.linear.maximize(learner)[0], True
        else:
            value, is_exact = search_maximum(self.objective, learner)
        if self.entropy:  # The learner's reward is r − λω(π).
            certainty = negative_entropy(torch.from_numpy(np.log(probs.clip(min=TINY)))).numpy()
            states = learner[:-1].reshape(probs.shape).sum(1)
            value += self.entropy * float(states @ certainty) / (1 - problem.gamma)
        return Gap(max(value - self.optimum, 0.0), is_lower_bound=not is_exact)
