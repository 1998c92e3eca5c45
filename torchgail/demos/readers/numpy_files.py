"""NumPy's containers, read with their sizes checked first and without unpickling."""

import math
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.source import CONVERT_PICKLE, LazyColumns, Piece, Source, Stored
from torchgail.errors import InputError
from torchgail.spaces import Array

OWN_FORMAT = "torchgail npz"
_FORMATS = {
    OWN_FORMAT: {"observations", "actions", "terminations", "truncations"},
    "imitation npz": {"obs", "acts", "indices", "terminal"},
    "openai/baselines npz": {"acs", "ep_rets"},
    "Stable-Baselines 2 npz": {"obs", "episode_starts"},
    "npz": set(),
}


def read_npy(path: Path) -> Array:
    return read_whole(_stored(lambda: path.open("rb"), "the array", path.stat().st_size))


def read_whole(array: Stored, budget: SizeBudget | None = None) -> Array:
    (budget or SizeBudget()).spend(array.size, "an array")
    return array.read(array.rows)


def members(archive: zipfile.ZipFile) -> LazyColumns:
    def open_member(name: str) -> Stored:
        member = archive.getinfo(f"{name}.npy")
        return _stored(partial(archive.open, member), f"`{name}`", member.file_size)

    names = (name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy"))
    return LazyColumns(names, open_member)


def read_npz(path: Path, names: set[str], budget: SizeBudget) -> Source:
    format_name = next(name for name, needed in _FORMATS.items() if names >= needed)

    def pieces() -> Iterator[Piece]:
        with zipfile.ZipFile(path) as archive:
            columns = members(archive)
            yield _split(columns, budget) if format_name == "imitation npz" else Piece(columns)

    return Source(format_name, pieces())


def _split(columns: LazyColumns, budget: SizeBudget) -> Piece:
    """imitation 0.3 lays episodes end to end, each with one more observation than actions."""
    names = {"obs", "acts", "rews", "indices", "terminal"} & set(columns)
    arrays = {name: read_whole(columns[name], budget) for name in names}
    cuts = arrays.pop("indices").astype(np.int64)
    cuts_of = {"obs": cuts + np.arange(len(cuts)) + 1, "acts": cuts, "rews": cuts}
    return Piece({k: np.split(v, cuts_of[k]) if k in cuts_of else v for k, v in arrays.items()})


def _stored(open_file: Callable[[], IO[bytes]], what: str, stored: int) -> Stored:
    with open_file() as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_by_column, dtype = read_header(file)
        start = file.tell()
    if dtype.hasobject:
        raise InputError(f"{what} holds pickled objects, expected numbers. {CONVERT_PICKLE}")
    size, row_size = (math.prod(axes) * dtype.itemsize for axes in (shape, shape[1:]))

    def read(rows: int) -> Array:
        if not 0 <= size <= stored:
            raise InputError(
                f"{what} declares {size:,} bytes, but only {stored:,} are stored. "
                "The file is cut off; copy or download it again."
            )
        with open_file() as file:
            if shape and rows < shape[0] and not is_by_column:
                file.seek(start)
                return (
                    np.frombuffer(file.read(rows * row_size), dtype).reshape(-1, *shape[1:]).copy()
                )
            SizeBudget().spend(size, what)
            array = npy.read_array(file, allow_pickle=False)
        return array[:rows] if shape else array

    return Stored(shape[0] if shape else 0, size, read)
