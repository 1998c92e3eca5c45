"""The natural policy gradient step."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from torchgail.errors import InputError
from torchgail.models.networks import training
from torchgail.models.optimizer import lay_out
from torchgail.models.policies import DirectPolicy, Policy, SoftmaxPolicy
from torchgail.sections import AUTO, list_defaults
from torchgail.steps import ActionValues
from torchgail.updates.fisher import Scores, conjugate_gradients, stochastic_approximation
from torchgail.updates.policy_step import PolicyStep, mean_kl

MAX_BACKTRACKS = 10


@dataclass(kw_only=True, eq=False)
class NPG(PolicyStep):
    """θ ← θ + ηw. The paper's eq. 8 prints a minus, but w ascends V.

    Attributes:
        solver: `cg` for conjugate gradients, `sa` for Algorithm 3.
        solver_steps: The solver's iterations; T_c in Algorithm 3.
        solver_step_size: β_W in Algorithm 3.
        damping: λ, added to the Fisher matrix.
        max_kl: The most that one step may move the policy, in mean KL. It shrinks with η.
    """

    solver: str = AUTO
    solver_steps: int = AUTO
    solver_step_size: float = AUTO
    damping: float = AUTO
    max_kl: float = AUTO

    def start(self, policy: Policy) -> None:
        if isinstance(policy, DirectPolicy):
            raise InputError(
                "A natural gradient step would leave the simplex of policy=direct. "
                "Choose policy=softmax or policy=mlp."
            )
        lay_out(policy)

    def direction(self, policy: Policy, scores: Scores, values: ActionValues) -> Tensor:
        """Return w, shape [weights]."""
        if self.solver == "sa":
            options = (self.damping, self.solver_steps, self.solver_step_size)
            return stochastic_approximation(scores, values, *options, self.problem.rng)
        diagonal: Tensor | float = 1.0
        if isinstance(policy, SoftmaxPolicy):
            # In each state F is this diagonal less a matrix of rank one.
            diagonal = values.mass.ravel() + self.damping
        return conjugate_gradients(scores, values, self.damping, self.solver_steps, diagonal)

    def update(self, policy: Policy, values: ActionValues, step_size: float) -> None:
        self._move(policy, values, step_size)
        if not isinstance(policy, SoftmaxPolicy):
            # The Fisher matrix needs a fixed network, so batch statistics follow afterwards.
            with training(policy), torch.no_grad():
                policy(values.inputs)

    def _move(self, policy: Policy, values: ActionValues, step_size: float) -> None:
        scores = Scores(policy, values.inputs, values.legal)
        direction = self.direction(policy, scores, values)
        origin = parameters_to_vector(scores.weights).detach()
        max_kl = self.max_kl * (step_size / self.step_size) ** 2
        for _ in range(MAX_BACKTRACKS):
            vector_to_parameters(origin + step_size * direction, scores.weights)
            if max_kl == math.inf:
                return
            with torch.no_grad():
                kl = mean_kl(values.log_probs, policy(values.inputs, values.legal), values.weights)
            if not kl > max_kl:  # A NaN passes, for the trainer to report.
                return
            step_size *= 0.9 * math.sqrt(max_kl / kl)  # KL grows with the step's square.
        vector_to_parameters(origin, scores.weights)


list_defaults("algo", NPG)
