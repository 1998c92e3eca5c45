"""The inner loop of Algorithm 1: projected stochastic gradient ascent on the reward."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from torchgail.models.optimizer import Adam, Descent, assign, flatten
from torchgail.models.regularizers import Regularizer, RewardPoint
from torchgail.models.rewards import Reward
from torchgail.options import COUNT, FLAG, NON_NEGATIVE, POSITIVE, STEP_SIZE, one_of, option
from torchgail.problem import Part
from torchgail.sampling.batches import Visits, align


def value_difference(point: RewardPoint) -> Tensor:
    """Compute (1 − γ)(V(π_E, r) − V(π_θ, r)) = Σ (ν_E − ν_θ) r, as in eq. 1."""
    return point.values.dot(point.expert - point.learner)


def log_likelihood(point: RewardPoint) -> Tensor:
    """Compute Ho and Ermon's Σ ν_E log D + ν_θ log(1 − D), where r is the logit of D."""
    return logsigmoid(point.values).dot(point.expert) + logsigmoid(-point.values).dot(point.learner)


OBJECTIVES = {"value": value_difference, "logistic": log_likelihood}


def project_ball(displacement: Tensor, radius: float) -> Tensor:
    """Return the nearest point with Euclidean norm at most `radius`."""
    return displacement * (radius / displacement.norm().clamp(min=radius))


def project_box(displacement: Tensor, radius: float) -> Tensor:
    """Return the nearest point with every entry within ±`radius`."""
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
        step_size: β.
        optimizer: `adam`, or the paper's `plain` ascent.
        objective: The paper's `value` difference, or the `logistic` discriminator.
        region: The shape of Λ, which is centred on α₀.
        radius: The radius of the ball, or half the side of the box.
        redraw: Start each iteration from a random point of Λ, as line 3 does.
    """

    group = "ascent"
    saved = ("descent", "origin")

    steps: int = option(COUNT, 4, paper=50, finite=2)
    step_size: float = option(STEP_SIZE, 3e-3, paper="theorem", table_reward=0.05)
    optimizer: str = option(one_of("adam", "plain"), "adam", paper="plain")
    objective: str = option(one_of(*OBJECTIVES), "value")
    region: str = option(one_of("ball", "box"), "box", paper="ball")
    radius: float = option(POSITIVE, 10.0, paper=1.0)
    redraw: bool = option(FLAG, False, paper=True)
    momentum: float = option(NON_NEGATIVE, 0.5)
    noise: float = option(NON_NEGATIVE, 0.0)

    def start(self, reward: Reward, regularizer: Regularizer) -> None:
        self.reward, self.regularizer = reward, regularizer
        self.descent = Adam(reward, self.momentum) if self.optimizer == "adam" else Descent(reward)
        self.origin = flatten(self.descent.weights).detach()
        if self.noise:
            self.spread = self.problem.expert_inputs.std(0)

    def begin(self) -> None:
        """Choose α for the first step of an iteration: the last one, or uniformly from Λ."""
        if not self.redraw:
            return
        rng, size = self.problem.rng, len(self.origin)
        if self.region == "box":
            offset = rng.uniform(-1, 1, size)
        else:
            offset = rng.standard_normal(size)
            offset *= rng.random() ** (1 / size) / np.linalg.norm(offset)
        assign(self.descent.weights, self.origin + self.radius * self.problem.tensor(offset))

    def evaluate(self, expert: Visits, learner: Visits) -> Ascended:
        """Compute F(θ, α) at the current α, differentiably."""
        problem = self.problem
        inputs, weights = align(problem.spaces, expert, learner)
        if self.noise:
            inputs = inputs + self.noise * self.spread * problem.rng.standard_normal(
                inputs.shape, np.float32
            )
        point = RewardPoint(
            displacement=flatten(self.descent.weights) - self.origin,
            values=self.reward.pairs(problem.tensor(inputs)),
            expert=problem.tensor(weights[0]),
            learner=problem.tensor(weights[1]),
        )
        separation = OBJECTIVES[self.objective](point) / (1 - problem.gamma)
        return Ascended(separation - self.regularizer.penalty(point), point)

    def step(self, expert: Visits, learner: Visits) -> Ascended:
        # With no visits to go by, momentum and ψ would move the absorbing state's reward until
        # dying looked attractive.
        is_unseen = self.optimizer == "adam" and not (expert.weights[-1] or learner.weights[-1])
        held = self.reward.absorbing.detach().clone()
        before = self.evaluate(expert, learner)
        self.descent.minimize(-before.objective, self.step_size)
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
