"""The restart chain on a finite model."""

from typing import NamedTuple

import numpy as np

from torchgail.mdp.model import FiniteMDP
from torchgail.mdp.solving import occupancy
from torchgail.models.policies import Policy
from torchgail.sampling.batches import Sampling, Visits
from torchgail.sampling.kernels import run_chain
from torchgail.spaces import Array

NO_HORIZON = np.iinfo(np.int64).max


class StateVisits(NamedTuple):
    """The states that a policy visits.

    Attributes:
        probs: The policy, shape [S, A].
        weights: d(s), shape [S]. The absorbing state has the rest.
        trajectory: The states in order, without absorbed steps; empty if d is exact.
    """

    probs: Array
    weights: Array
    trajectory: Array


class ModelChain:
    """One unbroken trajectory of P̃ = γP + (1 − γ)ζ, kept across batches and policies."""

    saved = ("position", "env_steps")

    def __init__(self, model: FiniteMDP, sampling: Sampling, horizon: int | None = None) -> None:
        self.model, self.sampling = model, sampling
        self.horizon = horizon or NO_HORIZON
        self.start_cdf = np.cumsum(model.start)
        self.states = np.arange(model.num_states)
        self.position = np.array([-1, 0])
        self.env_steps = 0

    def follow(self, probs: Array) -> None:
        """Take later samples under the policy `probs`, shape [S, A]."""
        self.probs = np.ascontiguousarray(probs, float)

    def run(self, steps: int) -> Array:
        """Return the number of each pair that the next steps visit."""
        model, problem = self.model, self.sampling.problem
        pairs = np.empty(steps, np.int64)
        self.env_steps += run_chain(
            *model.outcome_arrays,
            self.start_cdf,
            self.probs,
            problem.gamma,
            self.horizon,
            self.position,
            pairs,
            problem.rng,
        )
        return pairs

    def rollout(self, policy: Policy) -> StateVisits:
        self.follow(policy.table())
        states = self.run(self.sampling.steps) // self.model.num_actions
        counts = np.bincount(states, minlength=len(self.states) + 1)
        return StateVisits(self.probs, counts[:-1] / len(states), states[states < len(self.states)])

    def visits(self) -> Visits:
        pairs = self.run(self.sampling.reward_batch)
        return Visits(self.states, np.bincount(pairs, minlength=self.probs.size + 1) / len(pairs))


class ExactOccupancy(ModelChain):
    """The chain's stationary law in place of its samples."""

    def follow(self, probs: Array) -> None:
        self.probs = probs
        self.occupancy = occupancy(self.model, probs, self.sampling.problem.gamma)

    def rollout(self, policy: Policy) -> StateVisits:
        self.follow(policy.table())
        weights = self.occupancy[:-1].reshape(self.probs.shape).sum(1)
        return StateVisits(self.probs, weights, self.states[:0])

    def visits(self) -> Visits:
        return Visits(self.states, self.occupancy)
