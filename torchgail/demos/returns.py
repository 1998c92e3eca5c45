"""What each episode returned, as far as a source shows it."""

import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

from torchgail.demos.boundaries import Marked
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import counted, episode_sums
from torchgail.demos.rows import as_array
from torchgail.demos.validation import one_number_each
from torchgail.environments import Env
from torchgail.spaces import Array


def listed_returns(columns: Columns, episodes: int) -> Array | None:
    """Return the source's own list of returns, if it matches the episodes."""
    if columns.returns is None:
        return None
    given = as_array(columns.returns, "episode_returns")
    returns = one_number_each(given, "episode_returns", len(given), "episode").astype(np.float64)
    if np.isinf(returns).any() or not (
        columns.is_partial or len(returns) in (episodes, episodes - 1)
    ):
        columns.notes.append(
            f"`episode_returns` is ignored: it is not {episodes:,} finite numbers."
        )
        return None
    return np.append(returns, np.full(episodes, np.nan))[:episodes]  # An unfinished one has none.


def settle_rewards(
    columns: Columns, last_rows: Array, returns: Array | None, env: Env
) -> Array | None:
    """Return the episodes' returns, and drop rewards that only fill a required column."""
    if "rewards" not in columns:
        return returns
    rewards, reason = columns["rewards"], None
    lost = columns.arrays.get("lost_rewards")
    sums = episode_sums(rewards if lost is None else rewards + lost, last_rows)
    if returns is not None:
        if not (np.isclose(sums, returns, rtol=1e-3, atol=1e-3) | np.isnan(returns)).all():
            reason = "The rewards do not add up to `episode_returns`, so they are ignored."
    elif not columns.rewards_are_real and (
        not rewards.any() or ((rewards == 1).all() and not isinstance(env.unwrapped, CartPoleEnv))
    ):
        reason = f"The rewards are all {rewards[0]:g}, like a placeholder, so they are ignored."
    else:
        returns = sums
    if np.isnan(sums).any():
        reason = "Some rewards are blank, so the returns of their episodes are unknown."
    if reason:
        columns.notes.append(reason)
        del columns.arrays["rewards"]
    return returns


def without_unfinished(
    returns: Array | None, rows: Marked, has_ended: Array, *, is_ruled: bool
) -> Array | None:
    """Take away the returns of episodes that stop with no flag, no end and no limit.

    Args:
        is_ruled: The environment's own rule has shown which did not terminate.
    """
    lengths, flagged = rows.lengths, rows.columns.flagged()[rows.last_rows]
    is_longest = lengths == lengths.max()
    if len(lengths) > 1 and is_longest.sum() == 1:
        is_longest[-1] = False  # That is merely where the recorder stopped.
    is_short = ~(has_ended | flagged | is_longest) & (lengths < (rows.limit or np.inf) - 1)
    if not (flagged.any() or is_ruled):
        is_short &= lengths < lengths[:-1].min(initial=lengths.max())
    if is_short.any():
        rows.columns.notes.append(
            f"{counted(is_short.sum(), 'unfinished episode')}: cut there, and with no return."
        )
    return None if returns is None else np.where(is_short, np.nan, returns)
