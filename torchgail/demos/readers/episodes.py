"""Laying separately stored episodes end to end."""

from collections.abc import Iterable, Mapping

import numpy as np

from torchgail.demos.columns import Columns, listed
from torchgail.errors import InputError
from torchgail.spaces import Array


def join_episodes(format_name: str, episodes: Iterable[Mapping[str, Array]]) -> Columns:
    """Join episodes, each of which may hold its final observation as one more row."""
    pieces: dict[str, list[Array]] = {}
    lengths = []
    for number, episode in enumerate(episodes):
        steps = len(episode["actions"])
        columns = dict(episode)
        if len(seen := columns["observations"]) == steps + 1:
            columns |= {"observations": seen[:-1], "next_observations": seen[1:]}
        if pieces and columns.keys() != pieces.keys():
            raise InputError(
                f"episode {number} has {listed(columns)}, but episode 0 has {listed(pieces)}. "
                "Store every episode alike."
            )
        for name, values in columns.items():
            earlier = pieces.setdefault(name, [])
            expected = (steps, *(earlier[0] if earlier else values).shape[1:])
            if values.shape != expected or not steps:
                raise InputError(
                    f"`{name}` of episode {number} has shape {values.shape}, expected {expected} "
                    "and at least one step. Give every column one row a step."
                )
            earlier.append(values)
        lengths.append(steps)
    if not lengths:
        raise InputError("expected at least one episode, but found none. Record episodes first.")
    arrays = {name: _concatenate(name, pieces.pop(name)) for name in list(pieces)}
    return with_episode_starts(format_name, arrays, np.array(lengths))


def with_episode_starts(format_name: str, arrays: dict[str, Array], lengths: Array) -> Columns:
    """Mark episodes of these lengths, and have messages name the episode and the step."""
    first_rows = np.cumsum(lengths) - lengths
    starts = np.zeros(lengths.sum(), bool)
    starts[first_rows] = True

    def place(row: int) -> str:
        episode = np.searchsorted(first_rows, row, side="right") - 1
        return f"episode {episode}, step {row - first_rows[episode]}"

    return Columns(format_name, {**arrays, "episode_starts": starts}, place)


def _concatenate(name: str, pieces: list[Array]) -> Array:
    try:
        return np.concatenate(pieces)
    except TypeError as error:
        raise InputError(
            f"`{name}` has the types {listed({piece.dtype for piece in pieces})} in different "
            "episodes, expected one. Store every episode alike."
        ) from error
