"""Experience in the order that it happened, and the batches that are drawn from it."""

from typing import NamedTuple, Self

import numpy as np

from torchgail.problem import Problem
from torchgail.sections import Sampling
from torchgail.spaces import Array
from torchgail.steps import Steps

SEGMENT = 16  # The consecutive steps over which a λ-return runs.
ENDING_BATCH = 16
# Without restarts an ending weighs as many steps as a short episode has. Its discounted weight
# would be small for an expert that takes long, such as a lander.
ENDING_STEPS = 40


class Transitions(NamedTuple):
    """One row a step. Chains side by side are time major: row t·chains + c is step t of chain c.

    Attributes:
        inputs: As modules take them, or once they are stored as `Problem.inputs` does.
        actions: As columns; see `torchgail.actions`.
        next_inputs: What the step led to, before any restart.
        ended: Whether the chain's next row does not follow from this one, for whatever reason.
        rewards: The environment's own when an expert is trained, and otherwise zeros.
        masks: What is legal at `inputs`, and likewise `next_masks`.
    """

    inputs: Array
    actions: Array
    next_inputs: Array
    terminated: Array
    ended: Array
    rewards: Array
    masks: Array
    next_masks: Array

    @classmethod
    def join(cls, *parts: Self) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array | slice) -> Self:
        return type(self)(*[column[rows] for column in self])

    def both_inputs(self) -> Array:
        return np.concatenate([self.inputs, self.next_inputs])

    def with_inputs(self, both: Array) -> Self:
        inputs, next_inputs = np.split(both, 2)
        return self._replace(inputs=inputs, next_inputs=next_inputs)

    def segments(self, starts: Array, chains: int = 1) -> Self:
        """Return `SEGMENT` steps of a chain from each start, end to end. They wrap around."""
        rows = starts[:, None] + chains * np.arange(SEGMENT)
        segments = self.take(rows.ravel() % len(self.actions))
        segments.ended[SEGMENT - 1 :: SEGMENT] = True
        return segments

    def batch(self, problem: Problem, rows: Array, endings: Array, end_share: float) -> Steps:
        """Weigh `rows` alike, and give the terminated rows `endings` the absorbed share."""
        both = np.concatenate([rows, endings])
        weights = np.zeros((2, len(both)))
        weights[0, : len(rows)] = (1 - end_share) / len(rows)
        weights[1, len(rows) :] = end_share / max(len(endings), 1)
        step_weights, end_weights = problem.tensor(weights)
        actions = problem.tensor(self.actions[both].reshape(len(both), -1))
        return Steps(
            problem.inputs(self.inputs[both]),
            actions,
            problem.inputs(self.next_inputs[both]),
            (step_weights / actions.shape[1])[:, None].expand_as(actions),
            end_weights,
            len(endings),
        )

    def counts(self, problem: Problem, weights: Array | float, end_weights: Array) -> Array:
        """Sum the weights of the rows of a finite space, as a `Tally` takes them."""
        states, actions = problem.spaces.num_states, problem.spaces.num_actions
        mass = np.zeros(states * (actions + 1))
        np.add.at(mass, self.inputs * actions + self.actions, weights)
        np.add.at(mass, self.inputs + states * actions, end_weights)
        return mass


def has_restarts(sampling: Sampling) -> bool:
    """The option is None on a finite space, which always has them."""
    return sampling.restarts is not False


def ending_weight(sampling: Sampling, gamma: float) -> float:
    """Return the steps that a terminated chain would spend in the absorbing state."""
    stay = gamma / (1 - gamma)
    return stay if has_restarts(sampling) else min(stay, ENDING_STEPS)


def absorbed_share(terminated: Array, weight: float) -> float:
    absorbed = weight * np.count_nonzero(terminated)
    return float(absorbed / (absorbed + len(terminated)))
