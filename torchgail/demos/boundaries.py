"""Finding where episodes end, from whichever columns a source has."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import counted
from torchgail.demos.names import END_FLAGS
from torchgail.demos.rows import are_close
from torchgail.errors import InputError
from torchgail.spaces import Array

SORT = "Sort the rows by episode, then by step."
PAST_THE_END = "Left out {rows} recorded past the end of an episode."
SAMPLE = 2**12
_MARKS = {*END_FLAGS, "episode_starts", "episode_ids", "steps"}


@dataclass
class Marked:
    """Columns, and what is known of their episodes. Each array has a flag for every row.

    Attributes:
        ends: The last rows of episodes, by any evidence. The very last row is one.
        numbered: Those after which a number changes or a new episode is marked.
        are_known: Otherwise the rows may come from any episodes, in any order.
        limit: The environment's time limit.
    """

    columns: Columns
    ends: Array
    numbered: Array
    are_known: bool
    limit: int | None

    @classmethod
    def of(cls, columns: Columns, limit: int | None) -> Self:
        flagged, numbered = columns.flagged(), _numbered_ends(columns)
        streams = np.append(columns.flagged(["stream_starts"])[1:], True)
        has_numbering, marks = (
            numbered.any() or "episode_ids" in columns,
            columns.arrays.keys() & _MARKS,
        )
        breaks = None if has_numbering else _chain_breaks(columns, flagged | streams)
        ends = flagged | numbered | (False if breaks is None else breaks)
        rows = cls(columns, ends | streams, numbered, bool(ends.any() or has_numbering), limit)
        longest = rows.lengths.max()
        # Older D4RL files mark only terminal states.
        if limit and marks and marks <= {"terminations", "terminals"} and longest > limit:
            columns.notes.append(
                "Time-outs are not marked, so episodes are split at the time limit."
            )
            rows.ends[_rows_at_limit(rows.last_rows, limit)] = rows.are_known = True
        if marks or breaks is not None or "stream_starts" in columns:
            rows.are_known |= bool(longest <= (limit or longest))
        return rows

    @property
    def last_rows(self) -> Array:
        return np.flatnonzero(self.ends)

    @property
    def lengths(self) -> Array:
        return np.diff(self.last_rows, prepend=-1)

    def linked(self) -> Array:
        """Mark the rows that the next row follows, as far as the source says."""
        linked = ~self.ends
        if "steps" in self.columns:
            linked[:-1] &= np.diff(self.columns["steps"]) == 1
        return linked

    def are_chained(self) -> bool:
        """Tell whether rows lead to the next, where `next_observations` shows that."""
        pairs, columns = thinned(self.linked()), self.columns
        if "next_observations" not in columns or len(pairs) < 10:
            return True
        chained = are_close(columns["next_observations"][pairs], columns["observations"][pairs + 1])
        return bool(chained.mean() > 0.5)

    def drop(self, rows: Array, note: str) -> None:
        """Leave rows out, and say so. An end that one of them marked moves to the row before."""
        if rows.any():
            self.columns.keep(~rows)
            ends, numbered = (
                np.diff((x.cumsum() - x)[~rows]) > 0 for x in (self.ends, self.numbered)
            )
            self.ends, self.numbered = np.append(ends, True), np.append(numbered, False)
            self.columns.notes.append(note.format(rows=counted(rows.sum(), "row")))


def thinned(mask: Array) -> Array:
    """Return the marked rows, or an even sample of them."""
    rows = np.flatnonzero(mask)
    return rows[:: len(rows) // SAMPLE | 1]  # An even stride would lock onto a dithering expert.


def refuse_rows_past_flags(rows: Marked) -> None:
    """One number may serve several episodes, but then the last of them ends with a flag too."""
    if "episode_ids" not in (columns := rows.columns):
        return
    flagged = columns.flagged()
    last_rows = np.flatnonzero(np.append(rows.numbered[:-1], True))
    first_rows = np.append(0, last_rows[:-1] + 1)
    goes_on = (np.add.reduceat(flagged, first_rows, dtype=int) == 1) & ~flagged[last_rows]
    goes_on[-1] &= flagged[first_rows[-1]]  # The recorder may have been stopped there.
    if goes_on.any():
        row = (first := first_rows[goes_on.argmax()]) + flagged[first:].argmax()
        raise InputError(
            f"an episode goes on past its end flag at {columns.place(row)}, expected the flag on "
            f"its last row. {SORT}"
        )


def sparse_times(rows: Marked) -> Array | None:
    """Return each row's step in its episode, if the step numbers show that rows were left out."""
    if "steps" not in rows.columns:
        return None
    steps, last_rows, counts = rows.columns["steps"], rows.last_rows, rows.lengths
    firsts = steps[last_rows - counts + 1]
    if np.array_equal(steps[last_rows] - firsts + 1, counts):
        return None
    times: Array = (steps - np.repeat(firsts, counts)).astype(np.int64)
    return times


