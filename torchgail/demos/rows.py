"""Finding the parts of an observation in the many containers that hold them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from torchgail.demos.names import OBSERVATIONS
from torchgail.errors import InputError, listed
from torchgail.spaces import Array, Leaf, Spaces, one_line


def as_array(values: Any, name: str, spaces: Spaces | None = None) -> Array:
    """Make a column into an array of at least one axis, without casting its values."""
    try:
        if spaces and spaces.is_nested and name in OBSERVATIONS and _is_nested(values):
            return _gather(values, spaces)
        array = np.asarray(values)
        if array.dtype == object and not isinstance(next(array.flat, ""), str | float):
            array = np.asarray(array.tolist())
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"`{name}` does not hold one entry of the environment's shape a step "
            f"({type(error).__name__}: {one_line(error)}). Give every step the same layout."
        ) from error
    if not array.ndim:
        raise InputError(
            f"`{name}` is the single value {listed([values])}, expected an array. "
            "Give one entry a step."
        )
    return array


def pack(parts: Mapping[Leaf, Array]) -> Array:
    """Join one array a leaf into rows, keeping their types and shapes for the checks to see."""
    return _pack({leaf.path: part for leaf, part in parts.items()})


def leaf_columns(values: Array, name: str, spaces: Spaces) -> list[Array]:
    """Split rows, or a plain table with the parts side by side, into one array a leaf."""
    if not spaces.is_nested:
        return [values]
    if values.dtype.names:
        return [_field(values, name, leaf) for leaf in spaces.leaves]
    if len(spaces.leaves) == 1:
        return [values]
    if values.shape[1:] != (spaces.table_width,):
        raise InputError(
            f"`{name}` has rows of shape {values.shape[1:]}, but the environment gives "
            f"{spaces.table_width} values in {len(spaces.leaves)} parts. Check that the "
            "demonstrations come from this environment."
        )
    stops = np.cumsum([math.prod(leaf.shape) for leaf in spaces.leaves])
    return np.split(values, stops[:-1], axis=1)


def is_one_hot(values: Array, size: int) -> bool:
    if size < 2 or values.shape[1:] != (size,) or values.dtype.kind not in "biuf":
        return False
    return bool(((values == 0) | (values == 1)).all() and (values.sum(1) == 1).all())


def are_close(rows: Array, others: Array) -> Array:
    """Tell which rows are equal, but for having been printed with other digits."""
    are_equal = (rows == others).all(axes := tuple(range(1, rows.ndim)))
    if rows.dtype.kind == "f":
        rest = ~are_equal
        are_equal[rest] = np.isclose(rows[rest], others[rest], 1e-6, 1e-7).all(axes)
    return np.asarray(are_equal)


def leaf_name(name: str, leaf: Leaf) -> str:
    return ".".join(map(str, (name, *leaf.path)))


def _is_nested(values: Any) -> bool:
    """Tell containers of raw observations from rows and from flat tables."""
    if isinstance(values, Mapping):
        return True
    if not isinstance(values, list | tuple) and getattr(values, "dtype", None) != np.dtype(object):
        return False
    return isinstance(values, tuple) or (len(values) > 0 and not _is_flat(values[0]))


def _is_flat(observation: Any) -> bool:
    if isinstance(observation, np.void):
        return True
    if isinstance(observation, str | Mapping):
        return isinstance(observation, str)
    return all(map(np.isscalar, observation))


def _gather(values: Any, spaces: Spaces) -> Array:
    # As in Gymnasium's vector environments, a dict or a tuple of arrays is a batch.
    is_tuple_space = isinstance(spaces.leaves[0].path[0], int)
    is_batch = isinstance(values, Mapping) or (
        is_tuple_space and isinstance(values, tuple) and isinstance(values[0], np.ndarray | Mapping)
    )
    return pack(
        {
            leaf: np.asarray(leaf.pick(values) if is_batch else [leaf.pick(raw) for raw in values])
            for leaf in spaces.leaves
        }
    )


def _pack(parts: Mapping[tuple[str | int, ...], Array]) -> Array:
    if () in parts:
        return parts[()]
    fields = {
        str(key): _pack({path[1:]: part for path, part in parts.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in parts)
    }
    lengths = {name: len(part) for name, part in fields.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"the parts of the observations have the lengths {lengths}, expected one length. "
            "Give every part one row a step."
        )
    dtype = [(name, part.dtype, part.shape[1:]) for name, part in fields.items()]
    rows = np.empty(max(lengths.values()), dtype)
    for name, part in fields.items():
        rows[name] = part
    return rows


def _field(values: Array, name: str, leaf: Leaf) -> Array:
    try:
        return leaf.column(values)
    except (ValueError, IndexError) as error:
        raise InputError(
            f"expected the field `{leaf_name(name, leaf)}`, but found "
            f"{listed(values.dtype.names or ())}. Check that the demonstrations come from this "
            "environment."
        ) from error
