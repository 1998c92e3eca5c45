"""The paper's assumptions, measured, and the constants of Proposition 1 that follow."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from torchgail.devices import as_inputs
from torchgail.finite.solving import occupancy
from torchgail.models.networks import device_of
from torchgail.models.optimizer import flat_gradient, trainable
from torchgail.models.policies import Policy, SoftmaxPolicy
from torchgail.spaces import Array
from torchgail.theory.curvature import (
    curvature_range,
    estimate_reward_curvature,
    estimate_reward_slope,
)
from torchgail.theory.linear import FLATTEST, LinearProblem
from torchgail.theory.objective import Objective

SCORE_INPUTS = 64


class Constant(NamedTuple):
    """A number, and whether it is proved to be on the safe side or was only measured."""

    value: float
    is_bound: bool


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """The constants of Assumptions 1 to 4. The restart chain has C_M = 1 and ρ = γ.

    Attributes:
        mu: F's modulus of strong concavity in α; 0 or less if Assumption 2 fails.
        top_eigenvalue: The largest eigenvalue of ∇²_α F seen at the current policy.
        c_r: The bound on the reward's gradient.
        l_r: The Lipschitz constant of the reward's gradient.
        l_psi: The Lipschitz constant of ψ's gradient.
        c_alpha: The diameter of Λ.
        weights: q, the size of α.
        is_papers_objective: F is eq. 1, with a ψ that does not depend on θ.
    """

    mu: Constant
    top_eigenvalue: float
    c_r: Constant
    l_r: Constant
    l_psi: Constant
    c_alpha: float
    weights: int
    actions: int
    gamma: float
    is_papers_objective: bool

    @property
    def assumption_2(self) -> Literal["proved", "estimated", "fails"]:
        if self.mu.value <= 0:
            return "fails"
        return "proved" if self.mu.is_bound else "estimated"

    @property
    def lipschitz(self) -> dict[str, Constant]:
        """Proposition 1, in which 1 + ⌈log_ρ 1/C_M⌉ + 1/(1 − ρ) is 1 + 1/(1 − γ)."""
        horizon, root = 1 / (1 - self.gamma), math.sqrt(self.actions)
        mixing, (c_r, is_bound) = 1 + horizon, self.c_r
        l11 = 2 * math.sqrt(2) * self.actions * c_r * self.c_alpha * horizon**2 * mixing
        l22 = 2 * math.sqrt(self.weights) * self.l_r.value * horizon + self.l_psi.value
        return {
            "L11": Constant(l11, is_bound),
            "L12": Constant(root * c_r * horizon**2, is_bound),
            "L21": Constant(root * c_r * horizon * mixing, is_bound),
            "L22": Constant(l22, self.l_r.is_bound and self.l_psi.is_bound),
        }

    @property
    def steps(self) -> dict[str, Constant]:
        """What the theorems prescribe; nothing where they do not apply.

        reward_step_size: β = μ/(4 L22²), in every theorem.
        ppg_step_size: η = 1/(L11 + L12 L21/μ), in Theorem 1.
        inner_steps: 8 L22²/μ², the K that divides Lemma 5's bound on ‖α − α_op‖² by e.
        """
        if self.assumption_2 == "fails" or not self.is_papers_objective:
            return {}
        (l11, l12, l21, l22), (mu, is_bound) = self.lipschitz.values(), self.mu
        smoothness = l11.value + l12.value * l21.value / mu
        return {
            "reward_step_size": Constant(mu / (4 * l22.value**2), is_bound and l22.is_bound),
            "ppg_step_size": Constant(1 / smoothness, is_bound and l11.is_bound),
            "inner_steps": Constant(8 * (l22.value / mu) ** 2, is_bound and l22.is_bound),
        }

    def to_dict(self) -> dict[str, Any]:
        """Return plain data, with each constant marked as a `bound` or an `estimate`."""
        constants = {
            "mu": self.mu,
            "top_eigenvalue": Constant(self.top_eigenvalue, False),
            "C_r": self.c_r,
            "L_r": self.l_r,
            "L_psi": self.l_psi,
            "C_alpha": Constant(self.c_alpha, True),
        }
        return {
            "assumption_2": self.assumption_2,
            "is_papers_objective": self.is_papers_objective,
        } | {
            name: {"value": value, "kind": "bound" if is_bound else "estimate"}
            for name, (value, is_bound) in (constants | self.lipschitz | self.steps).items()
        }


@torch.enable_grad()
def assumptions_of(objective: Objective, policy: Policy) -> Assumptions:
    """Bound each constant where that is possible, and estimate it otherwise.

    Estimates look at the current policy and a few points of Λ, so they can refute Assumption 2
    but never prove it.
    """
    # Away from a finite space, Φ is known at a sample of the observations only.
    linear = LinearProblem.of(objective) if objective.problem.spaces.num_states else None
    size = len(objective.origin)
    return Assumptions(
        **(_linear_constants(linear) if linear else _general_constants(objective, policy)),
        c_alpha=2 * objective.radius * (1 if objective.is_ball else math.sqrt(size)),
        weights=size,
        actions=objective.problem.spaces.num_actions,
        gamma=objective.problem.gamma,
        is_papers_objective=objective.is_papers,
    )


@torch.enable_grad()
def score_bound(objective: Objective, policy: Policy) -> Constant:
    """Return Assumption 5's C_φ ≥ ‖∇ log π(a|s)‖: √2 for a softmax table, else an estimate."""
    if isinstance(policy, SoftmaxPolicy):
        return Constant(math.sqrt(2), True)
    inputs, weights = as_inputs(objective.inputs.numpy(), device_of(policy)), trainable(policy)
    log_probs = policy(inputs[:: -(-len(inputs) // SCORE_INPUTS)]).ravel()
    norms = (flat_gradient(each, weights, retain_graph=True).norm() for each in log_probs)
    return Constant(max(map(float, norms)), False)


def _linear_constants(linear: LinearProblem) -> dict[str, Any]:
    lowest, highest = float(linear.eigenvalues.min()), float(linear.eigenvalues.max())
    mu = lowest if lowest > FLATTEST * max(1.0, 100 * highest) else 0.0  # Else it is rounding.
    slopes = abs(linear.features).max(axis=0).toarray()
    return {
        "mu": Constant(mu, True),
        "top_eigenvalue": 0 - mu,
        "c_r": Constant(float(np.linalg.norm(slopes)), True),
        "l_r": Constant(0.0, True),
        "l_psi": Constant(highest, True),
    }


def _general_constants(objective: Objective, policy: Policy) -> dict[str, Any]:
    reward, learner = objective.reward, _learner_visits(objective, policy)
    curvature, slope = reward.curvature_bound, reward.gradient_bound
    l_r = estimate_reward_curvature(objective) if curvature is None else curvature
    top = curvature_range(objective, lambda x: objective.value(x, learner))[1]
    mu = Constant(-top, False)
    if (modulus := objective.modulus(l_r)) and (curvature is not None or modulus <= -top):
        mu = Constant(modulus, curvature is not None)
    weights = objective.penalty_weights()
    if weights and not weights[1].any():
        l_psi = Constant(weights[0], True)
    else:
        extremes = curvature_range(objective, lambda x: objective.terms(x, learner)[1])
        l_psi = Constant(max(map(abs, extremes)), False)
    return {
        "mu": mu,
        "top_eigenvalue": top,
        "c_r": Constant(slope or estimate_reward_slope(objective), slope is not None),
        "l_r": Constant(l_r, curvature is not None),
        "l_psi": l_psi,
    }


@torch.no_grad()
def _learner_visits(objective: Objective, policy: Policy) -> Array:
    """Return ν_θ, or without a model, the policy's actions at the expert's observations."""
    if objective.model is not None:
        return occupancy(objective.model, policy.table(), objective.problem.gamma)
    probs = (
        policy(as_inputs(objective.inputs.numpy(), device_of(policy))).cpu().double().exp().numpy()
    )
    space = objective.problem.spaces.actions
    probs = probs[:, space.is_real] / probs.sum(tuple(range(1, probs.ndim)))[:, None]
    states = objective.expert[:-1].reshape(probs.shape).sum(1, keepdims=True)
    return np.append(states * probs, objective.expert[-1])
