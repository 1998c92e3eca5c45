"""Finding where episodes end, from whichever columns a source has."""

from collections.abc import Mapping

import numpy as np

from torchgail.demos.columns import END_FLAGS, Place
from torchgail.errors import InputError
from torchgail.spaces import Array

_NUMBERING = ("episode_starts", "episode_ids", "steps")
_SORT = "Sort the rows by episode, then by step."


def flagged_rows(columns: Mapping[str, Array], names: tuple[str, ...] = END_FLAGS) -> Array:
    flagged = np.zeros(len(columns["actions"]), bool)
    for name in columns.keys() & names:
        flagged |= columns[name]
    return flagged


def find_last_rows(columns: Mapping[str, Array], limit: int | None, place: Place) -> Array | None:
    """Return each episode's last row, or None if the source does not show its episodes."""
    ends = flagged_rows(columns)
    if "episode_starts" in columns:
        ends[:-1] |= columns["episode_starts"][1:]
    if "episode_ids" in columns:
        ends[:-1] |= _id_changes(columns["episode_ids"], ends, place)
    if "steps" in columns:
        ends[:-1] |= _step_restarts(columns, ends, place)

    steps = len(ends)
    is_marked = ends.any() or "episode_ids" in columns
    ends[-1] = True
    last_rows = np.flatnonzero(ends)
    if limit and omits_time_outs(columns):
        return _split_at_limit(last_rows, limit)
    could_be_one_episode = columns.keys() & {*END_FLAGS, *_NUMBERING} and steps <= (limit or steps)
    return last_rows if is_marked or could_be_one_episode else None


def omits_time_outs(columns: Mapping[str, Array]) -> bool:
    """Tell whether only terminal states are marked, as in older D4RL files."""
    marks = columns.keys() & {*END_FLAGS, *_NUMBERING}
    return bool(marks) and marks <= {"terminations", "terminals"}


def sparse_times(columns: Mapping[str, Array], last_rows: Array) -> Array | None:
    """Return each row's step in its episode, if the step numbers show that rows were left out."""
    if "steps" not in columns:
        return None
    steps, counts = columns["steps"], np.diff(last_rows, prepend=-1)
    firsts = steps[last_rows - counts + 1]
    if np.array_equal(steps[last_rows] - firsts + 1, counts):
        return None
    times: Array = (steps - np.repeat(firsts, counts)).astype(np.int64)
    return times


def _id_changes(ids: Array, ends: Array, place: Place) -> Array:
    changes: Array = ids[1:] != ids[:-1]
    last_rows = np.append(np.flatnonzero(changes), len(ids) - 1)
    # A number may come back once its episode has ended, as it does in files joined by hand.
    interrupted = set()
    for first, last in zip(np.append(0, last_rows[:-1] + 1), last_rows, strict=True):
        if ids[last] in interrupted:
            raise InputError(
                f"an earlier episode resumes at {place(first)}, expected each episode's rows "
                f"together. {_SORT}"
            )
        if not ends[last]:
            interrupted.add(ids[last])
    return changes


def _step_restarts(columns: Mapping[str, Array], ends: Array, place: Place) -> Array:
    steps = columns["steps"]
    if (fractional := steps != np.rint(steps)).any():
        row = int(fractional.argmax())
        raise InputError(
            f"`steps` holds {steps[row]} at {place(row)}, expected a whole number. "
            "Number the steps 0, 1, 2, ..., or remove the column."
        )
    restarts: Array = steps[1:] <= steps[:-1]
    disordered = restarts & ~ends[:-1]
    if "episode_ids" not in columns:
        disordered &= steps[1:] > max(steps.min(), 1)
    if disordered.any():
        row = int(disordered.argmax()) + 1
        raise InputError(
            f"step {steps[row]:g} follows step {steps[row - 1]:g} at {place(row)}, expected "
            f"rising steps within an episode. {_SORT}"
        )
    return restarts


def _split_at_limit(last_rows: Array, limit: int) -> Array:
    previous = np.append(-1, last_rows[:-1])
    too_long = last_rows - previous > limit
    cuts = [
        np.arange(before + limit, last, limit)
        for before, last in zip(previous[too_long], last_rows[too_long], strict=True)
    ]
    return np.sort(np.concatenate([last_rows, *cuts]))
