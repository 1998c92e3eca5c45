"""Regularisers ψ(α). Subtracting a strongly convex one makes the objective strongly concave."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from torchgail.options import NON_NEGATIVE, POSITIVE, one_of, option
from torchgail.problem import Part


class RewardPoint(NamedTuple):
    """The reward at one α, as a regulariser sees it.

    Attributes:
        displacement: α − α₀, shape [weights].
        values: r at each pair of the batch and then at the absorbing state, shape [pairs].
        expert: The estimate of ν_E at the same pairs.
        learner: The estimate of ν_θ at the same pairs.
    """

    displacement: Tensor
    values: Tensor
    expert: Tensor
    learner: Tensor


@dataclass(kw_only=True, eq=False)
class Regularizer(Part):
    """Subclass this and write `penalty`."""

    group = "regularizer"

    def penalty(self, point: RewardPoint) -> Tensor:
        """Return ψ(α), a scalar."""
        raise NotImplementedError

    @property
    def depends_on_policy(self) -> bool:
        """Whether ψ reads `learner`. If so the theorems do not apply, and there is no gap."""
        return True


@dataclass(kw_only=True, eq=False)
class L2(Regularizer):
    """ψ = μ/2 ‖α − α₀‖², which is μ-strongly convex."""

    mu: float = option(POSITIVE, 1e-3, paper=1.0, table_reward=1e-9, finite=1e-5, few_demos=1.0)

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

    The second term outweighs the curvature of Σ (ν_E − ν_θ) r/(1 − γ), as ‖ν_E − ν_θ‖₁ ≤ 2. The
    trainer sets `reward_curvature`, L_r, to the reward's bound, or failing that to an estimate.
    """

    mu: float = option(POSITIVE, 1.0)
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

    kappa: float = option(NON_NEGATIVE, 1.0, logistic=0.0, table_reward=2.0)
    weighting: str = option(one_of("expert", "both"), "both", model="expert", table_reward="expert")
    epsilon: float = option(POSITIVE, 0.1, table_reward=1e-6)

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
    """The default: `VisitWeighted` plus `L2`, since the first is not convex in a network's α."""

    def penalty(self, point: RewardPoint) -> Tensor:
        return VisitWeighted.penalty(self, point) + L2.penalty(self, point)


REGULARIZERS: dict[str, type[Regularizer]] = {
    "combined": Combined,
    "l2": L2,
    "concave": Concave,
    "visit": VisitWeighted,
}
