"""Demonstrations as an estimate of the expert's occupancy, and as experience for the critic."""

import numpy as np

from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.rows import are_close
from torchgail.problem import Problem
from torchgail.rollouts.transitions import (
    ENDING_BATCH,
    SEGMENT,
    Transitions,
    ending_weight,
    has_restarts,
)
from torchgail.sections import Sampling
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import Steps, Tally


class DemoSteps(Stateful):
    """Gives all the steps of a finite space as counts, and otherwise a batch.

    Attributes:
        end_share: The absorbing state's share of the occupancy.
        known: The steps whose outcome is known.
    """

    env_steps = 0

    def __init__(self, problem: Problem, demos: Demonstrations, sampling: Sampling) -> None:
        self.problem, self.size = problem, sampling.reward_batch
        self.has_masks = demos.action_masks is not None
        self.steps, self.known = _transitions(demos, problem)
        weights, end_weights = _weights(demos, sampling, problem.gamma)
        self.cumulative, self.end_cumulative = np.cumsum(weights), np.cumsum(end_weights)
        self.end_share = float(self.end_cumulative[-1])
        self.whole = None
        if problem.spaces.num_states:
            self.whole = Tally(problem)(self.steps.counts(problem, weights, end_weights))

    def sample(self) -> Steps:
        if self.whole is not None:
            return self.whole
        rows = self._draw(self.cumulative, self.size)
        endings = self._draw(self.end_cumulative, ENDING_BATCH if self.end_share else 0)
        return self.steps.batch(self.problem, rows, endings, self.end_share)

    def segments(self, count: int, *, is_masked: bool = False) -> Transitions:
        """Where masks were not recorded, only the expert's own action is known to be legal."""
        steps = len(self.known.actions)
        starts = self.problem.rng.integers(steps or 1, size=steps and count)
        segments = self.known.segments(starts)
        if self.has_masks or not is_masked or not steps:
            return segments
        only, following = self.problem.spaces.actions.only, self.known.segments(starts + 1)
        is_last = self.known.ended[(starts[:, None] + np.arange(SEGMENT)).ravel() % steps]
        next_masks = only(following.actions) | is_last[:, None]
        return segments._replace(masks=only(segments.actions), next_masks=next_masks)

    def _draw(self, cumulative: Array, size: int) -> Array:
        # One draw from each of `size` equal slices has less variance than independent draws.
        points = (np.arange(size) + self.problem.rng.random(size)) * cumulative[-1] / max(size, 1)
        return np.asarray(cumulative[:-1].searchsorted(points, side="right"))


def _weights(demos: Demonstrations, sampling: Sampling, gamma: float) -> tuple[Array, Array]:
    """Return each row's mass, and the mass that it sends to the absorbing state."""
    terminated, lengths = demos.terminations[demos.last_rows], demos.episode_lengths
    if has_restarts(sampling):
        weights, absorbed = demos.occupancy(gamma)
        tails = terminated * gamma ** (lengths - lengths.min())
    else:
        # Each row of a subsampled episode stands for the steps that were left out.
        rows = np.diff(demos.last_rows, prepend=-1)
        tails = terminated * ending_weight(sampling, gamma) * demos.has_boundaries
        total = lengths.sum() + tails.sum()
        weights, absorbed = np.repeat(lengths / rows, rows) / total, tails.sum() / total
    end_weights = np.zeros(len(demos))
    end_weights[demos.last_rows] = tails / (tails.sum() or 1) * absorbed
    return weights, end_weights


def _transitions(demos: Demonstrations, problem: Problem) -> tuple[Transitions, Transitions]:
    """Return every row, and those whose outcome is known.

    A final observation that was not recorded is taken to be the one before it.
    """
    spaces = problem.spaces
    inputs, terminated = problem.kept(demos.observations), demos.terminations
    follows = np.full(len(demos), demos.has_boundaries)
    is_final = terminated.copy()
    if demos.times is not None:
        follows[:-1] &= np.diff(demos.times) == 1
        is_final[demos.last_rows] &= demos.times[demos.last_rows] == demos.episode_lengths - 1
    follows[demos.last_rows] = False
    if demos.next_observations is None:
        next_inputs, is_known = inputs[np.arange(len(demos)) + follows], follows | is_final
    else:
        next_inputs, is_known = problem.kept(demos.next_observations), np.ones(len(demos), bool)
        follows[:-1] &= are_close(demos.next_observations[:-1], demos.observations[1:])
    ended = ~(follows & np.roll(is_known, -1))
    actions, rewards = spaces.actions.columns(demos.actions), np.zeros(len(demos))
    masks = (
        spaces.actions.unmasked(len(demos)) if demos.action_masks is None else demos.action_masks
    )
    next_masks = np.roll(masks, -1, axis=0) | ~follows[:, None]
    steps = Transitions(inputs, actions, next_inputs, is_final, ended, rewards, masks, next_masks)
    return steps, steps if is_known.all() else steps.take(is_known)
