"""The learner's latest steps, in a ring of fixed size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torchgail.problem import Problem
from torchgail.rollouts.transitions import (
    ENDING_BATCH,
    SEGMENT,
    Transitions,
    absorbed_share,
    ending_weight,
)
from torchgail.sections import Sampling
from torchgail.spaces import Array
from torchgail.steps import Steps, Tally


class Replay:
    """Holds `sampling.memory` iterations, and gives them as an estimate of the occupancy.

    Attributes:
        held: The rows filled so far. The oldest is at `head`, once the ring is full.
        newest: The rows of the last `add`, in order.
        endings: The rows that terminated, the oldest first.
        end_share: The absorbing state's share of the occupancy.
    """

    def __init__(self, problem: Problem, sampling: Sampling) -> None:
        self.problem, self.sampling, self.chains = problem, sampling, sampling.chains
        self.capacity = sampling.memory * -(-sampling.steps // self.chains) * self.chains
        self.ending_weight = ending_weight(sampling, problem.gamma)
        self.tally = Tally(problem) if problem.spaces.num_states else None
        self.ring: Transitions | None = None
        self.head = self.size = 0

    def add(self, rollout: Transitions) -> None:
        rollout = rollout.take(slice(-self.capacity, None))
        if frames := self.problem.frames:
            rollout = rollout.with_inputs(frames.add(rollout.both_inputs()))
        self._write(rollout)

    def _write(self, rollout: Transitions) -> None:
        if self.ring is None:  # The system lends the memory only as it is written.
            columns = (np.empty((self.capacity, *x.shape[1:]), x.dtype) for x in rollout)
            self.ring = Transitions._make(columns)
        self.newest = (self.head + np.arange(len(rollout.actions))) % self.capacity
        self._release(self.newest[self.newest < self.size])
        for column, values in zip(self.ring, rollout, strict=True):
            column[self.newest] = values
        self.head = (self.head + len(self.newest)) % self.capacity
        self.size = min(self.size + len(self.newest), self.capacity)
        self.held = self.ring.take(slice(self.size))
        endings = np.flatnonzero(self.held.terminated)
        self.endings = np.roll(endings, -endings.searchsorted(self.head))
        self.end_share = absorbed_share(self.held.terminated, self.ending_weight)

    def _release(self, rows: Array) -> None:
        if self.problem.frames and len(rows):
            self.problem.frames.release(self.held.take(rows).both_inputs())

    def cut(self, chains: Array) -> None:
        """Note that these chains will not go on from their latest steps."""
        if self.size:
            self.held.ended[self.newest[-self.chains :][chains]] = True

    def sample(self) -> Steps:
        """Give all the steps of a finite space as counts, and otherwise a batch."""
        problem, held, rng = self.problem, self.held, self.problem.rng
        if self.tally:
            weight = (1 - self.end_share) / self.size
            end_weights = weight * self.ending_weight * held.terminated
            return self.tally(held.counts(problem, weight, end_weights))
        endings = self.endings
        if len(endings):
            endings = endings[rng.integers(len(endings), size=ENDING_BATCH)]
        rows = rng.integers(self.size, size=self.sampling.reward_batch)
        return held.batch(problem, rows, endings, self.end_share)

    def segments(self, replayed: int, endings: int = 0) -> Transitions:
        """Return segments that cover the newest steps, and then `replayed` random ones.

        Then come `endings` more, each with a termination in its second half, if there is any.
        """
        rng, new_starts = self.problem.rng, self.newest.reshape(-1, self.chains)[::SEGMENT].ravel()
        starts = np.append(new_starts, rng.integers(self.size, size=replayed))
        if endings and len(self.endings):
            before = self.chains * rng.integers(SEGMENT // 2, SEGMENT, size=endings)
            starts = np.append(starts, rng.choice(self.endings, endings) - before)
        # A segment that passes the head goes on with the oldest steps.
        last: Array = self.newest[-self.chains :]
        flags = self.held.ended[last]
        self.held.ended[last] = True
        segments = self.held.segments(starts, self.chains)
        self.held.ended[last] = flags
        return segments

    def importance(self, segments: Transitions, endings: int) -> Array:
        """Weigh the steps that `segments` gave, so that favouring endings biases no mean."""
        found = segments.terminated.reshape(-1, SEGMENT)[:, SEGMENT // 2 :].sum(1)
        if not len(self.endings):
            return np.ones(len(segments.actions))
        by_chance = (len(found) - endings) / self.size
        by_choice = endings * found / (len(self.endings) * SEGMENT // 2)
        return np.repeat(by_chance / (by_chance + by_choice), SEGMENT)

    def state_dict(self) -> dict[str, Any]:
        if not (self.size and self.problem.frames):
            return {"head": self.head, "held": list(self.held) if self.size else None}
        keys, frames = self.problem.frames.export(self.held.both_inputs())
        return {"head": self.head, "held": list(self.held.with_inputs(keys)), "frames": frames}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._release(np.arange(self.size))
        self.head = self.size = 0
        if state["held"] is not None:
            held, head = Transitions._make(state["held"]), state["head"]
            if len(held.actions) == self.capacity:
                self.head = head  # Every row then returns to its place.
            held = held.take(np.roll(np.arange(len(held.actions)), -head)[-self.capacity :])
            if frames := self.problem.frames:
                held = held.with_inputs(frames.restore(held.both_inputs(), state["frames"]))
            self._write(held)
