"""Replaying recorded steps, on a transition table or on a compiled copy of the environment."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from torchgail.environments import Env, is_unmodified
from torchgail.envs import BatchedEnv, Outcomes, make_batched
from torchgail.finite.outcomes import has_model, read_outcomes
from torchgail.spaces import Array, Spaces

_BLOCK = 2**15
_SAMPLE = 2**10
_ENOUGH_PAIRS = 50


class Endings(NamedTuple):
    """Whether each step can terminate, and whether it must."""

    can: Array
    must: Array


class TableReplay:
    """Looks steps up. A table that `step` may not follow is a hint, and never refuses a file."""

    is_exact = True

    def __init__(self, env: Env, outcomes: Outcomes) -> None:
        self.outcomes, self.is_trusted = outcomes, has_model(env)
        anywhere = np.full(len(outcomes.probs), 1 / len(outcomes.probs))
        self.starts = np.asarray(getattr(env.unwrapped, "initial_state_distrib", anywhere))

    def step(self, seen: Array, actions: Array, following: Array) -> tuple[Array, Array]:
        """Tell which steps can lead to `following`, and which must terminate."""
        matches = self._matches(seen, actions, following)
        return _any(matches), self._endings(seen, actions, matches).must

    def endings(self, seen: Array, actions: Array, following: Array | None = None) -> Endings:
        return self._endings(seen, actions, self._matches(seen, actions, following))

    def can_start(self, seen: Array) -> Array:
        return np.asarray(self.starts[seen] > 0)

    def are_consecutive(self, seen: Array, actions: Array, following: Array) -> bool:
        """Subsampled rows lie two or more steps apart, whereas another map's jump or slip."""
        reached = self._neighbours(seen)
        is_near = (reached == following[:, None]).any(1) | (seen == following)
        for near, target in zip(reached[~is_near], following[~is_near], strict=True):
            if (self._neighbours(near[near >= 0]) == target).any():
                return False
        # A few slippery rows may lie side by side by chance, but not moves that are nearly sure.
        is_sure = (self.chances(seen, actions, following) > 0.8) & (seen != following)
        return bool(is_near.mean() > 0.25 and (len(seen) >= _ENOUGH_PAIRS or is_sure.mean() > 0.25))

    def is_far(self, seen: Array, following: Array) -> Array:
        return np.ones(len(seen), bool)

    def chances(self, seen: Array, actions: Array, following: Array) -> Array:
        matches = self._matches(seen, actions, following)
        return np.asarray((self.outcomes.probs[seen, actions] * matches).sum(1))

    def first_chances(self, actions: Array, seen: Array) -> tuple[Array, Array]:
        """Return the chance of each first row: as a start, and as what its action led to."""
        starts = np.flatnonzero(self.starts)
        later = [
            self.chances(starts, np.full_like(starts, a), np.full_like(starts, s))
            @ self.starts[starts]
            for a, s in zip(actions, seen, strict=True)
        ]
        return self.starts[seen], np.array(later)

    def _neighbours(self, states: Array) -> Array:
        probs, targets = self.outcomes.probs[states], self.outcomes.next_states[states]
        return np.where(probs > 0, targets, -1).reshape(len(states), -1)

    def _matches(self, seen: Array, actions: Array, following: Array | None) -> Array:
        matches: Array = self.outcomes.probs[seen, actions] > 0
        if following is not None:
            matches &= self.outcomes.next_states[seen, actions] == following[:, None]
        return matches

    def _endings(self, seen: Array, actions: Array, matches: Array) -> Endings:
        """Where no outcome matches, any of them may have happened."""
        matches = np.where(_any(matches)[:, None], matches, self._matches(seen, actions, None))
        ends = self.outcomes.terminated[seen, actions]
        return Endings(_any(matches & ends), ~_any(matches & ~ends))


