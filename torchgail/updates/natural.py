"""The natural policy gradient step."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from torchgail.errors import InputError
from torchgail.models.optimizer import assign, flatten
from torchgail.models.policies import DirectPolicy, Policy, SoftmaxPolicy
from torchgail.options import COUNT, LIMIT, POSITIVE, STEP_SIZE, one_of, option
from torchgail.sampling.batches import ActionValues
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

    table_policy = "softmax"

    solver: str = option(one_of("cg", "sa"), "cg", paper="sa")
    solver_steps: int = option(COUNT, 10, paper=32, table=3)
    solver_step_size: float = option(STEP_SIZE, 1.0, paper="theorem")
    damping: float = option(POSITIVE, 1e-3, paper=1e-2, table=1e-7)
    max_kl: float = option(LIMIT, 0.05, paper=math.inf, table=math.inf)

    def start(self, policy: Policy) -> None:
        if isinstance(policy, DirectPolicy):
            raise InputError(
                "A natural gradient step would leave the simplex of policy=direct. "
                "Choose policy=softmax or policy=mlp."
            )

    def direction(self, policy: Policy, scores: Scores, values: ActionValues) -> Tensor:
        """Return w, shape [weights]."""
        if self.solver == "sa":
            options = (self.damping, self.solver_steps, self.solver_step_size)
            return stochastic_approximation(scores, values, *options, self.problem.rng)
        diagonal: Tensor | float = 1.0
        if isinstance(policy, SoftmaxPolicy):
            # In each state F is this diagonal less a matrix of rank one.
            diagonal = (values.weights[:, None] * values.log_probs.exp()).ravel() + self.damping
        return conjugate_gradients(scores, values, self.damping, self.solver_steps, diagonal)

    def update(self, policy: Policy, values: ActionValues, step_size: float) -> None:
        scores = Scores(policy, values.inputs)
        direction = self.direction(policy, scores, values)
        origin = flatten(scores.weights).detach()
        max_kl = self.max_kl * (step_size / self.step_size) ** 2
        for _ in range(MAX_BACKTRACKS):
            assign(scores.weights, origin + step_size * direction)
            if max_kl == math.inf:
                return
            with torch.no_grad():
                kl = mean_kl(
                    values.log_probs, policy(values.inputs).to(values.log_probs), values.weights
                )
            if not kl > max_kl:  # A NaN passes, for the trainer to report.
                return
            step_size *= 0.9 * math.sqrt(max_kl / kl)  # KL grows with the step's square.
        assign(scores.weights, origin)
