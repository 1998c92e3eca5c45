"""Checking columns against an environment, and casting them to its types."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from torchgail.actions import Actions
from torchgail.demos.demonstrations import EPISODE_FIELDS, ROW_FIELDS, Demonstrations
from torchgail.demos.limits import SizeBudget
from torchgail.demos.names import FLAGS, OBSERVATIONS
from torchgail.demos.readers.source import Place, row_number
from torchgail.demos.rows import as_array, is_one_hot, leaf_columns, leaf_name
from torchgail.errors import InputError, listed
from torchgail.spaces import Array, Leaf, Spaces

OVERRIDE = "To imitate them all the same, set `check` to false."
_OTHER_ENV = "Check that the demonstrations come from this environment."


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of the source before the message of any refusal."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error.__cause__


def checked(demos: Demonstrations, spaces: Spaces) -> Demonstrations:
    given = {name: value for name in ROW_FIELDS if (value := getattr(demos, name)) is not None}
    columns: dict[str, Any] = check_columns(given, spaces)
    if not columns["terminations"][-1] and not columns["truncations"][-1]:
        columns["truncations"] = np.append(columns["truncations"][:-1], True)
    demos = replace(demos, rewards=columns.pop("rewards", None), **columns)
    per_episode: dict[str, Any] = {
        name: one_number_each(as_array(value, name), name, demos.num_episodes, "episode")
        for name in EPISODE_FIELDS
        if (value := getattr(demos, name)) is not None
    }
    demos = replace(demos, **per_episode)
    if demos.times is not None or demos.original_lengths is not None:
        _check_times(demos)
    return demos


def check_columns(
    given: Mapping[str, Any], spaces: Spaces, place: Place = row_number
) -> dict[str, Array]:
    """Check and cast columns that hold one row a step."""
    arrays = {name: as_array(values, name, spaces) for name, values in given.items()}
    steps = len(arrays["actions"])
    if not steps:
        raise InputError("expected at least one step, but found none. Record the episodes again.")
    # Casting can widen a small file: one byte a value on disk may be eight in memory.
    widths = dict.fromkeys(FLAGS, 1) | dict.fromkeys(OBSERVATIONS, spaces.row_bytes)
    sizes = (widths.get(name, 8) for name in arrays)
    SizeBudget().spend(steps * sum(sizes), f"{steps:,} steps")

    columns = {}
    for name, values in arrays.items():
        if len(values) != steps:
            raise InputError(
                f"`{name}` has {len(values):,} rows, but `actions` has {steps:,}. "
                "Give every column one row a step."
            )
        if name in OBSERVATIONS:
            columns[name] = _rows(values, name, spaces, place)
            continue
        if name in ("actions", "action_masks"):
            columns[name] = (_actions if name == "actions" else _masks)(
                values, spaces.actions, place
            )
            continue
        values = one_number_each(values, name, steps, "step")
        if name in FLAGS:
            _check_whole(values, name, 0, 1, place, "Mark ends with 1 or true.")
            columns[name] = values.astype(bool, copy=False)
        elif name != "rewards":
            _check_finite(values, name, place)
            columns[name] = values
        elif not np.isnan(values).all():  # Some writers fill in NaN for "not recorded".
            if np.isinf(values).any():
                _check_finite(np.where(np.isnan(values), 0, values), name, place)
            columns[name] = values.astype(np.float64, copy=False)
    return columns


def one_number_each(values: Array, name: str, count: int, unit: str) -> Array:
    _check_numeric(values, name)
    if len(values) != count or values.size != count:
        raise InputError(
            f"`{name}` has shape {values.shape}, expected ({count},). Store one number per {unit}."
        )
    return values.reshape(count)


def _actions(values: Array, space: Actions, place: Place) -> Array:
    if not space.shape:
        values = values.argmax(1) + space.starts[0] if is_one_hot(values, space.width) else values
        values = one_number_each(values, "actions", len(values), "step")
    _check_numeric(values, "actions")
    if values[0].size != len(space.sizes):
        raise InputError(
            f"`actions` has rows of shape {values.shape[1:]}, but the environment takes "
            f"{space.shape}. {_OTHER_ENV}"
        )
    flat, starts = values.reshape(len(values), -1), np.array(space.starts)
    _check_whole(flat, "actions", starts, starts + space.sizes - 1, place, _OTHER_ENV)
    return flat.astype(np.int64, copy=False).reshape(len(values), *space.shape)


def _masks(values: Array, space: Actions, place: Place) -> Array:
    _check_numeric(values, "action_masks")
    if values[0].size != sum(space.sizes):
        raise InputError(
            f"`action_masks` has rows of shape {values.shape[1:]}, expected {sum(space.sizes)} "
            "flags. Give one for each value of each part of an action, or remove the column."
        )
    _check_whole(values, "action_masks", 0, 1, place, "Mark legal actions with 1 or true.")
    masks = values.reshape(len(values), -1).astype(bool, copy=False)
    is_empty = ~np.logical_or.reduceat(masks, space.offsets, axis=1)
    return np.asarray(masks | is_empty.repeat(space.sizes, 1))


def _rows(values: Array, name: str, spaces: Spaces, place: Place) -> Array:
    parts = [
        _leaf_values(part, leaf_name(name, leaf), leaf, place)
        for leaf, part in zip(spaces.leaves, leaf_columns(values, name, spaces), strict=True)
    ]
    if not spaces.is_nested:
        return parts[0]
    if values.dtype == spaces.row_dtype and values.ndim == 1:
        return values
    rows = np.empty(len(values), spaces.row_dtype)
    for leaf, part in zip(spaces.leaves, parts, strict=True):
        leaf.column(rows)[...] = part
    return rows


def _leaf_values(values: Array, name: str, leaf: Leaf, place: Place) -> Array:
    _check_numeric(values, name)
    size = math.prod(leaf.shape)
    if not leaf.shape and leaf.sizes and is_one_hot(values, leaf.sizes[0]):
        values = values.argmax(1) + leaf.starts[0]
    if len(leaf.shape) == 3 and values.ndim == 4 and values.shape[1:] != leaf.shape:
        # Channels come first in torch, and last in most environments.
        orders = (values.transpose(0, 2, 3, 1), values.transpose(0, 3, 1, 2))
        values = next((x for x in orders if x.shape[1:] == leaf.shape), values)
    # Tables flatten an observation, and vector environments add an axis of length one.
    accepted = [leaf.shape, (size,), (1, *leaf.shape), *([()] if size == 1 else [])]
    if values.shape[1:] not in accepted:
        raise InputError(
            f"`{name}` has rows of shape {values.shape[1:]}, but the environment gives "
            f"{leaf.shape}. {_OTHER_ENV}"
        )
    flat, dtype = values.reshape(len(values), size), np.dtype(leaf.dtype)
    if leaf.sizes:
        starts = np.array(leaf.starts)
        _check_whole(flat, name, starts, starts + leaf.sizes - 1, place, _OTHER_ENV)
    elif dtype.kind != "f" and dtype != flat.dtype:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        _check_whole(flat, name, low, high, place, _OTHER_ENV)
    with np.errstate(over="ignore"):  # What overflows is refused just below.
        flat = flat.astype(dtype, copy=False)
    _check_finite(flat, name, place)
    return flat.reshape(len(values), *leaf.shape)


def _check_numeric(values: Array, name: str) -> None:
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"`{name}` holds {listed(values.flat[:1])} ({values.dtype}), expected numbers. "
            "Store the values themselves, not names or file paths."
        )


def _check_finite(values: Array, name: str, place: Place) -> None:
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        index = np.unravel_index(finite.argmin(), values.shape)
        raise InputError(
            f"`{name}` holds {values[index]} at {place(int(index[0]))}, expected a finite number. "
            "Correct the value, or remove its episode."
        )


def _check_whole(values: Array, name: str, low: Any, high: Any, place: Place, fix: str) -> None:
    valid = (values >= low) & (values <= high)
    if values.dtype.kind == "f":
        valid &= values == np.rint(values)
    if not valid.all():
        index = np.unravel_index(valid.argmin(), values.shape)
        low, high = (np.broadcast_to(bound, values.shape)[index] for bound in (low, high))
        raise InputError(
            f"`{name}` holds {values[index]} at {place(int(index[0]))}, expected a whole number "
            f"from {low} to {high}. {fix}"
        )


def _check_times(demos: Demonstrations) -> None:
    fix = "Subsample the whole episodes again."
    if demos.times is None or demos.original_lengths is None:
        raise InputError(f"expected both `times` and `original_lengths`, but found one. {fix}")
    lengths = np.repeat(demos.original_lengths, np.diff(demos.last_rows, prepend=-1))
    _check_whole(demos.times, "times", 0, lengths - 1, row_number, fix)
