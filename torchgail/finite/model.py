"""A finite MDP as sparse arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from torchgail.spaces import Array


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    """The outcomes of every state-action pair, in compressed rows.

    Pair (s, a) has number s·A + a, and its outcomes are entries `offsets[pair]` up to
    `offsets[pair + 1]` of the three outcome arrays. A terminating outcome leads to the absorbing
    state, number S. A "pair vector" has S·A + 1 entries, the last for the absorbing state.

    Attributes:
        start: ζ, shape [S].
        true_rewards: The environment's reward of each outcome, for experts and evaluation only.
        legal: What the environment's masks allow, shape [S, A]; None if it has none.
    """

    start: Array
    offsets: Array
    probs: Array
    next_states: Array
    true_rewards: Array
    legal: Array | None = None

    @property
    def num_states(self) -> int:
        return len(self.start)

    @property
    def num_actions(self) -> int:
        return (len(self.offsets) - 1) // self.num_states

    @property
    def outcome_arrays(self) -> tuple[Array, Array, Array]:
        """What a compiled sampler needs, which leaves out the true rewards."""
        return self.offsets, self.probs, self.next_states

    @cached_property
    def pairs(self) -> Array:
        """The pair that each outcome belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def transitions(self) -> sparse.csr_array:
        """P(s'|s, a), shape [S·A, S + 1]. The last column is the absorbing state."""
        shape = (len(self.offsets) - 1, self.num_states + 1)
        return sparse.csr_array((self.probs, self.next_states, self.offsets), shape, copy=True)

    @cached_property
    def ending_chance(self) -> Array:
        """The probability that each pair terminates, shape [S, A]."""
        return self.expectation(self.next_states == self.num_states)

    def by_state(self, entries: Array) -> sparse.csr_array:
        """Sum one number an outcome by state and next state, shape [S, S]."""
        shape = (self.num_states, self.num_states + 1)
        offsets = self.offsets[:: self.num_actions]
        matrix = sparse.csr_array((entries, self.next_states, offsets), shape)[:, :-1]
        matrix.sum_duplicates()
        return matrix

    def expectation(self, entries: Array) -> Array:
        """Average one number an outcome over each pair's outcomes, shape [S, A]."""
        totals = np.bincount(self.pairs, self.probs * entries, len(self.offsets) - 1)
        return totals.reshape(self.num_states, self.num_actions)
