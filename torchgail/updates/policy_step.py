"""What every policy step shares."""

from dataclasses import dataclass

from torch import Tensor

from torchgail.models.optimizer import decayed
from torchgail.models.policies import Policy
from torchgail.problem import Part
from torchgail.sections import AUTO
from torchgail.steps import ActionValues, by_state


@dataclass(kw_only=True, eq=False)
class PolicyStep(Part):
    """Line 10 of Algorithm 1. Subclass this and write `update`, or subclass `SimplexStep`.

    Attributes:
        step_size: η at the first iteration.
        half_life: Iteration t uses η/(1 + t/half_life).
        weight_averaging: The share of the running average of the weights that each iteration
            keeps. Above 0, the trainer's policy is that average.
    """

    step_size: float = AUTO
    half_life: float = AUTO
    weight_averaging: float = AUTO

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def entropy_weight(self) -> float:
        """λ, if the step wants Q under the regularised reward r − λω(π)."""
        return 0.0

    def start(self, policy: Policy) -> None:
        """Create any state. `self.problem` is set."""

    def step_size_at(self, iteration: int) -> float:
        return decayed(self.step_size, self.half_life, iteration)

    def update(self, policy: Policy, values: ActionValues, step_size: float) -> None:
        """Change `policy` in place."""
        raise NotImplementedError


def advantages(values: ActionValues) -> Tensor:
    """Compute A(s, a) = Q(s, a) − Σ π Q, shape [n, actions]."""
    return values.q_values - (values.log_probs.exp() * values.q_values).sum(-1, keepdim=True)


def mean_kl(log_probs: Tensor, new_log_probs: Tensor, weights: Tensor) -> float:
    """Compute KL(π ‖ π'), averaged over states by `weights`."""
    return _average((log_probs.exp() * (log_probs - new_log_probs)).sum(-1), weights)


def mean_entropy(log_probs: Tensor, weights: Tensor) -> float:
    return -_average((log_probs.exp() * log_probs).sum(-1), weights)


def _average(values: Tensor, weights: Tensor) -> float:
    # A batch spent wholly in the absorbing state has no weight.
    return float((by_state(values) * weights).sum()) / (float(weights.sum()) or 1.0)
