"""Bringing the conventions of other recorders to ours: one row a step, and plain flags."""

import numpy as np

from torchgail.demos.columns import Columns
from torchgail.demos.names import END_FLAGS, LABELS
from torchgail.errors import InputError
from torchgail.spaces import Array


def tidy(columns: Columns) -> None:
    _separate_environments(columns)
    _join_fragments(columns)
    if columns["actions"].dtype.kind == "f" and (blank := _is_blank(columns["actions"])).any():
        _fold_rows_without_action(columns, blank)
    _decode_flags(columns)


def _is_blank(values: Array) -> Array:
    return np.asarray(np.isnan(values).reshape(len(values), -1).all(axis=1))


def _separate_environments(columns: Columns) -> None:
    """A vector environment's log takes a row from each environment in turn."""
    if "env_ids" not in columns:
        return
    if (np.diff(order := columns["env_ids"].argsort(kind="stable")) != 1).any():
        columns.keep(order)
        columns.notes.append("The rows of each environment were put together.")
    ids = np.nan_to_num(columns.arrays.pop("env_ids"))
    if (changes := ids[1:] != ids[:-1]).any():
        earlier = columns.flagged(["stream_starts"])
        columns.arrays["stream_starts"] = np.append(True, changes) | earlier


def _join_fragments(columns: Columns) -> None:
    """Put together the runs of an episode whose step numbers show that one goes on from another."""
    if "episode_ids" not in columns or "steps" not in columns or columns["steps"].ndim > 1:
        return
    ids, steps = columns["episode_ids"], columns["steps"]
    firsts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
    if len(np.unique(ids[firsts])) == len(firsts):
        return
    order = ids.argsort(kind="stable")
    goes_on = (np.diff(ids[order]) == 0) & (np.diff(steps[order]) == 1)
    goes_on &= ~columns.flagged()[order[:-1]]
    if (goes_on & (np.diff(order) > 1)).any():
        first_rows = order[np.append(True, ~goes_on)][np.append(0, (~goes_on).cumsum())]
        columns.keep(order[first_rows.argsort(kind="stable")])
        columns.notes.append("The rows of each episode were put together.")


def _fold_rows_without_action(columns: Columns, blank: Array) -> None:
    """Such a row holds an episode's final observation, or else its first."""
    arrays, is_first = columns.arrays, bool(blank[0])
    edges = np.append(True, blank[:-1]) if not is_first else blank  # Where episodes begin.
    marked = columns.flagged(["episode_starts", "stream_starts"])
    for name in arrays.keys() & LABELS:
        marked[1:] |= arrays[name][1:] != arrays[name][:-1]
    flagged = np.flatnonzero(columns.flagged()[:-1] & ~(blank[1:] & (not is_first)))
    marked[flagged + 1] = marked[0] = True
    is_last_whole = is_first or blank[-1] or columns.is_partial
    stray = edges & ~marked if marked[1:].any() else np.zeros_like(blank)
    if stray.any() or (marked & ~edges).any() or not is_last_whole or blank.all():
        row = int(stray.argmax()) - (not is_first) if stray.any() else int(blank.argmax())
        raise InputError(
            f"{columns.place(row)}, column 'action' holds nothing, expected an action. Only the "
            "last row of every episode, or the first of every one, may lack it."
        )
    rows = np.flatnonzero(~blank)
    seen, is_closed = arrays["observations"], np.append(blank[1:], False)[rows]
    following = np.minimum(rows + 1, len(blank) - 1)
    late = {
        name: np.nan_to_num(arrays[name][following[is_closed]])
        for name in (arrays.keys() & {*END_FLAGS, "rewards"} if not is_first else ())
    }
    arrays["episode_starts"] = np.roll(edges, 1) if is_first else edges
    columns.keep(rows)
    if is_first:  # Every other row then holds an action and what came of it.
        arrays |= {"observations": seen[rows - 1], "next_observations": seen[rows]}
    else:
        arrays.setdefault("next_observations", seen[following])
        if arrays.keys().isdisjoint(END_FLAGS):
            arrays["dones"] = is_closed
    for name, values in late.items():
        combine = np.add if name == "rewards" else np.maximum
        arrays[name][is_closed] = combine(arrays[name][is_closed], values)
    kind = "first" if is_first else "final"
    columns.notes.append(f"A row with no action is taken for its episode's {kind} observation.")


def _decode_flags(columns: Columns) -> None:
    arrays = columns.arrays
    if "time_limits" in arrays:  # Stable-Baselines3's key is often absent until it is true.
        arrays.setdefault("truncations", np.nan_to_num(arrays.pop("time_limits")))
    if "episode_ends" in arrays:  # d3rlpy marks every end there, and terminations in `terminals`.
        arrays["dones"] = arrays.pop("episode_ends")
        if "terminals" in arrays:
            arrays.setdefault("terminations", arrays.pop("terminals"))
    if "terminals" in arrays and "truncations" not in arrays and (arrays["terminals"] == 2).any():
        codes = arrays.pop("terminals")  # Tensorforce's 2 is a time-out.
        arrays |= {"terminations": np.where(codes == 2, 0, codes), "truncations": codes == 2}
