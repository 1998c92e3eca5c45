"""Arrays and lists of episodes that are already in Python."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from torchgail.demos.columns import END_FLAGS, Columns, find_columns, listed, recognise
from torchgail.demos.readers.episodes import join_episodes
from torchgail.demos.rows import as_array
from torchgail.demos.validation import blaming
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces


def read_arrays(arrays: Mapping[str, Any]) -> Columns:
    return Columns("arrays", {ours: arrays[name] for ours, name in find_columns(arrays).items()})


def read_episodes(episodes: Iterable[Any], spaces: Spaces) -> Columns:
    def read(number: int, episode: Any) -> dict[str, Array]:
        with blaming(f"episode {number}"):
            return _episode_columns(_entries(episode), spaces)

    return join_episodes("episodes", (read(*numbered) for numbered in enumerate(episodes)))


def _entries(episode: Any) -> Mapping[str, Any]:
    if isinstance(episode, Mapping):
        return episode
    if "actions" in (attributes := recognise(dir(episode))):
        return {name: getattr(episode, name) for name in attributes.values()}
    if isinstance(episode, tuple) and len(episode) == 2:
        return {"observations": episode[0], "actions": episode[1]}
    if isinstance(episode, list) and all(
        isinstance(step, tuple) and len(step) == 2 for step in episode
    ):
        return {"observations": [s[0] for s in episode], "actions": [s[1] for s in episode]}
    raise InputError(
        f"found {listed([type(episode).__name__])}, expected a dict of arrays, an (observations, "
        "actions) tuple or a list of (observation, action) tuples. If these are the observations "
        "themselves, pass `actions` too."
    )


def _episode_columns(entries: Mapping[str, Any], spaces: Spaces) -> dict[str, Array]:
    given = {
        column: entries[name]
        for column, name in find_columns(entries).items()
        if entries[name] is not None
        and column not in ("episode_ids", "episode_starts", "episode_returns")
    }
    actions = as_array(given["actions"], "actions")
    is_last = np.arange(len(actions)) == len(actions) - 1
    # A flag may be given once for the whole episode, as imitation's `terminal` is.
    for flag in given.keys() & END_FLAGS:
        if np.isscalar(given[flag]):
            given[flag] = is_last * given[flag]
    if not given.keys() & {"terminations", "dones", "terminals"}:
        given["dones"] = is_last
    return {column: as_array(values, column, spaces) for column, values in given.items()}
