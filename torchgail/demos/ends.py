"""Deciding whether each episode terminated or timed out.

A false termination teaches the learner to die, so every doubt is settled as a time-out.
"""

import math
from collections.abc import Mapping
from typing import Literal

import gymnasium as gym
import numpy as np

from torchgail.demos.boundaries import flagged_rows
from torchgail.environments import Env, is_unmodified, time_limit
from torchgail.spaces import Array

Ends = Literal["auto", "terminated", "truncated"]

_ROUND_LIMIT = 50  # People choose time limits that are multiples of this.


def stated_terminations(columns: Mapping[str, Array], last_rows: Array, env: Env) -> Array | None:
    """Return which episodes terminated, if the source says."""
    if "terminations" in columns:
        is_lone = columns.keys().isdisjoint({"truncations", "dones"})
        # A lone flag at the very time limit may be an old-style `done` under a new name.
        in_doubt = np.diff(last_rows, prepend=-1) == time_limit(env)
        return np.asarray(columns["terminations"][last_rows] & ~(in_doubt & is_lone))
    if "truncations" in columns and columns.keys() & {"dones", "terminals"}:
        return np.asarray((flagged_rows(columns) & ~columns["truncations"])[last_rows])
    return None


def infer_terminations(
    columns: Mapping[str, Array], last_rows: Array, finished: Array, env: Env
) -> Array:
    """Infer which episodes terminated: the finished ones that stopped short of any time limit."""
    lengths = np.diff(last_rows, prepend=-1)
    # Some recorders drop an episode's last step, so one short of the limit is in doubt too.
    terminated: Array = finished & (lengths < (time_limit(env) or math.inf) - 1)
    if _longest_is_a_limit(lengths, finished, env):
        terminated &= lengths < lengths.max()
    if "truncations" in columns:
        terminated &= ~columns["truncations"][last_rows]
    if _has_table(env):
        for episode, row in enumerate(last_rows):
            if len(outcomes := _possible_ends(columns, row, env)) == 1:
                terminated[episode] = outcomes.pop()
    return terminated


def _has_table(env: Env) -> bool:
    is_finite = isinstance(env.observation_space, gym.spaces.Discrete)
    return is_finite and is_unmodified(env) and isinstance(getattr(env.unwrapped, "P", None), dict)


def _possible_ends(columns: Mapping[str, Array], row: int, env: Env) -> set[bool]:
    """Look up in a toy-text transition table whether this step can, or must, terminate."""
    table = env.get_wrapper_attr("P")
    following = columns.get("next_observations")
    try:
        outcomes = table[columns["observations"][row]][columns["actions"][row]]
        return {
            bool(terminated)
            for chance, state, _, terminated in outcomes
            if chance > 0 and (following is None or state == following[row])
        }
    except (LookupError, TypeError, ValueError):  # Another kind of table, under the same name.
        return set()


def _longest_is_a_limit(lengths: Array, finished: Array, env: Env) -> bool:
    """Tell whether the recorder seems to have had a time limit of its own."""
    longest = lengths.max()
    if longest in _limits_of_other_versions(env):
        return True
    at_longest = (lengths == longest).sum()
    if at_longest == 1:
        # With nothing to compare it with, a lone episode may as well be a fragment.
        return not (finished & (lengths < longest)).any()
    # A limit piles episodes up at one length, whereas natural lengths thin out towards the top.
    just_below = ((lengths < longest) & (lengths >= math.floor(0.9 * longest))).sum()
    return bool(at_longest > just_below or longest % _ROUND_LIMIT == 0)


def _limits_of_other_versions(env: Env) -> set[int | None]:
    own = env.unwrapped.spec
    return {
        spec.max_episode_steps for spec in gym.registry.values() if own and spec.name == own.name
    }