def _numbered_ends(columns: Columns) -> Array:
    ends = np.append(columns.flagged(["episode_starts"])[1:], False)
    is_over = (ends | columns.flagged())[:-1] | columns.flagged(["stream_starts"])[1:]
    if "episode_ids" in columns:
        ends[:-1] |= columns["episode_ids"][1:] != columns["episode_ids"][:-1]
    if "steps" in columns:
        ends[:-1] |= _step_restarts(columns, is_over | ends[:-1])
    elif "episode_ids" in columns:
        _refuse_resumed_episodes(columns, is_over)
    return ends


def _chain_breaks(columns: Columns, ends: Array) -> Array | None:
    """An episode ends where its next observation is not the next row's, unless that is the rule."""
    if "next_observations" not in columns or ends.all():
        return None
    chained = are_close(columns["next_observations"][:-1], columns["observations"][1:])
    return np.append(~chained, False) if chained[~ends[:-1]].mean() > 0.5 else None


def _refuse_resumed_episodes(columns: Columns, is_over: Array) -> None:
    """A number may come back once its episode is over, or in a second sitting."""
    ids = columns["episode_ids"]
    last_rows = np.append(np.flatnonzero(ids[1:] != ids[:-1]), len(ids) - 1)
    interrupted: set[float] = set()
    for first, last in zip(np.append(0, last_rows[:-1] + 1), last_rows, strict=True):
        if ids[last] == ids[0] and last > first:
            interrupted.clear()
        if ids[last] in interrupted:
            raise InputError(
                f"an earlier episode resumes at {columns.place(first)}, expected each episode's "
                f"rows together. {SORT}"
            )
        if last < len(is_over) and not is_over[last]:
            interrupted.add(ids[last])


def _step_restarts(columns: Columns, is_over: Array) -> Array:
    steps = columns["steps"]
    if (fractional := steps != np.rint(steps)).any():
        row = int(fractional.argmax())
        raise InputError(
            f"`steps` holds {steps[row]} at {columns.place(row)}, expected a whole number. "
            "Number the steps 0, 1, 2, ..., or remove the column."
        )
    restarts: Array = steps[1:] <= steps[:-1]
    is_fresh = (steps[1:] <= max(steps.min(), 1)) & (np.append(steps[2:], np.inf) > steps[1:])
    is_fresh |= steps[1:] == steps.min()
    if (disordered := restarts & ~is_over & ~is_fresh).any():
        row = int(disordered.argmax()) + 1
        raise InputError(
            f"step {steps[row]:g} follows step {steps[row - 1]:g} at {columns.place(row)}, "
            f"expected rising steps within an episode. {SORT}"
        )
    return restarts


def _rows_at_limit(last_rows: Array, limit: int) -> Array:
    previous = np.append(-1, last_rows[:-1])
    too_long = last_rows - previous > limit
    cuts = [
        np.arange(before + limit, last, limit)
        for before, last in zip(previous[too_long], last_rows[too_long], strict=True)
    ]
    return np.concatenate([last_rows, *cuts])
