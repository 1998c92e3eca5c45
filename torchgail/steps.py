"""What sources, dynamics, rewards and policy steps hand to one another."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from torchgail.problem import Problem
from torchgail.spaces import Array


class Steps(NamedTuple):
    """An estimate of an occupancy ν, the expert's or the learner's. Its weights sum to 1.

    A sample has k = 1 action in each of its n rows, or the k parts of a factored one. A finite
    space gives a row for each state, in order, with all its actions and their counts.

    Attributes:
        observations: As modules take them; see `torchgail.spaces`.
        actions: As columns of the reward, shape [n, k].
        next_observations: Where each step led; None for counts.
        weights: The mass of each action, shape [n, k].
        end_weights: The mass of the absorbing state that the row's termination led to, shape [n].
        num_endings: How many rows have such mass. In a sample they are the last ones.
    """

    observations: Tensor
    actions: Tensor
    next_observations: Tensor | None
    weights: Tensor
    end_weights: Tensor
    num_endings: int


class Tally:
    """Turns counts on a finite space into `Steps`."""

    def __init__(self, problem: Problem) -> None:
        self.problem, spaces = problem, problem.spaces
        self.states = problem.tensor(np.arange(spaces.num_states))
        self.actions = problem.tensor(np.arange(spaces.num_actions)).expand(len(self.states), -1)

    def __call__(self, mass: Array) -> Steps:
        """`mass` has an entry for each pair, s·A + a, and then one for each state's endings."""
        weights, pairs = self.problem.tensor(mass), self.actions.numel()
        masses = weights[:pairs].view_as(self.actions), weights[pairs:]
        return Steps(self.states, self.actions, None, *masses, int(np.count_nonzero(mass[pairs:])))


class ActionValues(NamedTuple):
    """Q at the states where the policy is to be improved.

    Attributes:
        inputs: n observations, which on a finite space are all the states.
        log_probs: The current log π, shape [n, actions].
        q_values: Q, shape [n, actions].
        weights: d(s), the states' share of the occupancy, shape [n]. The rest is absorbed.
        trajectory: The rows in the order that the chain visited them; empty if d is exact.
        legal: Which actions may be taken, shape [n, actions]; None where all may.

    For a factored action, [n, actions] is [n, parts, values] throughout.
    """

    inputs: Tensor
    log_probs: Tensor
    q_values: Tensor
    weights: Tensor
    trajectory: Array
    legal: Tensor | None = None

    @property
    def mass(self) -> Tensor:
        """d(s) π(a|s), in which the parts of a factored action share d(s)."""
        probs = self.log_probs.exp()
        parts = probs.shape[1] if probs.dim() > 2 else 1
        return self.weights.view(-1, *[1] * (probs.dim() - 1)) / parts * probs

    def first(self, rows: int) -> "ActionValues":
        columns: Any = (None if column is None else column[:rows] for column in self)
        return ActionValues(*columns)

    def within(self, legal: Tensor | None) -> "ActionValues":
        """Give an illegal action the worst Q of its state, so that no rule moves towards it."""
        if legal is None:
            return self
        worst = self.q_values.where(legal, math.inf).amin(-1, keepdim=True)
        return self._replace(q_values=self.q_values.where(legal, worst), legal=legal)


class Source(Protocol):
    """Demonstrations, an expert's chain, or the learner's dynamics."""

    @property
    def env_steps(self) -> int: ...

    def sample(self) -> Steps: ...


class Dynamics(Source, Protocol):
    """The learner's side: a transition model, or environments with a replay and a critic."""

    def collect(self, policy: Any) -> None:
        """Follow `policy` for an iteration."""

    def action_values(self, policy: Any, reward: Any, entropy: float) -> ActionValues:
        """Return Q of `policy` under r − λω(π), where λ is `entropy`."""


def by_state(values: Tensor) -> Tensor:
    """Average over the parts of a factored action, from [n, parts] to [n]."""
    return values.mean(1) if values.dim() > 1 else values


def negative_entropy(log_probs: Tensor) -> Tensor:
    """Compute ω(π) = Σ π log π + log|A| for each row."""
    return (log_probs.exp() * log_probs).sum(-1) + float(np.log(log_probs.shape[-1]))
