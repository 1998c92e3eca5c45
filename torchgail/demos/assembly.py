"""Turning a reader's columns into demonstrations, and noting what had to be assumed."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

from torchgail.demos.boundaries import find_last_rows, flagged_rows, omits_time_outs, sparse_times
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import Demonstrations, counted, episode_sums
from torchgail.demos.ends import Ends, infer_terminations, stated_terminations
from torchgail.demos.rows import as_array
from torchgail.demos.validation import check_columns, one_number_each
from torchgail.environments import Env, time_limit
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces


def assemble(source: Columns, env: Env, spaces: Spaces, ends: Ends) -> Demonstrations:
    """Check the columns and find the episodes. Assumptions are added to `source.notes`."""
    columns = {name: values for name, values in source.arrays.items() if _is_column(name, values)}
    source.arrays.clear()  # So that whatever is cast can be freed.
    returns = columns.pop("episode_returns", None)
    columns = check_columns(columns, spaces, source.place)
    last_rows = find_last_rows(columns, time_limit(env), source.place)
    unflagged = np.zeros(len(columns["actions"]), bool)
    demos = Demonstrations(
        columns["observations"],
        columns["actions"],
        terminations=unflagged,
        truncations=unflagged.copy(),
        rewards=columns.get("rewards"),
        next_observations=columns.get("next_observations"),
        has_boundaries=last_rows is not None,
    )
    if last_rows is None:
        source.notes.append("No episode boundaries: all steps weigh the same, and none terminates.")
        demos.truncations[-1] = True
        return override_ends(demos, env, ends)

    demos.truncations[last_rows] = True
    if (times := sparse_times(columns, last_rows)) is not None:
        source.notes.append("The step numbers have gaps, so rows are weighted by them.")
        demos = replace(demos, times=times, original_lengths=times[last_rows] + 1)
    if omits_time_outs(columns) and not flagged_rows(columns)[last_rows[:-1]].all():
        source.notes.append("Time-outs are not marked, so episodes are split at the time limit.")
    returns = _matching_returns(returns, len(last_rows), source.notes)
    finished = _finished(columns, last_rows, returns)

    terminated = stated_terminations(columns, last_rows, env)
    if terminated is None:
        # Lengths say nothing about an end when rows are missing.
        terminated = infer_terminations(columns, last_rows, finished, env) & (times is None)
        if ends == "auto":
            source.notes.append(
                f"Inferred {counted(terminated.sum(), 'termination')} and "
                f"{counted((~terminated).sum(), 'time-out')}; to override, set `ends` to "
                "terminated or truncated."
            )
    _set_ends(demos, last_rows, terminated)
    if "terminations" in columns and "truncations" in columns:
        demos.truncations[columns["truncations"]] = True  # Gymnasium may raise both at once.

    demos = _with_returns(demos, returns, source, env)
    if not (finished[-1] or terminated[-1]) and _stops_short(demos, columns, env):
        source.notes.append("The last episode is unfinished: it is cut there, and has no return.")
        if demos.episode_returns is not None:
            demos.episode_returns[-1] = np.nan
    return override_ends(demos, env, ends)


def override_ends(demos: Demonstrations, env: Env, ends: Ends) -> Demonstrations:
    """Make every end a time-out, or every end before the time limit a termination."""
    if ends == "auto":
        return demos
    if ends == "terminated" and not demos.has_boundaries:
        raise InputError(
            "`ends` is terminated, but the steps have no episode boundaries. "
            "Leave `ends` unset, or add a column that numbers the episodes."
        )
    last_rows = demos.last_rows
    is_early = demos.episode_lengths < (time_limit(env) or math.inf)
    terminated = (is_early | demos.terminations[last_rows]) & (ends == "terminated")
    demos = replace(
        demos, terminations=demos.terminations.copy(), truncations=demos.truncations.copy()
    )
    _set_ends(demos, last_rows, terminated)
    return demos


def _is_column(name: str, values: Any) -> bool:
    """Tell columns from a file's notes about itself, such as `episodes = 10`."""
    is_single = values is None or np.isscalar(values) or getattr(values, "ndim", 1) == 0
    return not is_single or name in ("observations", "actions")


def _set_ends(demos: Demonstrations, last_rows: Array, terminated: Array) -> None:
    demos.terminations[last_rows] = terminated
    demos.truncations[last_rows] = ~terminated


def _finished(columns: Mapping[str, Array], last_rows: Array, returns: Array | None) -> Array:
    """Tell which episodes are known to have run to their end."""
    if columns.keys() & {"dones", "terminals", "terminations"}:
        return np.asarray(flagged_rows(columns)[last_rows])
    # A new episode shows that the one before had ended. For the last, only a return does.
    finished = np.ones(len(last_rows), bool)
    finished[-1] = returns is not None and not np.isnan(returns[-1])
    return finished


def _stops_short(demos: Demonstrations, columns: Mapping[str, Array], env: Env) -> bool:
    """Tell whether a last episode with no end flag is too short to count as a whole one."""
    *others, last = demos.episode_lengths.tolist()
    if not others or last == max(others) or last >= (time_limit(env) or math.inf):
        return False
    return bool(flagged_rows(columns).any() or last < min(others))


def _matching_returns(given: Array | None, episodes: int, notes: list[str]) -> Array | None:
    if given is None:
        return None
    given = as_array(given, "episode_returns")
    returns = one_number_each(given, "episode_returns", len(given), "episode").astype(np.float64)
    if len(returns) not in (episodes, episodes - 1) or np.isinf(returns).any():
        notes.append(f"`episode_returns` is ignored: it is not {episodes:,} finite numbers.")
        return None
    return np.append(returns, np.nan)[:episodes]  # An unfinished last episode has none.


def _with_returns(
    demos: Demonstrations, returns: Array | None, source: Columns, env: Env
) -> Demonstrations:
    """Settle the episodes' returns, and drop rewards that only fill a required column."""
    rewards = demos.rewards
    if rewards is None or demos.times is not None:
        return replace(demos, episode_returns=returns)
    sums = episode_sums(rewards, demos.last_rows)
    if returns is not None:
        are_real = bool((np.isclose(sums, returns, rtol=1e-3, atol=1e-3) | np.isnan(returns)).all())
        reason = "do not add up to `episode_returns`"
    else:
        pays_one_a_step = isinstance(env.unwrapped, CartPoleEnv)
        is_filler = not rewards.any() or ((rewards == 1).all() and not pays_one_a_step)
        are_real = source.rewards_are_real or not is_filler
        reason = f"are all {rewards[0]:g}, like a placeholder"
        returns = sums if are_real else None
    if not are_real:
        source.notes.append(f"The rewards {reason}, so they are ignored.")
    return replace(demos, rewards=rewards if are_real else None, episode_returns=returns)
