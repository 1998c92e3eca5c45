"""The inner loop of Algorithm 1: projected stochastic gradient ascent on the reward."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from torchgail.models.optimizer import Adam, Descent, assign, flatten
from torchgail.models.policies import Policy
from torchgail.models.regularizers import Regularizer, RewardPoint
from torchgail.models.rewards import Reward
from torchgail.options import BELOW_ONE, COUNT, FLAG, LIMIT, POSITIVE, STEP_SIZE, one_of, option
from torchgail.problem import Part
from torchgail.sampling.batches import Visits, align, mix_in_expert_states


def value_difference(point: RewardPoint) -> Tensor:
    """Compute (1 − γ)(V(π_E, r) − V(π_θ, r)) = Σ (ν_E − ν_θ) r, as in eq. 1."""
    return point.values.dot(point.expert - point.learner)


def log_likelihood(point: RewardPoint) -> Tensor:
    """Compute Ho and Ermon's Σ ν_E log D + ν_θ log(1 − D), where r is the logit of D."""
    return logsigmoid(point.values).dot(point.expert) + logsigmoid(-point.values).dot(point.learner)


MOMENTUM = 0.5  # Less than usual, since the objective moves with the policy.
OBJECTIVES = {"value": value_difference, "logistic": log_likelihood}


def project_ball(displacement: Tensor, radius: float) -> Tensor:
    """Return the nearest point with Euclidean norm at most `radius`."""
    return displacement * (radius / max(float(displacement.norm()), radius))


def project_box(displacement: Tensor, radius: float) -> Tensor:
    """Return the nearest point with every entry within ±`radius`."""
    radius = min(radius, torch.finfo(displacement.dtype).max)
    return displacement.clamp(-radius, radius)


class Ascended(NamedTuple):
    """F and the rewards on the batch, both from before the step."""

    objective: Tensor
    point: RewardPoint


@dataclass(kw_only=True, eq=False)
class RewardAscent(Part):
    """α ← Proj_Λ(α + β ∇_α F).

    Attributes:
        steps: K, the reward steps in each iteration.
        step_size: β at the first iteration.
        half_life: Iteration t uses β/(1 + t/half_life).
        optimizer: `adam`, or the paper's `plain` ascent.
        objective: The paper's `value` difference, or the `logistic` discriminator.
        region: The shape of Λ, which is centred on α₀.
        radius: The radius of the ball, or half the side of the box.
        redraw: Start each iteration from a random point of Λ, as line 3 does.
        expert_share: The share of the learner's batch that is its policy's actions at the
            expert's states; see `mix_in_expert_states`. The paper has 0.
    """

    group = "ascent"
    saved = ("descent", "origin")

    steps: int = option(COUNT, 10, paper=50, table_reward=2)
    step_size: float = option(STEP_SIZE, 6e-3, paper="theorem", table_reward=0.1)
    half_life: float = option(LIMIT, 100.0, paper=math.inf, table_reward=50.0)
    optimizer: str = option(one_of("adam", "plain"), "adam", paper="plain")
    objective: str = option(one_of(*OBJECTIVES), "value")
    region: str = option(one_of("ball", "box"), "box", paper="ball")
    radius: float = option(POSITIVE, 10.0, paper=1.0)
    redraw: bool = option(FLAG, False, paper=True)
    expert_share: float = option(BELOW_ONE, 0.9, paper=0.0, finite=0.0, logistic=0.0)

    def start(self, reward: Reward, regularizer: Regularizer) -> None:
        self.reward, self.regularizer = reward, regularizer
        self.descent = Adam(reward, MOMENTUM) if self.optimizer == "adam" else Descent(reward)
        self.origin = flatten(self.descent.weights).detach()
        self.rate = self.step_size

    def begin(self, iteration: int = 0) -> None:
        """Set an iteration's β, and its first α: the last one, or a uniform draw from Λ."""
        self.rate = self.step_size / (1 + iteration / self.half_life)
        if not self.redraw:
            return
        rng, size = self.problem.rng, len(self.origin)
        if self.region == "box":
            offset = rng.uniform(-1, 1, size)
        else:
            offset = rng.standard_normal(size)
            offset *= rng.random() ** (1 / size) / np.linalg.norm(offset)
        assign(self.descent.weights, self.origin + self.radius * self.problem.tensor(offset))

    def evaluate(self, expert: Visits, learner: Visits, policy: Policy | None = None) -> Ascended:
        """Compute F(θ, α) at the current α, differentiably."""
        problem = self.problem
        inputs, weights = align(problem.spaces, expert, learner)
        if self.expert_share and policy is not None:
            with torch.no_grad():
                probs = policy.logits(problem.tensor(expert.inputs)).softmax(-1).cpu().numpy()
            mix_in_expert_states(weights, probs, self.expert_share)
        point = RewardPoint(
            displacement=flatten(self.descent.weights) - self.origin,
            values=self.reward.pairs(problem.tensor(inputs)),
            expert=problem.tensor(weights[0]),
            learner=problem.tensor(weights[1]),
        )
        separation = OBJECTIVES[self.objective](point) / (1 - problem.gamma)
        return Ascended(separation - self.regularizer.penalty(point), point)

    def step(self, expert: Visits, learner: Visits, policy: Policy | None = None) -> Ascended:
        # With no visits to go by, momentum and ψ would move the absorbing state's reward until
        # dying looked attractive.
        is_unseen = self.optimizer == "adam" and not (expert.weights[-1] or learner.weights[-1])
        held = self.reward.absorbing.detach().clone()
        before = self.evaluate(expert, learner, policy)
        self.descent.minimize(-before.objective, self.rate)
        if is_unseen:
            self.reward.absorbing.data.copy_(held)
        self.project()
        return before

    @torch.no_grad()
    def project(self) -> None:
        displacement = flatten(self.descent.weights) - self.origin
        is_ball = self.region == "ball"
        size = displacement.norm() if is_ball else displacement.abs().max()
        if float(size) > self.radius:
            nearest = (project_ball if is_ball else project_box)(displacement, self.radius)
            assign(self.descent.weights, self.origin + nearest)
