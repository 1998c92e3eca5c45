"""Regularisers ψ(α). Subtracting a strongly convex one makes the objective strongly concave."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchgail.devices import as_tensor, take
from torchgail.models.rewards import Reward
from torchgail.problem import Part
from torchgail.sections import AUTO, list_defaults
from torchgail.steps import Steps


class RewardPoint(NamedTuple):
    """The reward at one α, as an objective or a regulariser sees it.

    Attributes:
        displacement: α − α₀, shape [weights].
        values: r at each pair of the batch, and then at its endings, shape [pairs].
        expert: The estimate of ν_E at the same pairs.
        learner: The estimate of ν_θ at the same pairs.
        reward: The module itself, from inputs to r(s, ·).
        expert_steps: The expert's batch, with its inputs.
        learner_steps: The learner's.
    """

    displacement: Tensor
    values: Tensor
    expert: Tensor
    learner: Tensor
    reward: Reward
    expert_steps: Steps
    learner_steps: Steps


@dataclass(kw_only=True, eq=False)
class Regularizer(Part):
    """Subclass this and write `penalty`."""

    def penalty(self, point: RewardPoint) -> Tensor:
        """Return ψ(α), a scalar."""
        raise NotImplementedError

    def perturb(self, inputs: Tensor) -> Tensor:
        """Return the inputs of a continuous space as the reward is to be trained on them."""
        return inputs

    @property
    def depends_on_policy(self) -> bool:
        """Whether ψ reads `learner`. If so the theorems do not apply, and there is no gap."""
        return True


@dataclass(kw_only=True, eq=False)
class L2(Regularizer):
    """ψ = μ/2 ‖α − α₀‖², which is μ-strongly convex."""

    mu: float = AUTO

    @property
    def strength(self) -> float:
        return self.mu

    def penalty(self, point: RewardPoint) -> Tensor:
        return self.strength / 2 * point.displacement.dot(point.displacement)

    @property
    def depends_on_policy(self) -> bool:
        return False


@dataclass(kw_only=True, eq=False)
class Concave(L2):
    """ψ = (μ + 2 L_r/(1 − γ))/2 ‖α − α₀‖², which makes F μ-strongly concave for every policy.

    The second term outweighs the curvature of Σ (ν_E − ν_θ) r/(1 − γ), as ‖ν_E − ν_θ‖₁ ≤ 2.
    `reward_curvature`, L_r, becomes the reward's bound, or failing that an estimate.
    """

    saved = ("reward_curvature",)
    reward_curvature = 0.0

    @property
    def strength(self) -> float:
        return self.mu + 2 * self.reward_curvature / (1 - self.problem.gamma)


@dataclass(kw_only=True, eq=False)
class VisitWeighted(Regularizer):
    """ψ = κ/(2(1 − γ)) Σ w r², whose best response r = (ν_E − ν_θ)/(κw) suits rare states too.

    Attributes:
        weighting: `expert` takes w = ν_E + ε/pairs, which keeps ψ independent of the policy on a
            finite space. `both` takes w = ν_E + ν_θ, which bounds the reward by 1/κ.
        epsilon: A small ε lets a pair that the expert never takes keep its low reward after the
            learner has left it, so that the learner does not return.
    """

    kappa: float = AUTO
    weighting: str = AUTO
    epsilon: float = AUTO

    def pair_weights(self, expert: Tensor, learner: Tensor) -> Tensor:
        """Return c such that ψ = ½ Σ c r²."""
        others = learner if self.weighting == "both" else self.epsilon / len(expert)
        return (expert + others) * (self.kappa / (1 - self.problem.gamma))

    def penalty(self, point: RewardPoint) -> Tensor:
        return point.values.square().dot(self.pair_weights(point.expert, point.learner) / 2)

    @property
    def depends_on_policy(self) -> bool:
        return self.weighting == "both" or not self.problem.spaces.num_states


@dataclass(kw_only=True, eq=False)
class Combined(VisitWeighted, L2):
    """The default: `VisitWeighted`, plus `L2` since the first is not convex in a network's α.

    On a continuous space two more terms keep the reward from memorising the expert's steps. Both
    measure inputs in standard deviations.

    Attributes:
        noise: The Gaussian noise on the inputs that the reward is trained on.
        smoothness: The weight of E‖∇ₛ r‖²/(1 − γ), between the expert's states and the learner's.
    """

    PAIRS, PROBE = 64, 0.1  # The slope is a finite difference, which needs no second derivative.

    saved = ("spread",)

    noise: float = AUTO
    smoothness: float = AUTO

    def start(self) -> None:
        spread = self.problem.spread
        self.spread: Any = None if spread is None else spread.astype(np.float32)

    def penalty(self, point: RewardPoint) -> Tensor:
        penalty = VisitWeighted.penalty(self, point) + L2.penalty(self, point)
        return penalty + self._roughness(point) if self.smoothness else penalty

    def perturb(self, inputs: Tensor) -> Tensor:
        return self._jitter(inputs, self.noise) if self.noise else inputs

    def _jitter(self, inputs: Tensor, size: float) -> Tensor:
        noise = self.problem.rng.standard_normal(inputs.shape, np.float32) * self.spread
        return inputs.add(as_tensor(noise, inputs.device), alpha=size)

    def _roughness(self, point: RewardPoint) -> Tensor:
        expert, learner = (x.observations for x in (point.expert_steps, point.learner_steps))
        rng, shape = self.problem.rng, (self.PAIRS, *[1] * (expert.dim() - 1))
        expert, learner = (
            take(x, rng.integers(len(x), size=self.PAIRS)) for x in (expert, learner)
        )
        share = as_tensor(rng.random(shape, np.float32), expert.device)
        between = self.perturb(share * expert + (1 - share) * learner)
        here, near = point.reward(torch.cat([between, self._jitter(between, self.PROBE)])).chunk(2)
        weight = self.smoothness / (self.PROBE**2 * (1 - self.problem.gamma))
        return weight * torch.nn.functional.mse_loss(here, near)


REGULARIZERS: dict[str, type[Regularizer]] = {
    "combined": Combined,
    "l2": L2,
    "concave": Concave,
    "visit": VisitWeighted,
}
list_defaults("regularizer", *REGULARIZERS.values())
