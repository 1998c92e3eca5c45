"""Choosing the episodes to imitate."""

from typing import Literal

import numpy as np

from torchgail.demos.demonstrations import Demonstrations, counted
from torchgail.errors import InputError

Pick = Literal["first", "random"]


def at_least(demos: Demonstrations, min_return: float) -> Demonstrations:
    """Keep the episodes that returned this much."""
    if (returns := demos.returns) is None or np.isnan(returns).all():
        raise InputError(
            "`min_return` needs the episodes' returns, and these demonstrations show none. "
            "Leave it unset, or add a `reward` column."
        )
    if not (returns >= min_return).any():
        raise InputError(
            f"No episode returned {min_return:g}; the best has {np.nanmax(returns):g}. "
            "Lower `min_return`."
        )
    return demos[returns >= min_return]


def picked(demos: Demonstrations, episodes: int, pick: Pick, seed: int) -> Demonstrations:
    """With one seed, a smaller random choice is part of a larger one."""
    first = demos.first(episodes)
    if pick == "first":
        return first
    return demos[np.sort(np.random.default_rng(seed).permutation(demos.num_episodes)[:episodes])]


def uneven_returns(demos: Demonstrations) -> str | None:
    """Say so if the returns fall into two groups far apart, as a failing expert's do."""
    returns = np.zeros(0) if demos.returns is None else np.sort(demos.returns)
    if len(returns := returns[~np.isnan(returns)]) < 3:
        return None
    poor = int(np.diff(returns).argmax()) + 1
    gap, size = returns[poor] - returns[poor - 1], np.abs(returns).max()
    # Where an episode is simply won or lost, even the best policy loses many.
    is_lottery = len(np.unique(returns)) <= 3 and size <= 1
    is_common = poor > max(1, (0.7 if is_lottery else 0.1) * len(returns))
    if not is_common or gap <= max(np.ptp(returns), size) / 3:
        return None
    return (
        f"The returns are far apart: {counted(poor, 'episode')} average "
        f"{returns[:poor].mean():.4g}, and {len(returns) - poor:,} average "
        f"{returns[poor:].mean():.4g}. The learner imitates them all. Unless the poor ones are "
        f"bad luck, leave them out by setting `min_return` to {returns[poor] - gap / 2:.3g}."
    )
