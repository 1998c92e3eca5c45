"""Two ways to the natural gradient w = (F + λI)⁻¹ E[A ∇log π], neither of which forms F."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from torchgail.devices import as_tensor, may_hold
from torchgail.models.optimizer import flat_gradient, gradients, trainable
from torchgail.models.policies import Policy
from torchgail.spaces import Array
from torchgail.steps import ActionValues
from torchgail.updates.policy_step import advantages


class Scores:
    """Products with J = ∇_θ log π(a|s), which has a row for each action of each input."""

    def __init__(self, policy: Policy, inputs: Tensor, legal: Tensor | None = None) -> None:
        self.weights = trainable(policy)
        with sdpa_kernel(SDPBackend.MATH):  # The other attention kernels have no second derivative.
            self.log_probs = policy(inputs, legal)
            if legal is not None:  # An illegal action has no score.
                self.log_probs = self.log_probs * legal
        # Jᵀu is linear in u, so its derivative in u multiplies by J.
        self.probe = torch.zeros_like(self.log_probs, requires_grad=True)
        product = (self.log_probs * self.probe).sum()
        self.transposed = flat_gradient(product, self.weights, create_graph=True)

    def times(self, direction: Tensor) -> Tensor:
        """Return Jw, shape [n, actions]."""
        return gradients(self.transposed.dot(direction), [self.probe], retain_graph=True)[0]

    def combine(self, coefficients: Tensor) -> Tensor:
        """Return Jᵀc = Σ c(s, a) ∇log π(a|s), shape [weights]."""
        total = (self.log_probs * coefficients).sum()
        return flat_gradient(total, self.weights, retain_graph=True)


def conjugate_gradients(
    scores: Scores, values: ActionValues, damping: float, steps: int, diagonal: Tensor | float = 1.0
) -> Tensor:
    """Solve for w by conjugate gradients, preconditioned by `diagonal`."""
    mass = values.mass
    residual = scores.combine(mass * advantages(values))
    solution, search = torch.zeros_like(residual), residual / diagonal
    error = residual.dot(search)
    tolerance = error * torch.finfo(residual.dtype).eps
    for _ in range(steps):
        if not may_hold(goes_on := ~(error <= tolerance)):  # A NaN goes on, to be reported.
            break
        product = scores.combine(mass * scores.times(search)) + damping * search
        length = (error / search.dot(product)).where(goes_on, 0)
        solution, residual = solution + length * search, residual - length * product
        scaled = residual / diagonal
        previous, error = error, residual.dot(scaled)
        search = scaled + (error / previous).where(goes_on, 0) * search
    return solution


def stochastic_approximation(
    scores: Scores,
    values: ActionValues,
    damping: float,
    steps: int,
    step_size: float,
    rng: np.random.Generator,
) -> Tensor:
    """Run Algorithm 3 on `steps` consecutive pieces of the trajectory.

        W ← W + β_W mean[(Q(s, a) − ∇log π(a|s)·W) ∇log π(a|s) − Q(s, a) ∇log π(a'|s) − λW]

    With exact occupancies there is no trajectory, and each mean is its expectation.
    """
    solution = torch.zeros_like(scores.transposed).detach()
    draw = _action_sampler(values, rng)
    for piece in np.array_split(values.trajectory, steps):
        taken, baseline = draw(piece) if len(piece) else _expected(values)
        errors = taken * (values.q_values - scores.times(solution)) - baseline
        solution = solution + step_size * (scores.combine(errors) - damping * solution)
    return solution


def _action_sampler(
    values: ActionValues, rng: np.random.Generator
) -> Callable[[Array], tuple[Tensor, Tensor]]:
    log_probs, q_values = values.log_probs.cpu().numpy(), values.q_values.cpu().numpy()
    total = float(values.weights.sum())  # Absorbed steps have no score.

    def draw(states: Array) -> tuple[Tensor, Tensor]:
        """Draw a and a' at each state. Returns each a's mass, and the Q(s, a) charged to a'."""
        noise = rng.gumbel(size=(2, *log_probs[states].shape))
        actions, others = (log_probs[states] + noise).argmax(-1)
        mass = total / actions.size
        rows = (states[:, None], np.arange(actions.shape[1])) if actions.ndim > 1 else (states,)
        taken, baseline = np.zeros_like(q_values), np.zeros_like(q_values)
        np.add.at(taken, (*rows, actions), mass)
        np.add.at(baseline, (*rows, others), mass * q_values[*rows, actions])
        device = values.q_values.device
        return as_tensor(taken, device), as_tensor(baseline, device)

    return draw


def _expected(values: ActionValues) -> tuple[Tensor, Tensor]:
    taken = values.mass
    return taken, taken * (values.q_values - advantages(values))
