"""Data that is indexed by episode first, laid out with one row a step."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import positions
from torchgail.demos.names import END_FLAGS, Layout
from torchgail.demos.rows import is_one_hot
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces


@dataclass(frozen=True)
class Episodes:
    """How columns that lie end to end divide.

    Attributes:
        steps: The number of actions in each episode.
        seen: The number of observations, which may count the final one.
        values: What is given once for each episode, such as its return or how it ended.
        are_whole: Otherwise each is the stream of one environment, which may hold any episodes.
        may_be_padded: They were stored in one rectangular array.
    """

    steps: Array
    seen: Array
    values: Mapping[str, Array]
    are_whole: bool = True
    may_be_padded: bool = False

    def place(self, row: int) -> str:
        stops = self.steps.cumsum()
        number = min(int(stops.searchsorted(row, side="right")), len(stops) - 1)
        return episode_place(number, row - stops[number] + self.steps[number])


def episode_place(number: int, step: int) -> str:
    return f"episode {number}, step {step}"


def unstack(
    entries: dict[Any, Any], layout: Layout, spaces: Spaces
) -> tuple[dict[Any, Any], Episodes] | None:
    """Return the entries end to end, or None if they have one row a step already."""
    action, seen = (layout.columns[column][0][0] for column in ("actions", "observations"))
    flags = [name for name, column in layout.meanings.items() if column in END_FLAGS]
    if not _is_stacked(entries[action], entries[seen], spaces):
        return None
    is_block = isinstance(entries[action], np.ndarray) and entries[action].ndim > 1
    if is_by_time := is_block and _is_by_time(entries[seen], [entries[x] for x in flags]):
        entries = {k: v.swapaxes(0, 1) for k, v in entries.items() if np.ndim(v) > 1}
    count, flat, values = len(entries[action]), dict[Any, Any](), {}
    for name, entry in entries.items():
        if not _has_rows(entry):
            continue
        if len(entry) != count:
            raise InputError(
                f"`{name}` has {len(entry):,} episodes, but `{action}` has {count:,}. "
                "Store every episode alike."
            )
        if not _has_rows(entry[0]):
            values[layout.meanings[name]] = np.asarray(entry)
        elif isinstance(entry, np.ndarray) and entry.ndim > 1:
            flat[name] = entry.reshape(-1, *entry.shape[2:])
        elif isinstance(entry[0], np.ndarray):
            flat[name] = np.concatenate(list(entry))
        else:
            flat[name] = list(chain.from_iterable(entry))
    steps, observed = (np.fromiter(map(len, entries[name]), int) for name in (action, seen))
    return flat, Episodes(steps, observed, values, not is_by_time, is_block and not is_by_time)


def close_episodes(columns: Columns, episodes: Episodes) -> None:
    """Mark where each begins and ends, and set its final observation and its padding apart."""
    steps, arrays, values = episodes.steps, columns.arrays, episodes.values
    extra, last_rows = episodes.seen - steps, steps.cumsum() - 1
    if (wrong := (steps < 1) | (extra < 0) | (extra > 1)).any():
        number = int(wrong.argmax())
        raise InputError(
            f"found {episodes.seen[number]} observations for {steps[number]} actions from "
            f"{columns.place(last_rows[number] - steps[number] + 1)} on, expected at least one "
            "action, and as many observations or one more. Store every episode alike."
        )
    if extra.any():
        seen, finals = arrays["observations"], last_rows + extra.cumsum()
        if len(steps) == 1:
            arrays |= {"observations": seen[:-1], "next_observations": seen[1:]}
        else:
            arrays["observations"] = np.delete(seen, finals[extra > 0], axis=0)
            if extra.all():
                arrays["next_observations"] = np.delete(seen, finals - steps, axis=0)
    if episodes.may_be_padded or "lengths" in values:
        steps = _unpad(columns, steps, values.get("lengths"))
        last_rows = steps.cumsum() - 1

    def at(rows: Array, flags: Any) -> Array:
        column = np.zeros(len(columns), np.asarray(flags).dtype)
        column[rows] = flags
        return column

    is_flagged = (
        not {*arrays, *values}.isdisjoint({"dones", "terminals"}) or "terminations" in arrays
    )
    arrays |= {name: at(last_rows, values[name]) for name in values.keys() & END_FLAGS}
    if episodes.are_whole and not is_flagged:
        arrays["dones"] = at(last_rows, True)
    if episodes.are_whole:
        arrays.pop("episode_ids", None)
    arrays["episode_starts" if episodes.are_whole else "stream_starts"] = at(
        last_rows - steps + 1, True
    )
    columns.returns = values.get("episode_returns", columns.returns)


def _has_rows(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0


def _is_stacked(actions: Any, seen: Any, spaces: Spaces) -> bool:
    if not all(_has_rows(x) and len(x) and _has_rows(x[0]) and len(x[0]) for x in (actions, seen)):
        return False
    if spaces.actions.shape and np.ndim(actions[0]) <= len(spaces.actions.shape):
        return False
    steps, is_scalar = len(actions[0]), any(not leaf.shape for leaf in spaces.leaves)
    has_step_axis = is_scalar or _has_rows(seen[0][0]) or isinstance(seen[0][0], Mapping | np.void)
    if len(seen[0]) not in (steps, steps + 1) or not has_step_axis:
        return False
    if any(len(episode) != steps for episode in actions[:100]):
        return True
    if steps == 1:  # Far more often, this is a column of actions.
        is_pair = np.shape(seen[0]) == (2, *spaces.row_shape) and not spaces.is_nested
        return is_pair and spaces.num_states != 2
    return not is_one_hot(np.asarray(actions[:100]), spaces.num_actions)


def _is_by_time(seen: Any, flags: list[Any]) -> bool:
    """In a rollout buffer, [steps, environments], rows drift apart and ends fall in any column."""
    if not isinstance(seen, np.ndarray) or len(seen) <= max(seen.shape[1], 32):
        return False
    if flags := [x > 0 for x in flags if np.shape(x) == seen.shape[:2]]:
        ends = np.any(flags, 0)
        if ends.sum(0).min() > 0.2 * ends.sum(0).mean() and not ends.any(1).all():
            return True
    if seen.dtype.kind != "f":
        return False
    near, far = (np.median(np.abs(seen[lag:256] - seen[:256][:-lag]), (0, 1)) for lag in (1, 8))
    return bool((far > 2 * near).any())


def _unpad(columns: Columns, steps: Array, lengths: Array | None) -> Array:
    """Drop the rows past each episode's length, or else its last ones of only zeros or NaN."""
    times, seen = positions(steps), columns["observations"]
    if lengths is None:
        is_nested = seen.dtype.names is not None
        values = (structured_to_unstructured(seen) if is_nested else seen).reshape(len(seen), -1)
        is_padding = ~np.nan_to_num(values).any(axis=1)
        lengths = np.maximum.reduceat(
            np.where(is_padding, 0, times + 1), firsts := steps.cumsum() - steps
        )
        # Zero is an ordinary state in a table, so there an end flag or NaN must come first.
        flagged = columns.flagged()
        up_to_flag = np.where(flagged & ~np.roll(flagged, 1), times + 1, 0)
        lengths = np.maximum(lengths, np.maximum.reduceat(up_to_flag, firsts))
        last_rows = firsts + lengths.clip(min=1) - 1
        is_sure = flagged[last_rows] | np.isnan(1.0 * values[firsts + steps - 1, 0])
        lengths = lengths * (is_sure | (values.dtype.kind == "f" and values.shape[1] > 1))
    lengths = np.where(lengths > 0, np.minimum(lengths, steps), steps).astype(int)
    if (lengths < steps).any():
        columns.keep(times < np.repeat(lengths, steps))
        columns.notes.append("The padding after the shorter episodes is left out.")
    return lengths
