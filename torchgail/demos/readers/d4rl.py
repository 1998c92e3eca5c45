"""HDF5 files with one row a step, as D4RL writes them."""

from pathlib import Path

from torchgail.demos.columns import OBSERVATIONS, Columns, find_columns
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.hdf5_files import Hdf5File
from torchgail.demos.rows import pack
from torchgail.spaces import Spaces


def read_d4rl(path: Path, spaces: Spaces) -> Columns:
    with Hdf5File(path, SizeBudget()) as file:
        # Everything is found, and so counted against the size limit, before anything is read.
        flat, nested = {}, {}
        for column, name in find_columns(file.root).items():
            if column in OBSERVATIONS and file.is_group(file.root, name):
                nested[column] = file.leaves(file.root, name, spaces)
            else:
                flat[column] = file.dataset(file.root, name)
        arrays = {column: dataset[()] for column, dataset in flat.items()}
        for column, datasets in nested.items():
            arrays[column] = pack({leaf: dataset[()] for leaf, dataset in datasets.items()})
    return Columns("D4RL hdf5", arrays)
