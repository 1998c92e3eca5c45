"""Deciding whether each episode terminated or timed out, from evidence before guesses.

A false termination teaches the learner to die, so every doubt is settled as a time-out.
"""

import math
from dataclasses import replace
from typing import Literal

import gymnasium as gym
import numpy as np

from torchgail.demos.boundaries import Marked
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.replaying import Endings
from torchgail.environments import Env, time_limit
from torchgail.errors import InputError
from torchgail.spaces import Array

Ends = Literal["auto", "terminated", "truncated"]

_ROUND_LIMIT = 50  # People choose time limits that are multiples of this.


def finished_episodes(rows: Marked, returns: Array | None) -> Array:
    """Tell which episodes the source shows to have run to their end."""
    finished: Array = rows.columns.flagged()[rows.last_rows]
    if rows.columns.arrays.keys().isdisjoint({"dones", "terminals", "terminations"}):
        # A new episode shows that the one before had ended. For the last, only a return does.
        finished[:-1] = True
        finished[-1] |= not (rows.columns.is_partial or returns is None or np.isnan(returns[-1]))
    return finished


def stated_terminations(rows: Marked, rule: Endings | None, env: Env) -> Array | None:
    """Return which episodes terminated, if the source says. `rule` fills in the unflagged ones."""
    columns, last_rows = rows.columns, rows.last_rows
    flagged = columns.flagged()[last_rows]
    if "terminations" in columns:
        terminated = columns["terminations"][last_rows]
        if columns.arrays.keys().isdisjoint({"truncations", "dones"}):
            # A lone flag may be an old-style `done` under a new name.
            at_limit = np.isin(rows.lengths, [rows.limit or 0, *_limits_of_other_versions(env)])
            terminated &= ~at_limit if rule is None else rule.must | (rule.can & ~at_limit)
    elif "truncations" in columns and columns.arrays.keys() & {"dones", "terminals"}:
        terminated = flagged & ~columns["truncations"][last_rows]
    else:
        return None
    return np.asarray(terminated if rule is None else terminated | (rule.must & ~flagged))


def infer_terminations(rows: Marked, finished: Array, rule: Endings | None, env: Env) -> Array:
    """Ask the environment's rule. Otherwise, finished episodes short of any limit terminated."""
    lengths = rows.lengths
    # Some recorders drop an episode's last step, so one short of the limit is in doubt too.
    terminated: Array = finished & (lengths < (rows.limit or math.inf) - 1)
    if _longest_is_a_limit(lengths, finished, env):
        terminated &= lengths < lengths.max()
    if rule is not None:
        terminated = rule.must | (rule.can & terminated)
    return terminated & ~rows.columns.flagged(["truncations"])[rows.last_rows]


def override_ends(demos: Demonstrations, env: Env, ends: Ends) -> Demonstrations:
    """Make every end a time-out, or every end before the time limit a termination."""
    if ends == "auto":
        return demos
    if ends == "terminated" and not demos.has_boundaries:
        raise InputError(
            "`ends` is terminated, but the steps have no episode boundaries. "
            "Leave `ends` unset, or add a column that numbers the episodes."
        )
    last_rows, is_early = demos.last_rows, demos.episode_lengths < (time_limit(env) or math.inf)
    terminated = (is_early | demos.terminations[last_rows]) & (ends == "terminated")
    terminations, truncations = end_flags(last_rows, terminated)
    return replace(demos, terminations=terminations, truncations=truncations)


def end_flags(last_rows: Array, terminated: Array) -> tuple[Array, Array]:
    """Return the columns of terminations and of truncations."""
    terminations, truncations = np.zeros((2, last_rows[-1] + 1), bool)
    terminations[last_rows], truncations[last_rows] = terminated, ~terminated
    return terminations, truncations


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


def _limits_of_other_versions(env: Env) -> set[int]:
    own = env.unwrapped.spec
    specs = (spec for spec in gym.registry.values() if own and spec.name == own.name)
    return {spec.max_episode_steps for spec in specs if spec.max_episode_steps}
