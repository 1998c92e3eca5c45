"""The critic of a finite space."""

import numpy as np

from torchgail.mdp.model import FiniteMDP
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.sampling.batches import ActionValues
from torchgail.sampling.env_chain import Transitions
from torchgail.sampling.model_chain import StateVisits
from torchgail.sampling.model_q import ExactQ
from torchgail.spaces import Array


class TableCritic:
    """The fixed point of temporal-difference learning on every transition seen so far.

    That fixed point is the exact Q of the model that the transition counts define, so one linear
    solve reaches it. A pair that was never tried is taken to stay where it is.
    """

    saved = ("keys", "counts", "solver")

    def __init__(self, problem: Problem) -> None:
        self.states, self.actions = problem.spaces.num_states, problem.spaces.num_actions
        self.keys = np.zeros(0, np.int64)  # pair · (S + 1) + next state, sorted.
        self.counts: Array = np.zeros(0)
        self.solver = ExactQ().prepared(problem, None)

    def estimate(
        self, rollout: Transitions, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        next_states = np.where(rollout.terminated, self.states, rollout.next_inputs)
        seen = (rollout.inputs * self.actions + rollout.actions) * (self.states + 1) + next_states
        self.keys, slots = np.unique(np.append(self.keys, seen), return_inverse=True)
        self.counts = np.bincount(slots, np.append(self.counts, np.ones(len(seen))))
        self.solver.model = self._counted_model()
        weights = np.bincount(rollout.inputs, minlength=self.states) / len(seen)
        visits = StateVisits(policy.table(), weights, rollout.inputs)
        return self.solver.estimate(visits, policy, reward, entropy)

    def _counted_model(self) -> FiniteMDP:
        pairs, next_states = np.divmod(self.keys, self.states + 1)
        totals = np.bincount(pairs, self.counts, self.states * self.actions)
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
