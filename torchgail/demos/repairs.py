"""Undoing the slips that recorders make around an episode's end, where the evidence is decisive."""

from functools import partial

import numpy as np

from torchgail.demos.boundaries import PAST_THE_END, SAMPLE, Marked, sparse_times, thinned
from torchgail.demos.columns import Columns
from torchgail.demos.names import END_FLAGS
from torchgail.demos.regression import jumps
from torchgail.demos.replaying import Replay
from torchgail.demos.rows import are_close
from torchgail.spaces import Array, Spaces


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
    if rows.numbered.any():
        is_repeated = flagged[follows_end].all()
    else:  # Otherwise every end must show it, or these may be episodes of one step.
        firsts = np.flatnonzero((flagged & ~follows_end)[:-1])
        is_repeated = len(firsts) > 1 and flagged[firsts + 1].all() and flagged.mean() < 0.3
    if is_repeated:
        rows.drop(follows_end & flagged, PAST_THE_END)


def move_late_flags(rows: Marked, replay: Replay | None, spaces: Spaces) -> None:
    """CleanRL stores `done` beside the first observation of the next episode."""
    columns, flagged = rows.columns, rows.columns.flagged()
    streams = columns.flagged(["stream_starts"])
    late = np.flatnonzero(flagged & ~streams & ~np.roll(streams, -1))
    late = late[(late > 0) & (late < len(flagged) - 1)][:SAMPLE]
    if not len(late) or rows.numbered.any() or "next_observations" in columns:
        return
    if _are_starts(rows, late, replay, spaces, then_goes_on=True):
        for name in columns.arrays.keys() & END_FLAGS:
            columns.arrays[name] = np.append((columns[name] & ~streams)[1:], False)
        rows.ends = columns.flagged() | np.append(streams[1:], True)
        columns.notes.append(
            "Each end flag was on the next episode's first row, and is moved back."
        )


def drop_autoreset_rows(rows: Marked, replay: Replay | None, spaces: Spaces) -> None:
    """After an end, Gymnasium's vector environments take a step that only resets."""
    columns, flagged = rows.columns, rows.columns.flagged()
    is_after_end = np.append(False, flagged[:-1]) & ~columns.flagged(["stream_starts"])
    dummies = np.flatnonzero(is_after_end & (~rows.ends | rows.numbered))[:SAMPLE]
    if not len(dummies) or flagged[is_after_end].any() or sparse_times(rows) is not None:
        return
    rewards = np.nan_to_num(columns.arrays.get("rewards", np.zeros(len(columns))))
    if rewards[dummies].any():
        return
    # Where most steps pay something, it is no accident that these never do.
    unpaid = (rewards[~is_after_end] == 0).mean()
    is_unpaid = (
        replay is None and unpaid < 0.5 and unpaid ** len(dummies) < 0.01 and len(dummies) > 2
    )
    if is_unpaid and "next_observations" in columns:
        finals = columns["next_observations"][dummies - 1]
        is_unpaid = are_close(finals, columns["observations"][dummies]).all()
    elif is_unpaid:
        is_unpaid = rewards[0] != 0 or rewards[columns.flagged(["stream_starts"])].any()
    if is_unpaid or _are_starts(rows, dummies + 1, replay, spaces, then_goes_on=False):
        rows.drop(is_after_end, "Left out {rows} that a vector environment's autoreset added.")


def _are_starts(
    rows: Marked, firsts: Array, replay: Replay | None, spaces: Spaces, *, then_goes_on: bool
) -> bool:
    """Tell whether episodes begin at `firsts`, and not one row later or else one row earlier."""
    seen, actions = rows.columns["observations"], rows.columns["actions"]
    rivals = firsts + (1 if then_goes_on else -1)  # Where the flags say that they begin.
    if replay:
        into_firsts, into_rivals = (
            replay.step(seen[x - 1], actions[x - 1], seen[x])[0] for x in (firsts, rivals)
        )
        could_be_rivals = (into_firsts & replay.can_start(seen[rivals])).all()
        return bool((into_rivals & replay.can_start(seen[firsts])).all() and not could_be_rivals)
    origin = np.zeros_like(firsts)  # The very first row shows what a start looks like.
    is_start, is_rival_start = (are_close(seen[x], seen[origin]) for x in (firsts, rivals))
    if len(firsts) > 2 and is_start.all() and is_rival_start.mean() < 0.5:
        return True
    usual = rows.linked()
    usual[firsts - 1] = False
    jump = partial(jumps, seen, usual=thinned(usual), spaces=spaces)
    is_far = jump(firsts - 1, firsts) > 1.5 * np.maximum(jump(rivals - 1, rivals), 1)
    return bool((is_far & (jump(origin, firsts) < jump(origin, rivals))).mean() > 0.6)
