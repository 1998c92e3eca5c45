"""Q on a finite model: solved exactly, or sampled by Algorithm 2."""

from typing import ClassVar

import numpy as np
import torch

from torchgail.finite.chain import ModelChain, StateVisits
from torchgail.finite.kernels import estimate_q
from torchgail.finite.model import FiniteMDP
from torchgail.finite.solving import action_values
from torchgail.models.policies import TINY, Policy
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import ActionValues, Steps, negative_entropy

TOLERANCE = 1e-5  # A large model's relative residual, far below the noise in a learned reward.


@torch.no_grad()
def pair_rewards(reward: Reward, model: FiniteMDP, gamma: float) -> Array:
    """Return the pair vector, with each pair charged for how its own ending differs."""
    rewards, states = reward.table(), reward.all_states()
    if reward.ending_doubt.any():
        differences = reward.ending(states, states).cpu().numpy() - rewards[-1]
        rewards[:-1] += gamma / (1 - gamma) * (model.ending_chance * differences).ravel()
    return rewards


class ExactSolver(Stateful):
    """Solves the Bellman equation: directly, or on a large model from the last solution."""

    saved: ClassVar[tuple[str, ...]] = ("last",)
    env_steps = 0

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.last: Array | None = None

    def __call__(
        self, model: FiniteMDP, visits: StateVisits, rewards: Array, policy: Policy, entropy: float
    ) -> ActionValues:
        """Return Q at every state, under the pair vector `rewards` less λω(π)."""
        log_probs = torch.from_numpy(np.log(np.maximum(visits.probs, TINY)))
        if entropy:  # The paper prints r + λω, which would reward certainty.
            rewards[:-1] -= entropy * negative_entropy(log_probs).numpy().repeat(model.num_actions)
        q_values, weights = map(
            torch.from_numpy, (self.solve(model, visits, rewards), visits.weights)
        )
        like = next(policy.parameters())
        tables = (table.to(like.device, like.dtype) for table in (log_probs, q_values, weights))
        values = ActionValues._make(
            [states := policy.all_states(), *tables, visits.trajectory, None]
        )
        return values.within(policy.known_legal(states))

    def solve(self, model: FiniteMDP, visits: StateVisits, rewards: Array) -> Array:
        gamma = self.problem.gamma
        self.last = action_values(model, visits.probs, rewards, gamma, self.last, TOLERANCE)
        return self.last


class RolloutSolver(ExactSolver):
    """Averages Algorithm 2 over one rollout for each visit to a state, and at least `rollouts`."""

    saved = ("env_steps",)

    def __init__(self, problem: Problem, rollouts: int) -> None:
        self.problem, self.rollouts = problem, rollouts

    def solve(self, model: FiniteMDP, visits: StateVisits, rewards: Array) -> Array:
        counts = np.bincount(visits.trajectory, minlength=model.num_states).clip(min=self.rollouts)
        q_values, gamma, rng = np.empty(visits.probs.shape), self.problem.gamma, self.problem.rng
        self.env_steps += estimate_q(
            *model.outcome_arrays, visits.probs, rewards, gamma, counts, q_values, rng
        )
        return q_values


class ModelDynamics(Stateful):
    """The learner's chain and its Q, both from a transition model."""

    saved = ("chain", "solver")

    def __init__(self, chain: ModelChain, solver: ExactSolver) -> None:
        self.chain, self.solver = chain, solver

    @property
    def env_steps(self) -> int:
        return self.chain.env_steps + self.solver.env_steps

    def collect(self, policy: Policy) -> None:
        self.chain.follow(policy.table())
        self.visits = self.chain.state_visits()

    def sample(self) -> Steps:
        return self.chain.sample()

    def action_values(self, policy: Policy, reward: Reward, entropy: float) -> ActionValues:
        model = self.chain.model
        rewards = pair_rewards(reward, model, self.chain.problem.gamma)
        return self.solver(model, self.visits, rewards, policy, entropy)
