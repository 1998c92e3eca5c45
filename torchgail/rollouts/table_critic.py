"""The critic of a finite space."""

import numpy as np

from torchgail.finite.chain import StateVisits
from torchgail.finite.dynamics import ExactSolver, pair_rewards
from torchgail.finite.model import FiniteMDP
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.transitions import Transitions, absorbed_share
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import ActionValues


class TableCritic(Stateful):
    """The fixed point of temporal-difference learning on every transition seen so far.

    That fixed point is the exact Q of the model that the transition counts define, so one linear
    solve reaches it. A pair that was never tried is taken to stay where it is.

    Args:
        shown: The expert's steps, which are counted too. Otherwise an action of the expert's that
            was unlucky at its first tries would never be tried again.
    """

    saved = ("keys", "counts", "earned", "solver")

    def __init__(self, problem: Problem, shown: Transitions | None = None) -> None:
        self.states, self.actions = problem.spaces.num_states, problem.spaces.num_actions
        self.keys = np.zeros(0, np.int64)  # pair · (S + 1) + next state, sorted.
        self.counts: Array = np.zeros(0)
        self.earned = np.zeros(self.states * self.actions)  # The sum of `Transitions.rewards`.
        self.solver = ExactSolver(problem)
        if shown is not None:
            self._count(shown)

    def estimate(
        self, replay: Replay, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        new = replay.held.take(replay.newest)
        self._count(new)
        totals = np.bincount(self.keys // (self.states + 1), self.counts, len(self.earned))
        model = self._counted_model(totals)
        rewards = pair_rewards(reward, model, self.solver.problem.gamma)
        rewards[:-1] += reward.paid(self.earned / totals.clip(min=1))
        alive = 1 - absorbed_share(new.terminated, replay.ending_weight)
        weights = np.bincount(new.inputs, minlength=self.states) * (alive / len(new.actions))
        visits = StateVisits(policy.table(), weights, new.inputs)
        return self.solver(model, visits, rewards, policy, entropy)

    def _count(self, new: Transitions) -> None:
        pairs = new.inputs * self.actions + new.actions
        seen = pairs * (self.states + 1) + np.where(new.terminated, self.states, new.next_inputs)
        self.keys, slots = np.unique(np.append(self.keys, seen), return_inverse=True)
        self.counts = np.bincount(slots, np.append(self.counts, np.ones(len(seen))))
        np.add.at(self.earned, pairs, new.rewards)

    def _counted_model(self, totals: Array) -> FiniteMDP:
        pairs, next_states = np.divmod(self.keys, self.states + 1)
        untried = np.flatnonzero(totals == 0)
        slots = np.searchsorted(pairs, untried)
        probs = np.insert(self.counts / totals[pairs], slots, 1.0)
        return FiniteMDP(
            start=np.zeros(self.states),
            offsets=np.searchsorted(np.insert(pairs, slots, untried), np.arange(len(totals) + 1)),
            probs=probs,
            next_states=np.insert(next_states, slots, untried // self.actions),
            true_rewards=np.zeros(0),
        )
