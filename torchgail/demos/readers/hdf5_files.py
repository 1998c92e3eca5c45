"""HDF5 files, read without ever leaving the file. h5py's low level opens arrays far sooner."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from torchgail.demos.names import is_observation
from torchgail.demos.readers.source import LazyColumns, Piece, Source, Stored
from torchgail.errors import InputError, import_extra, listed
from torchgail.spaces import Array

_D3RLPY_COLUMNS = ("observations", "actions", "rewards", "terminated")


class Group:
    def __init__(self, h5py: Any, identifier: Any) -> None:
        self.h5py, self.id, self.links = h5py, identifier, dict[str, int]()
        self.id.links.iterate(
            lambda name, link: self.links.update({name.decode(errors="replace"): link.type}),
            info=True,
        )

    def group(self, name: str) -> "Group":
        if not isinstance(member := self._member(name), self.h5py.h5g.GroupID):
            raise InputError(f"`{name}` is an array, expected a group. Save the data again.")
        return Group(self.h5py, member)

    def columns(self) -> LazyColumns:
        """Of the groups within, only observations are entered."""
        names, parts = list(self.links), dict[str, Stored]()
        for name in filter(is_observation, names[:]):
            names.remove(name)
            parts |= self._arrays(name)
        return LazyColumns([*parts, *names], lambda name: parts.get(name) or self.array(name))

    def array(self, name: str, member: Any = None) -> Stored:
        h5py, dataset = self.h5py, member or self._member(name)
        if not isinstance(dataset, h5py.h5d.DatasetID):
            raise InputError(
                f"`{name}` is a group, expected an array. Check that the demonstrations come from "
                "this environment."
            )
        storage = dataset.get_create_plist()
        if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count():
            raise _not_stored_here(name, "stored in another file")
        shape, dtype = dataset.shape or (), (stored_type := dataset.get_type()).dtype

        def read(rows: int) -> Array:
            is_plain = dtype.kind in "biuf" and dtype.itemsize == stored_type.get_size()
            if not is_plain or (shape and rows < shape[0]):
                return np.asarray(h5py.Dataset(dataset)[slice(rows) if shape else ()])
            dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.zeros(shape, dtype), stored_type)
            return values

        return Stored(shape[0] if shape else 0, math.prod(shape) * dtype.itemsize, read)

    def _arrays(self, name: str) -> dict[str, Stored]:
        """Find the arrays at or under `name`. Minari calls a Tuple's members `_index_0`, ..."""
        member, label = self._member(name), name.removeprefix("_index_")
        if not isinstance(member, self.h5py.h5g.GroupID):
            return {label: self.array(name, member)}
        group = Group(self.h5py, member)
        return {f"{label}/{k}": v for part in group.links for k, v in group._arrays(part).items()}

    def _member(self, name: str) -> Any:
        if name not in self.links:
            raise InputError(
                f"expected `{name}`, but found {listed(self.links)}. Copy the data again."
            )
        # A soft link is refused too, since its target may pass through an external one.
        if self.links[name] != self.h5py.h5l.TYPE_HARD:
            raise _not_stored_here(name, "a link")
        return self.h5py.h5o.open(self.id, name.encode())


@contextmanager
def opened_hdf5(path: Path) -> Iterator[Group]:
    h5py = import_extra("h5py", "formats", "Reading HDF5 files")
    # Each array is read once, so HDF5's caches would only cost time and memory.
    with h5py.File(path, "r", rdcc_nbytes=0) as file:
        cache = file.id.get_mdc_config()
        cache.set_initial_size = True
        cache.initial_size = cache.min_size = cache.max_size = 2**19
        file.id.set_mdc_config(cache)
        yield Group(h5py, file["/"].id)


def read_hdf5(path: Path) -> Source:
    with opened_hdf5(path) as root:
        names = set(root.links)

    def pieces() -> Iterator[Piece]:
        with opened_hdf5(path) as root:
            if {"num_episodes", "actions_0"} <= names:
                yield from _d3rlpy_episodes(root, names)
            elif "episode_0" in names:
                yield from numbered_episodes(root, sum(x.startswith("episode_") for x in names))
            else:
                yield Piece(root.columns())

    is_d3rlpy = not names.isdisjoint({"num_episodes", "episode_terminals"})
    return Source("d3rlpy hdf5" if is_d3rlpy else "D4RL hdf5", pieces())


def numbered_episodes(root: Group, count: int) -> Iterator[Piece]:
    for number in range(count):
        yield Piece(root.group(f"episode_{number}").columns(), is_episode=True)


def _d3rlpy_episodes(root: Group, names: set[str]) -> Iterator[Piece]:
    """Version 2 ends each name with the episode's number, and a Tuple's part with its own."""
    for number in range(int(root.array("num_episodes").read(0))):
        found = {column: f"{column}_{number}" for column in _D3RLPY_COLUMNS}
        if found["observations"] not in names:
            stem, part = found.pop("observations"), 0
            while f"{stem}_{part}" in names:
                found[f"observations/{part}"], part = f"{stem}_{part}", part + 1
        yield Piece({column: root.array(name) for column, name in found.items()}, is_episode=True)


def _not_stored_here(name: str, what: str) -> InputError:
    return InputError(
        f"`{name}` is {what}, expected data in the file itself. Copy the data into the file."
    )
