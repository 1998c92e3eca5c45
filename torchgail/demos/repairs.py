"""Undoing the common slips of recorders, where the evidence is decisive."""

from functools import partial

import numpy as np

from torchgail.demos.boundaries import PAST_THE_END, SAMPLE, SORT, Marked, sparse_times, thinned
from torchgail.demos.columns import Columns
from torchgail.demos.regression import follows_later_action, jumps
from torchgail.demos.replaying import Replay, TableReplay
from torchgail.demos.rows import are_close
from torchgail.errors import InputError
from torchgail.spaces import Spaces

FIRST_ROWS = 16
UNLIKELY = 1e-3  # The chance that is granted to an impossible step, which may be a slip of the pen.
_BACKWARDS = f"the rows run backwards in time, so an episode goes on past its end. {SORT}"


def drop_copied_next_observations(columns: Columns) -> None:
    """A recorder that overwrites its observation too early stores the same one twice."""
    seen, following = columns["observations"], columns.arrays.get("next_observations")
    if following is None or not are_close(seen[:SAMPLE], following[:SAMPLE]).all():
        return
    moves = ~are_close(seen[:-1], seen[1:]) & ~columns.flagged()[:-1]
    if "steps" in columns:
        moves &= np.diff(columns["steps"]) == 1
    if moves.sum() > 0.2 * len(seen) + 2 and are_close(seen, following).all():
        del columns.arrays["next_observations"]


def drop_repeated_ends(rows: Marked) -> None:
    """When it is stepped past an end, Gymnasium repeats the flag."""
    flagged = rows.columns.flagged()
    follows_end = np.append(False, (flagged & ~rows.numbered)[:-1])
    if rows.numbered.any() and flagged[follows_end].all():
        rows.drop(follows_end, PAST_THE_END)


def is_shifted(rows: Marked, replay: Replay | None, spaces: Spaces) -> bool:
    """Tell whether each observation was stored after its action."""
    columns, pairs = rows.columns, thinned(rows.linked())
    seen, actions = columns["observations"], columns["actions"]
    if "next_observations" in columns:  # Rows that they do not chain are no evidence.
        pairs = pairs[are_close(columns["next_observations"][pairs], seen[pairs + 1])]
    if not len(pairs):
        return False
    before, after, own, later = seen[pairs], seen[pairs + 1], actions[pairs], actions[pairs + 1]
    if replay is None:
        is_late = follows_later_action(before, after, own, later, spaces)
        if is_late and columns.flagged()[0]:
            raise InputError(_BACKWARDS)
        return is_late
    fits_own, fits_later = (replay.step(before, x, after)[0] for x in (own, later))
    is_reversed = replay.step(after, later, before)[0].mean() > 0.9
    if is_reversed and len(pairs) > 5 and max(fits_own.mean(), fits_later.mean()) < 0.5:
        raise InputError(_BACKWARDS)
    gained, lost = (fits_later & ~fits_own).sum(), (fits_own & ~fits_later).sum()
    if fits_later.mean() <= 0.8 or 10 * lost > gained:
        return False
    if not isinstance(replay, TableReplay):
        return bool(gained)
    # In a table, other actions often fit too, so the two readings are weighed by likelihood.
    firsts = np.append(0, rows.last_rows[:-1] + 1)[:FIRST_ROWS]
    of_own, of_later = (
        np.append(replay.chances(before, x, after), of_firsts)
        for x, of_firsts in zip(
            (own, later), replay.first_chances(actions[firsts], seen[firsts]), strict=True
        )
    )
    odds = np.log((of_later + UNLIKELY) / (of_own + UNLIKELY)).sum()
    return bool((of_later > 0)[of_own == 0].any() and odds > (5 if of_later.all() else 25))


def realign(rows: Marked, replay: Replay | None) -> None:
    """Pair each observation with the next row's action. An episode's first action is lost."""
    arrays, seen = rows.columns.arrays, rows.columns["observations"]
    if replay and not rows.numbered.any():
        rows.ends[:-1] |= ~replay.step(seen[:-1], arrays["actions"][1:], seen[1:])[0]
    is_first = np.append(True, ~rows.linked()[:-1])
    arrays["observations"] = np.roll(seen, 1, axis=0)
    arrays.pop("next_observations", None)
    arrays.pop("action_masks", None)  # They may belong to either observation.
    if rows.are_known:
        arrays["next_observations"] = seen
    if "rewards" in arrays:
        arrays["lost_rewards"] = np.roll(np.where(is_first, arrays["rewards"], 0), 1)
    rows.drop(
        is_first,
        "Each observation was stored after its action, so the rows are realigned: it is paired "
        "with the next row's action. That leaves out {rows}.",
    )


def drop_autoreset_rows(rows: Marked, replay: Replay | None, spaces: Spaces) -> None:
    """After an end, Gymnasium's vector environments take a step that only resets."""
    columns, flagged = rows.columns, rows.columns.flagged()
    seen, actions = columns["observations"], columns["actions"]
    is_after_end = np.append(False, flagged[:-1]) & ~columns.flagged(["stream_starts"])
    dummies = np.flatnonzero(is_after_end & (~rows.ends | rows.numbered))[:SAMPLE]
    if not len(dummies) or flagged[is_after_end].any() or sparse_times(rows) is not None:
        return
    if "rewards" in columns and np.nan_to_num(columns["rewards"][dummies]).any():
        return
    if replay:
        is_final, goes_on = (
            replay.step(seen[x], actions[x], seen[x + 1])[0] for x in (dummies - 1, dummies)
        )
        could_be_first = (goes_on & replay.can_start(seen[dummies])).all()
        is_reset = (is_final & replay.can_start(seen[dummies + 1])).all() and not could_be_first
    else:
        usual = thinned(rows.linked() & ~is_after_end)
        jump = partial(jumps, seen, usual=usual, spaces=spaces)
        is_late = jump(dummies, dummies + 1) > 1.5 * np.maximum(jump(dummies - 1, dummies), 1)
        first = np.zeros_like(dummies)  # The first row shows what a start looks like.
        is_reset = (is_late & (jump(first, dummies + 1) < jump(first, dummies))).mean() > 0.6
    if is_reset:
        rows.drop(is_after_end, "Left out {rows} that a vector environment's autoreset added.")