class PhysicsReplay:
    """Steps a deterministic system from each observation, allowing for the file's rounding."""

    is_exact, is_trusted = False, True

    def __init__(self, env: BatchedEnv, num_actions: int, seen: Array, actions: Array) -> None:
        self.env, self.num_actions = env, num_actions
        seen, actions = (x[:: -(-len(x) // _SAMPLE)] for x in (seen, actions))
        self.rounding = _rounding(seen.astype(np.float64))
        jitter = self.rounding * env.rng.choice([-1, 1], (16 * len(seen), seen.shape[1]))
        seen, actions = seen.repeat(16, 0), actions.repeat(16)
        effect = self._advance(seen + jitter, actions)[0] - (
            reached := self._advance(seen, actions)[0]
        )
        self.stride = np.abs(reached - seen).max(0)
        self.tolerance = self.rounding + np.quantile(np.abs(effect), 0.98, axis=0)

    def step(self, seen: Array, actions: Array, following: Array) -> tuple[Array, Array]:
        fits, must = np.ones(len(seen), bool), np.empty(len(seen), bool)
        for start in range(0, len(seen), _BLOCK):
            rows = slice(start, start + _BLOCK)
            predicted, must[rows] = self._advance(seen[rows], actions[rows])
            for errors, tolerance in zip(
                (predicted - following[rows]).T, self.tolerance, strict=True
            ):
                fits[rows] &= np.abs(errors) <= tolerance
        must[must] = self.endings(seen[must], actions[must]).must
        return fits, must

    def endings(self, seen: Array, actions: Array, following: Array | None = None) -> Endings:
        """Some recorders drop an episode's last step, so the step before it `can` end one too."""
        ends = [self._advance(seen + sign * self.rounding, actions)[1] for sign in (-1, 0, 1)]
        reached, is_dropped = self._advance(seen, actions)[0], np.zeros(len(seen), bool)
        for action in range(self.num_actions if following is None else 0):
            is_dropped |= self._advance(reached, np.full(len(seen), action))[1]
        return Endings(np.any(ends, 0) | is_dropped, np.all(ends, 0))

    def can_start(self, seen: Array) -> Array:
        low, high = self.env.start_bounds.T
        state, margin = self.env.state_of(seen), self.rounding.max()
        return np.asarray(((low - margin <= state) & (state <= high + margin)).all(1))

    def are_consecutive(self, seen: Array, actions: Array, following: Array) -> bool:
        """Other physics move a step about as far as another action would; subsampling, further."""
        options = [self._advance(seen, np.full(len(seen), a))[0] for a in range(self.num_actions)]
        errors = np.abs(self._advance(seen, actions)[0] - following)
        is_near = (errors <= 2 * np.ptp(options, 0) + self.tolerance).all(1)
        seen, actions, following = seen[:16], actions[:16], following[:16]
        orders = map(list, permutations(range(seen.shape[1])))  # The columns may be mixed up.
        return len(seen) > 2 and (
            bool(is_near.mean() > 0.8)
            or any(self.step(seen[:, x], actions, following[:, x])[0].all() for x in orders)
        )

    def is_far(self, seen: Array, following: Array) -> Array:
        """Tell a jump from a frame or two that were dropped."""
        return np.asarray((np.abs(following - seen) > 3 * self.stride + self.tolerance).any(1))

    def _advance(self, seen: Array, actions: Array) -> tuple[Array, Array]:
        if not len(seen):
            return seen, np.zeros(0, bool)
        batch = self.env.placed_at(seen)
        return batch.step(actions)[:2]


Replay = TableReplay | PhysicsReplay


def open_replay(env: Env, seen: Array, actions: Array) -> Replay | None:
    """Return a way to replay these steps, if there is one. The environment is never stepped."""
    if not is_unmodified(env):
        return None
    if (outcomes := read_outcomes(env)) is not None:
        return TableReplay(env, outcomes)
    batch = make_batched(env.unwrapped, 1, np.random.default_rng(0))
    return (
        None if batch is None else PhysicsReplay(batch, Spaces.of(env).num_actions, seen, actions)
    )


def _any(branches: Array) -> Array:
    """A product is far quicker than `any` over a few columns."""
    return np.asarray(branches @ np.ones(branches.shape[1], bool))


def _rounding(values: Array) -> Array:
    """Return the coarsest step in which each feature is written: decimals, digits or float16."""
    largest = np.abs(values).max(0)
    steps = 1e-5 * largest + 1e-7
    leading = 10 ** np.floor(np.log10(np.abs(values) + (values == 0)) + 1e-6)
    for digits in range(6):
        for unit in (np.ones_like(values) / 10**digits, leading / 10 ** (digits + 1)):
            is_rounded = np.isclose(values, np.rint(values / unit) * unit, 2e-7, 0).all(0)
            steps = np.maximum(steps, is_rounded * np.where(values == 0, unit.min(0), unit).max(0))
    is_half = (values.astype(np.float16) == values).all(0)
    return np.asarray(np.maximum(steps, is_half * largest / 2**10))
