"""F(θ, α) on a copy of a trainer's reward, so that measuring it leaves training alone."""

import copy

import numpy as np
import torch
from torch import Tensor

from torchgail.demos.demonstrations import Demonstrations
from torchgail.mdp.solving import occupancy
from torchgail.models.optimizer import assign, flatten, trainable
from torchgail.models.regularizers import L2, Combined, Concave, RewardPoint, VisitWeighted
from torchgail.sampling.batches import Visits, visits_of
from torchgail.spaces import Array
from torchgail.trainers.loop import Trainer
from torchgail.updates.ascent import OBJECTIVES, project_ball, project_box

SAMPLED_OBSERVATIONS = 256


class Objective:
    """The inner problem. Its variable is the displacement x = α − α₀.

    Attributes:
        inputs: Every state of a finite space, or a sample of the demonstrated observations.
        expert: ν_E at their pairs.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.problem, self.regularizer = trainer.problem, trainer.regularizer
        ascent = trainer.ascent
        self.origin, self.radius, self.is_ball = (
            ascent.origin,
            ascent.radius,
            ascent.region == "ball",
        )
        self.separation = OBJECTIVES[ascent.objective]
        # The theorems' F is linear in ν_θ.
        self.is_papers = ascent.objective == "value" and not self.regularizer.depends_on_policy
        self.trained_weights = trainable(trainer.reward)
        self.reward = copy.deepcopy(trainer.reward)
        self.weights = trainable(self.reward)
        inputs, self.expert = _expert_visits(trainer)
        self.inputs = self.problem.tensor(inputs)

    def trained(self) -> Tensor:
        """Return the trainer's own x."""
        return (flatten(self.trained_weights).detach() - self.origin).double()

    def zero(self) -> Tensor:
        return torch.zeros_like(self.origin, dtype=torch.float64)

    def project(self, displacement: Tensor) -> Tensor:
        return (project_ball if self.is_ball else project_box)(displacement, self.radius)

    def rewards(self, displacement: Tensor, rows: slice = slice(None)) -> Tensor:
        """Return r at the pairs of `inputs[rows]`, differentiable in `self.weights`."""
        assign(self.weights, self.origin + displacement)
        return self.reward.pairs(self.inputs[rows]).double()

    def terms(self, displacement: Tensor, learner: Array) -> tuple[Tensor, Tensor]:
        """Return V(π_E, r) − V(π_θ, r) and ψ, differentiable in `self.weights`."""
        values, tensor = self.rewards(displacement), self.problem.tensor
        moved = (flatten(self.weights) - self.origin).double()
        point = RewardPoint(moved, values, tensor(self.expert), tensor(learner))
        return self.separation(point) / (1 - self.problem.gamma), self.regularizer.penalty(point)

    def value(self, displacement: Tensor, learner: Array) -> Tensor:
        separation, penalty = self.terms(displacement, learner)
        return separation - penalty

    def penalty_weights(self) -> tuple[float, Array] | None:
        """Return m and c with ψ = m/2 ‖x‖² + ½ Σ c r², or None if F has another form."""
        regularizer, pair_weights = self.regularizer, np.zeros_like(self.expert)
        if not self.is_papers or type(regularizer) not in (L2, Concave, VisitWeighted, Combined):
            return None
        if isinstance(regularizer, VisitWeighted):
            expert = torch.from_numpy(self.expert)
            pair_weights = regularizer.pair_weights(expert, expert).numpy()
        return (regularizer.strength if isinstance(regularizer, L2) else 0.0), pair_weights

    def modulus(self, curvature: float | None) -> float:
        """Return a μ that holds for every θ and α if `curvature` bounds L_r; 0 if there is none.

        μ = m − 2 L_r/(1 − γ), since ‖ν_E − ν_θ‖₁ ≤ 2. Σ c r² is convex only for a linear r.
        """
        weights = self.penalty_weights()
        if weights is None or curvature is None or (curvature and weights[1].any()):
            return 0.0
        return max(weights[0] - 2 * curvature / (1 - self.problem.gamma), 0.0)


def _expert_visits(trainer: Trainer) -> Visits:
    problem, expert = trainer.problem, trainer.expert_data
    if not isinstance(expert, Demonstrations):
        assert problem.model is not None
        return Visits(np.arange(len(expert)), occupancy(problem.model, expert, problem.gamma))
    spaces, inputs = problem.spaces, problem.expert_inputs
    assert inputs is not None
    mass, absorbing = expert.occupancy(problem.gamma)
    rows = slice(None, None, 1 if spaces.num_states else -(-len(mass) // SAMPLED_OBSERVATIONS))
    kept = mass[rows] * (mass.sum() / mass[rows].sum())
    actions = expert.actions[rows] - spaces.first_action
    return visits_of(spaces, inputs[rows], actions, kept, absorbing)
