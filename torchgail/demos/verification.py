"""Replaying every step, to find resets and rows past an end, and to refuse what is impossible."""

import numpy as np

from torchgail.demos.boundaries import PAST_THE_END, Marked, sparse_times, thinned
from torchgail.demos.demonstrations import counted
from torchgail.demos.replaying import Endings, Replay
from torchgail.demos.rows import are_close
from torchgail.demos.validation import OVERRIDE
from torchgail.errors import InputError
from torchgail.spaces import Array

STRAY_SHARE = 0.05  # Of steps that may fail, as after a dropped frame.


def verify(rows: Marked, replay: Replay, *, may_be_subsampled: bool) -> bool:
    """Return False, and change nothing, if the rows turn out not to be consecutive steps."""
    columns, seen = rows.columns, rows.columns["observations"]
    has_sequels = "next_observations" in columns
    following = columns["next_observations"] if has_sequels else np.roll(seen, -1, axis=0)
    fits, must_end = replay.step(seen, columns["actions"], following)
    is_known = rows.linked() | has_sequels
    resets = _resets(rows, replay, is_known & ~fits, following)

    goes_on, last = fits & (rows.are_known or not has_sequels), np.flatnonzero(must_end & fits)
    next_rows = seen[(last + 1) % len(seen)]
    goes_on[last] &= are_close(following[last], next_rows) & ~replay.can_start(next_rows)
    stops = rows.numbered | (rows.ends & ~(must_end & goes_on)) | (~goes_on & ~rows.numbered.any())
    is_past_end = _follows_within(must_end, stops)
    is_tested = is_known & ~resets & ~is_past_end
    if (failed := is_tested & ~fits).any():
        if not replay.is_trusted:
            return True
        is_certain = _says_consecutive(rows, counts_flags=replay.is_exact and not may_be_subsampled)
        if (is_certain and replay.is_exact) or not _are_strays(rows, is_tested, failed):
            pairs = thinned(is_tested)
            steps = seen[pairs], columns["actions"][pairs], following[pairs]
            if is_certain or replay.are_consecutive(*steps):
                raise _impossible(rows, is_tested, failed, following)
            return False

    if has_sequels and resets.any():  # They hold the next episode's start, not the final state.
        del columns.arrays["next_observations"]
    if rows.are_known or (must_end.any() and not has_sequels):
        rows.ends |= resets | (stops & (must_end | is_past_end))
        rows.are_known = True
        columns.arrays["seen_to_end"] = must_end
        if "rewards" in columns and is_past_end.any():
            # A row that alone carries its episode's flag is the final one, with the last reward.
            flagged = columns.flagged()
            is_final = must_end & ~flagged & np.roll(is_past_end & flagged & rows.ends, -1)
            late = np.where(is_final, np.roll(columns["rewards"], -1), 0)
            columns.arrays["lost_rewards"] = columns.arrays.get("lost_rewards", 0) + late
        rows.drop(is_past_end, PAST_THE_END)
    return True


def last_step_rule(rows: Marked, replay: Replay) -> Endings:
    """Ask the environment whether each episode's last step terminates."""
    columns, last_rows = rows.columns, rows.last_rows
    names = ("observations", "actions", "next_observations")
    rule = replay.endings(*(columns[name][last_rows] for name in names if name in columns))
    rule.must[columns.flagged(["seen_to_end"])[last_rows]] = True
    is_whole = "next_observations" in columns and sparse_times(rows) is None
    if replay.is_exact and replay.is_trusted and is_whole and "truncations" in columns:
        is_stated = (columns.flagged(["terminations"]) & ~columns["truncations"])[last_rows]
        if (wrong := is_stated & ~rule.can & (rows.lengths != rows.limit)).any():
            raise InputError(
                f"an episode terminates at {columns.place(last_rows[wrong.argmax()])}, which is "
                f"impossible in this environment. Choose the one that it comes from. {OVERRIDE}"
            )
    return rule


def _resets(rows: Marked, replay: Replay, is_broken: Array, following: Array) -> Array:
    """Mark the steps that fail only because a new episode began after them."""
    found = np.flatnonzero(is_broken & (rows.ends | ~rows.numbered.any()))
    found = found[replay.can_start(following[found])]
    can_end = replay.endings(*(rows.columns[x][found] for x in ("observations", "actions"))).can
    is_explained = can_end | rows.ends[found]
    is_far = replay.is_far(rows.columns["observations"][found], following[found])
    is_far |= not rows.columns.flagged().any()  # A source with flags would have marked an end.
    are_rare = (is_far & ~is_explained).sum() <= 1 + STRAY_SHARE * len(is_broken)
    found = found[is_explained | (is_far & are_rare)]
    resets = np.zeros(len(is_broken), bool)
    resets[found] = True
    return resets


def _follows_within(marked: Array, stops: Array) -> Array:
    """Mark the rows that come after a marked one, with no stop between."""
    if not (marked & ~stops)[:-1].any():
        return np.zeros(len(marked), bool)
    rows = np.arange(len(marked))
    latest_mark, latest_stop = (
        np.maximum.accumulate(np.where(x, rows, -1)) for x in (marked, stops)
    )
    return np.append(False, (latest_mark > latest_stop)[:-1])


def _says_consecutive(rows: Marked, *, counts_flags: bool) -> bool:
    """Flags are weaker evidence than the rest, though subsampling would lose most of them."""
    columns = rows.columns
    is_at_limit = (columns.flagged() | rows.numbered)[rows.last_rows[rows.lengths == rows.limit]]
    flags = ["terminations", "terminals", *["dones"] * ("episode_starts" not in columns)]
    return bool(
        columns.arrays.keys() & {"next_observations", "steps"}
        or is_at_limit.any()
        or (counts_flags and columns.flagged(flags).any())
    )


def _are_strays(rows: Marked, is_tested: Array, failed: Array) -> bool:
    first_rows = rows.last_rows - rows.lengths + 1
    tested, wrong = (np.add.reduceat(x, first_rows, dtype=int) for x in (is_tested, failed))
    has_foreign_episode = ((2 * wrong > tested) & (tested >= 10)).any()
    return bool(wrong.sum() <= STRAY_SHARE * tested.sum() and not has_foreign_episode)


def _impossible(rows: Marked, is_tested: Array, failed: Array, following: Array) -> InputError:
    columns, row = rows.columns, int(failed.argmax())
    seen, reached = (
        np.array2string(x[row], 200, 4, True) for x in (columns["observations"], following)
    )
    return InputError(
        f"{failed.sum():,} of {counted(is_tested.sum(), 'step')} are impossible in this "
        f"environment: at {columns.place(row)}, action {columns['actions'][row]} cannot lead from "
        f"{seen} to {reached}. Choose the environment that they come from, or if rows were left "
        f"out, number them in a `step` column. {OVERRIDE}"
    )
