"""The inner loop of Algorithm 1: projected stochastic gradient ascent on the reward."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from torchgail.devices import may_hold
from torchgail.models.networks import training
from torchgail.models.optimizer import Adam, Descent, TorchDescent, decayed
from torchgail.models.regularizers import Regularizer, RewardPoint
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.sections import RewardAscent
from torchgail.state import Stateful
from torchgail.steps import Source, Steps
from torchgail.updates.endings import EndingDoubt, EndingLevel

MOMENTUM = 0.5  # Less than usual, since the objective moves with the policy.


def value_difference(point: RewardPoint) -> Tensor:
    """Compute (1 − γ)(V(π_E, r) − V(π_θ, r)) = Σ (ν_E − ν_θ) r, as in eq. 1."""
    return point.values.dot(point.expert - point.learner)


def log_likelihood(point: RewardPoint) -> Tensor:
    """Compute Ho and Ermon's Σ ν_E log D + ν_θ log(1 − D), where r is the logit of D."""
    return logsigmoid(point.values).dot(point.expert) + logsigmoid(-point.values).dot(point.learner)


def objective_function(given: Any) -> Callable[[RewardPoint], Tensor]:
    return {"value": value_difference, "logistic": log_likelihood}.get(given, given)


def project(displacement: Tensor, region: str, radius: float) -> Tensor:
    """Return the nearest point of a `ball` of this radius, or of a `box` within ±radius."""
    if region == "ball":
        shrinking: Tensor = radius / displacement.norm().clamp(min=radius)
        return displacement * shrinking
    radius = min(radius, torch.finfo(displacement.dtype).max)
    return displacement.clamp(-radius, radius)


def scored(
    reward: Reward, regularizer: Regularizer, expert: Steps, learner: Steps
) -> tuple[Tensor, Tensor, Tensor]:
    """Return r at the pairs and then the endings of both batches, and each side's weights there."""
    if reward.spaces.num_states:  # Both batches have the same rows, and all endings are one.
        masses = [
            torch.cat([x.weights.ravel(), x.end_weights.sum()[None]]) for x in (expert, learner)
        ]
        return reward.pairs(expert.observations), masses[0], masses[1]
    columns: Any = zip(expert[:-1], learner[:-1], strict=True)
    inputs, actions, next_inputs, weights, end_weights = map(torch.cat, columns)
    values = reward(regularizer.perturb(inputs)).gather(1, actions).ravel()
    rows, first = torch.arange(len(inputs), device=actions.device), len(expert.actions)
    ended = torch.cat(
        [rows[first - expert.num_endings : first], rows[len(rows) - learner.num_endings :]]
    )
    if len(ended):
        last_inputs = regularizer.perturb(next_inputs[ended.to(next_inputs.device)])
        values = torch.cat([values, reward.ending_score(last_inputs)])
    mass = torch.cat([weights.ravel(), end_weights[ended]])
    experts = mass * (torch.cat([rows[:, None].expand_as(actions).ravel(), ended]) < first)
    return values, experts, mass - experts


class RewardStats(NamedTuple):
    """F, and the root mean square of r over both sides' visits, before the last reward step."""

    objective: float = 0.0
    reward_size: float = 0.0


class Ascent(Stateful):
    """α ← Proj_Λ(α + β ∇_α F), where ν_E and ν_θ come from `expert` and `learner`."""

    saved = ("descent", "origin", "endings")

    def __init__(
        self,
        problem: Problem,
        options: RewardAscent,
        reward: Reward,
        regularizer: Regularizer,
        expert: Source,
        learner: Source,
        endings: EndingDoubt | EndingLevel | None = None,
    ) -> None:
        self.problem, self.options, self.endings = problem, options, endings
        self.reward, self.regularizer = reward, regularizer
        self.expert, self.learner = expert, learner
        self.separation = objective_function(options.objective)
        self.descent: Descent
        if callable(options.optimizer):
            self.descent = TorchDescent(reward, options.optimizer, options.step_size)
        else:
            self.descent = (
                Adam(reward, MOMENTUM) if options.optimizer == "adam" else Descent(reward)
            )
        self.origin = parameters_to_vector(self.descent.weights).detach()

    def run(self, iteration: int) -> RewardStats:
        """Take an iteration's K steps."""
        options = self.options
        if options.redraw:
            self.redraw()
        with training(self.reward):
            for _ in range(options.steps):
                objective, point = self.step(
                    decayed(options.step_size, options.half_life, iteration)
                )
        if self.endings:
            self.endings.settle(self.reward, point.learner_steps)
        squares = point.values.detach().square().dot(point.expert + point.learner)
        return RewardStats(objective.item(), math.sqrt(squares.item() / 2))

    def step(self, step_size: float) -> tuple[Tensor, RewardPoint]:
        """Take one step on fresh batches. Returns F and the reward from before it."""
        reward, expert, learner = self.reward, self.expert.sample(), self.learner.sample()
        scores = scored(reward, self.regularizer, expert, learner)
        point = RewardPoint(self._displacement(), *scores, reward, expert, learner)
        separation = self.separation(point) / (1 - self.problem.gamma)
        objective = separation - self.regularizer.penalty(point)
        # With no visits to go by, momentum and ψ would move the absorbing state's reward until
        # dying looked attractive.
        is_held = self.options.optimizer != "plain" and not (
            learner.num_endings or expert.num_endings
        )
        held = reward.absorbing.detach().clone() if is_held else None
        self.descent.minimize(-objective, step_size)
        with torch.no_grad():
            if held is not None:
                reward.absorbing.copy_(held)
            self._project()
        return objective, point

    def redraw(self) -> None:
        """Move to a uniform draw from Λ."""
        rng, size = self.problem.rng, len(self.origin)
        if self.options.region == "box":
            offset = rng.uniform(-1, 1, size)
        else:
            offset = rng.standard_normal(size)
            offset *= rng.random() ** (1 / size) / np.linalg.norm(offset)
        moved = self.origin + self.options.radius * self.problem.tensor(offset)
        vector_to_parameters(moved, self.descent.weights)

    def _displacement(self) -> Tensor:
        return parameters_to_vector(self.descent.weights) - self.origin

    def _project(self) -> None:
        region, radius = self.options.region, self.options.radius
        weights = parameters_to_vector(self.descent.weights)
        displacement = weights - self.origin
        is_outside = (
            displacement.norm() if region == "ball" else displacement.abs().max()
        ) > radius
        if may_hold(is_outside):
            nearest = self.origin + project(displacement, region, radius)
            vector_to_parameters(nearest.where(is_outside, weights), self.descent.weights)


class NoAscent(Stateful):
    """Leaves a fixed reward as it is."""

    def run(self, iteration: int) -> RewardStats:
        return RewardStats()
