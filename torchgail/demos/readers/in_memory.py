"""Python's own containers, whether they were passed in or came from JSON or torch."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from torchgail.demos.names import recognise
from torchgail.demos.readers.source import (
    LazyColumns,
    NoStepsError,
    Piece,
    Source,
    row_number,
)
from torchgail.errors import InputError, listed
from torchgail.spaces import Spaces


def read_objects(found: Any, spaces: Spaces, format_name: str | None = None) -> Source:
    """Read named arrays, a list of steps, or a list of episodes or of batches."""
    if (entries := _entries(found)) is not None:
        if (inner := _wrapped(entries)) is not None:
            return read_objects(inner, spaces, format_name)
        return Source(format_name or "arrays", [Piece(entries)])
    if not isinstance(found, Iterable) or isinstance(found, str):
        raise NoStepsError(
            f"found {type(found).__name__}, expected a path, a mapping of arrays or a list of "
            "episodes. To learn from a policy, record it with record_demonstrations."
        )
    items = iter(found)
    for first in items:
        if _is_step(first, spaces):
            return Source(format_name or "steps", [Piece(_by_column([first, *items]))])
        return Source(format_name or "episodes", _episodes(chain([first], items), spaces))
    return Source(format_name or "episodes", [])


def _entries(found: Any) -> Mapping[str, Any] | None:
    """View a mapping, a data frame, or an object such as imitation's `Transitions`, by name."""
    if hasattr(found, "keys"):
        return LazyColumns(found.keys(), lambda name: _plain(found[name]))
    if not isinstance(found, list) and "actions" in (attributes := recognise(dir(found))):
        return LazyColumns(attributes.values(), lambda name: _plain(getattr(found, name)))
    return None


def _plain(values: Any) -> Any:
    if hasattr(values, "detach"):  # A tensor, on any device.
        return values.detach().cpu().numpy()
    if hasattr(values, "unwrap"):  # imitation's DictObs.
        return values.unwrap()
    if isinstance(values, dict) and "0" in values and all(str(key).isdigit() for key in values):
        return list(values.values())  # pandas writes a column to JSON under its index.
    return values.to_numpy() if hasattr(values, "to_numpy") else values


def _wrapped(entries: Mapping[str, Any]) -> Any:
    """Find the one entry that holds the data, as in {"env": ..., "episodes": [...]}."""
    if "actions" in recognise(entries):
        return None
    inner = [x for x in entries.values() if _holds_actions(x)]
    return inner[0] if len(inner) == 1 else inner or None


def _holds_actions(found: Any) -> bool:
    if isinstance(found, list):
        return bool(found) and _holds_actions(found[0])
    return isinstance(found, Mapping) and (
        "actions" in recognise(found) or any(map(_holds_actions, found.values()))
    )


def _is_step(item: Any, spaces: Spaces) -> bool:
    """A step has one action, where an episode has a list of them."""
    if not isinstance(item, Mapping) or (name := recognise(item).get("actions")) is None:
        return False
    action, seen = _plain(item[name]), _plain(item.get(recognise(item).get("observations")))
    if np.shape(action) == (1,) and not spaces.is_nested and spaces.row_shape:
        return bool(np.shape(seen) == spaces.row_shape)
    return np.ndim(action) <= len(spaces.actions.shape)


def _by_column(steps: list[Any]) -> Mapping[str, Any]:
    if not all(isinstance(step, Mapping) for step in steps):
        raise InputError("the list mixes steps with other things. Give every step the same layout.")
    names = dict.fromkeys(chain.from_iterable(steps))
    return LazyColumns(names, lambda name: [step.get(name) for step in steps])


def _episodes(items: Iterator[Any], spaces: Spaces) -> Iterator[Piece]:
    for number, item in enumerate(items):
        entries = _episode_entries(item, spaces)
        if entries is None:
            raise NoStepsError(
                f"episode {number} is {listed([type(item).__name__])}, expected a dict of arrays, "
                "an (observations, actions) tuple or a list of steps. If these are the "
                "observations themselves, pass `actions` too."
            )
        # RLlib's batches number their episodes, which may span several of them.
        is_batch = "eps_id" in list(entries)
        yield Piece(entries, partial(_batch_row, number), is_episode=not is_batch)


def _episode_entries(item: Any, spaces: Spaces) -> Mapping[str, Any] | None:
    if (entries := _entries(item)) is not None:
        inner = _wrapped(entries)
        return entries if inner is None else _episode_entries(inner, spaces)
    if isinstance(item, tuple) and len(item) == 2:
        return {"observations": _plain(item[0]), "actions": _plain(item[1])}
    if isinstance(item, list) and item and _is_step(item[0], spaces):
        return _by_column(item)
    if isinstance(item, list) and all(isinstance(x, tuple) and len(x) == 2 for x in item):
        return {"observations": [x[0] for x in item], "actions": [x[1] for x in item]}
    return None


def _batch_row(number: int, row: int) -> str:
    return f"batch {number}, {row_number(row)}"
