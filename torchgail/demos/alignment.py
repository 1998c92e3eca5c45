"""Finding and mending observations that were stored after their action."""

from itertools import pairwise

import numpy as np

from torchgail.demos.boundaries import SORT, Marked, thinned
from torchgail.demos.regression import follows_action
from torchgail.demos.replaying import Replay, TableReplay
from torchgail.demos.rows import are_close
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces

MOST_FILES = 100  # A larger folder gets only one verdict.
FIRST_ROWS = 16
UNLIKELY = 1e-3  # The chance that is granted to an impossible step, which may be a slip of the pen.
_BACKWARDS = f"the rows run backwards in time, so an episode goes on past its end. {SORT}"


def shifted_rows(rows: Marked, replay: Replay | None, spaces: Spaces) -> Array:
    """Mark the shifted rows. A file in a folder follows the others, unless it shows otherwise."""
    linked, columns = rows.linked(), rows.columns
    is_shifted = np.full(len(linked), _verdict(rows, thinned(linked), replay, spaces) is True)
    if replay is None and is_shifted[0] and columns.flagged()[0] and rows.lengths.mean() > 3:
        raise InputError(_BACKWARDS)
    starts = np.flatnonzero(columns.flagged(["stream_starts"]))
    for start, stop in pairwise([*starts, len(linked)] if 1 < len(starts) <= MOST_FILES else []):
        verdict = _verdict(rows, start + thinned(linked[start:stop]), replay, spaces)
        if verdict is not None:
            is_shifted[start:stop] = verdict
    return is_shifted


def realign(rows: Marked, is_shifted: Array, replay: Replay | None) -> None:
    """Pair each observation with the next row's action. An episode's first action is lost."""
    arrays, seen = rows.columns.arrays, rows.columns["observations"]
    if replay and not rows.are_known:
        fits = replay.step(seen[:-1], arrays["actions"][1:], seen[1:])[0]
        rows.ends[:-1] |= ~fits & is_shifted[:-1]
    is_first = np.append(True, ~rows.linked()[:-1]) & is_shifted
    arrays["observations"] = seen[np.arange(len(seen)) - is_shifted]
    arrays.pop("next_observations", None)
    arrays.pop("action_masks", None)  # They may belong to either observation.
    if rows.are_known and is_shifted.all():
        arrays["next_observations"] = seen
    if (is_first & rows.ends).sum() > 0.01 * rows.ends.sum():
        arrays.pop("rewards", None)  # Episodes of one step vanish, which would bias the mean.
    if "rewards" in arrays:
        arrays["lost_rewards"] = np.roll(np.where(is_first, arrays["rewards"], 0), 1)
    rows.drop(
        is_first,
        f"{'Each' if is_shifted.all() else 'In some files each'} observation was stored after its "
        "action, so the rows are realigned: it is paired with the next row's action. That leaves "
        "out {rows}.",
    )


def _verdict(rows: Marked, pairs: Array, replay: Replay | None, spaces: Spaces) -> bool | None:
    """Tell whether these rows lead on by the next row's action or by their own, if that shows."""
    columns = rows.columns
    seen, actions = columns["observations"], columns["actions"]
    if "next_observations" in columns:  # Rows that they do not chain are no evidence.
        pairs = pairs[are_close(columns["next_observations"][pairs], seen[pairs + 1])]
    if len(pairs) < 4:
        return None
    before, after, own, later = seen[pairs], seen[pairs + 1], actions[pairs], actions[pairs + 1]
    if replay is None:
        if follows_action(before, after, later, own, spaces):
            return True
        return False if follows_action(before, after, own, later, spaces) else None
    fits_own, fits_later = (replay.step(before, x, after)[0] for x in (own, later))
    is_reversed = replay.step(after, later, before)[0].mean() > 0.9
    if is_reversed and len(pairs) > 5 and max(fits_own.mean(), fits_later.mean()) < 0.5:
        raise InputError(_BACKWARDS)
    gained, lost = (fits_later & ~fits_own).sum(), (fits_own & ~fits_later).sum()
    if fits_later.mean() <= 0.8 or 10 * lost > gained:
        return False if lost > gained else None
    if not isinstance(replay, TableReplay):
        return True if gained else None
    # In a table, other actions often fit too, so the two readings are weighed by likelihood.
    firsts = np.append(0, rows.last_rows[:-1] + 1)
    firsts = firsts[firsts.searchsorted(pairs[0], "right") - 1 :][:FIRST_ROWS]
    firsts = firsts[firsts <= pairs[-1]]
    as_starts, as_results = replay.first_chances(actions[firsts], seen[firsts])
    of_own = np.append(replay.chances(before, own, after), as_starts)
    of_later = np.append(replay.chances(before, later, after), as_results)
    odds = np.log((of_later + UNLIKELY) / (of_own + UNLIKELY)).sum()
    is_decisive = (of_later > 0)[of_own == 0].any() and odds > (5 if of_later.all() else 25)
    return True if is_decisive else None
