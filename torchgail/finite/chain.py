"""The restart chain on a finite model."""

from typing import NamedTuple

import numpy as np

from torchgail.finite.kernels import run_chain
from torchgail.finite.model import FiniteMDP
from torchgail.finite.solving import occupancy
from torchgail.problem import Problem
from torchgail.sections import Sampling
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import Steps, Tally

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


class ModelChain(Stateful):
    """One unbroken trajectory of P̃ = γP + (1 − γ)ζ, kept across batches and policies."""

    saved = ("position", "env_steps")

    def __init__(
        self,
        problem: Problem,
        model: FiniteMDP,
        sampling: Sampling,
        probs: Array,
        horizon: int | None = None,
    ) -> None:
        self.problem, self.model, self.sampling = problem, model, sampling
        self.horizon, self.tally = horizon or NO_HORIZON, Tally(problem)
        self.start_cdf = np.cumsum(model.start)
        self.position = np.array([-1, 0])
        self.env_steps = 0
        self.follow(probs)

    def follow(self, probs: Array) -> None:
        """Take later samples under the policy `probs`, shape [S, A]."""
        self.probs = np.ascontiguousarray(probs, float)

    def run(self, steps: int) -> Array:
        """Return what the next steps visit, numbered as for a `Tally`."""
        pairs, problem = np.empty(steps, np.int64), self.problem
        chain = (
            *self.model.outcome_arrays,
            self.start_cdf,
            self.probs,
            problem.gamma,
            self.horizon,
            self.position,
        )
        self.env_steps += run_chain(*chain, pairs, problem.rng)
        return pairs

    def state_visits(self) -> StateVisits:
        pairs = self.run(self.sampling.steps)
        states = pairs[pairs < self.probs.size] // self.model.num_actions
        counts = np.bincount(states, minlength=len(self.probs))
        return StateVisits(self.probs, counts / len(pairs), states)

    def sample(self) -> Steps:
        pairs = self.run(self.sampling.reward_batch)
        counts = np.bincount(pairs, minlength=self.probs.size + len(self.probs))
        return self.tally(counts / len(pairs))


class ExactOccupancy(ModelChain):
    """The chain's stationary law in place of its samples."""

    def follow(self, probs: Array) -> None:
        model, gamma = self.model, self.problem.gamma
        self.probs, self.pairs = probs, occupancy(model, probs, gamma)[:-1].reshape(probs.shape)
        ending = self.pairs * model.ending_chance
        self.steps = self.tally(np.append(self.pairs, ending.sum(1) * gamma / (1 - gamma)))

    def state_visits(self) -> StateVisits:
        return StateVisits(self.probs, self.pairs.sum(1), np.arange(0))

    def sample(self) -> Steps:
        return self.steps
