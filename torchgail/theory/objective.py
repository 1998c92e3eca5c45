"""F(θ, α) on a copy of a trainer's reward, so that measuring it leaves training alone."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from torchgail.demos.demonstrations import Demonstrations
from torchgail.finite.model import FiniteMDP
from torchgail.finite.solving import occupancy
from torchgail.models.optimizer import trainable
from torchgail.models.regularizers import (
    L2,
    Combined,
    Concave,
    Regularizer,
    RewardPoint,
    VisitWeighted,
)
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.sections import RewardAscent
from torchgail.spaces import Array, Spaces
from torchgail.steps import Steps
from torchgail.updates.ascent import objective_function, project

SAMPLED_OBSERVATIONS = 256


class Objective:
    """The inner problem, on the CPU. Its variable is the displacement x = α − α₀.

    Occupancies are pair vectors: a number for each action of each input, then the absorbing state.

    Args:
        origin: α₀; by default the reward's present weights.

    Attributes:
        inputs: Every state of a finite space, or a sample of the demonstrated observations.
        expert: ν_E at their pairs.
    """

    def __init__(
        self,
        problem: Problem,
        model: FiniteMDP | None,
        expert: Demonstrations | Array,
        reward: Reward,
        regularizer: Regularizer,
        ascent: RewardAscent,
        origin: Tensor | None = None,
    ) -> None:
        self.problem = replace(problem, device=torch.device("cpu"), rng=np.random.default_rng(0))
        self.model, self.regularizer = model, regularizer.started(self.problem)
        self.region, self.radius, self.is_ball = (
            ascent.region,
            ascent.radius,
            ascent.region == "ball",
        )
        self.separation = objective_function(ascent.objective)
        # The theorems' F is linear in ν_θ.
        self.is_papers = ascent.objective == "value" and not self.regularizer.depends_on_policy
        self.reward = copy.deepcopy(reward).cpu()
        self.weights = trainable(self.reward)
        present = parameters_to_vector(self.weights).detach()
        self.origin = present if origin is None else origin.cpu()
        self.trained = (present - self.origin).double()
        self.has_exact_expert = not isinstance(expert, Demonstrations)
        inputs, self.expert = expert_occupancy(expert, problem.spaces, model, problem.gamma)
        self.inputs = torch.from_numpy(inputs)

    def zero(self) -> Tensor:
        return torch.zeros_like(self.trained)

    def project(self, displacement: Tensor) -> Tensor:
        return project(displacement, self.region, self.radius)

    def rewards(self, displacement: Tensor, rows: slice = slice(None)) -> Tensor:
        """Return r at the pairs of `inputs[rows]`, differentiable in `self.weights`."""
        vector_to_parameters((self.origin + displacement).to(self.origin), self.weights)
        return self.reward.pairs(self.inputs[rows]).double()

    def terms(self, displacement: Tensor, learner: Array) -> tuple[Tensor, Tensor]:
        """Return V(π_E, r) − V(π_θ, r) and ψ, differentiable in `self.weights`."""
        values = self.rewards(displacement)
        moved = (parameters_to_vector(self.weights) - self.origin).double()
        masses = torch.from_numpy(self.expert), torch.from_numpy(learner)
        point = RewardPoint(moved, values, *masses, self.reward, *map(self._steps, masses))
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

    def _steps(self, mass: Tensor) -> Steps:
        weights = mass[:-1].view(len(self.inputs), -1)
        actions = torch.arange(weights.shape[1]).expand_as(weights)
        end_weights = mass[-1:].expand(len(weights)) / len(weights)
        return Steps(self.inputs, actions, None, weights, end_weights, int((end_weights > 0).sum()))


def expert_occupancy(
    expert: Demonstrations | Array, spaces: Spaces, model: FiniteMDP | None, gamma: float
) -> tuple[Array, Array]:
    """Return every state of a finite space or a sample of the expert's inputs, and ν_E there."""
    if not isinstance(expert, Demonstrations):
        assert model is not None
        return np.arange(len(expert)), occupancy(model, expert, gamma)
    mass, absorbing = expert.occupancy(gamma)
    kept = slice(None, None, 1 if spaces.num_states else -(-len(mass) // SAMPLED_OBSERVATIONS))
    inputs = spaces.inputs(expert.observations[kept])
    rows = inputs if spaces.num_states else np.arange(len(inputs))
    inputs = np.arange(spaces.num_states) if spaces.num_states else inputs
    columns = spaces.actions.columns(expert.actions[kept]).reshape(len(rows), -1)
    pairs = (rows[:, None] * spaces.num_actions + columns).ravel()
    weights = np.bincount(
        pairs, mass[kept].repeat(columns.shape[1]), len(inputs) * spaces.num_actions
    )
    return inputs, np.append(weights * (mass.sum() / weights.sum()), absorbing)
