"""NumPy's containers, read with their sizes checked first and without unpickling."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from torchgail.demos.limits import SizeBudget
from torchgail.errors import InputError
from torchgail.spaces import Array

CONVERT_PICKLE = (
    "torchgail never unpickles, because that can run code. If you trust the file, open it in "
    "your own script, pass its episodes to torchgail.load_demonstrations(episodes, env) and "
    ".save() the result."
)


def read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        SizeBudget().spend(_declared_size(file, "the array", path.stat().st_size), "the array")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def array_names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def read_members(archive: zipfile.ZipFile, names: Mapping[str, str]) -> dict[str, Array]:
    """Read the members that `names` maps to, and leave the others unopened."""
    budget, arrays = SizeBudget(), {}
    for name in names.values():
        member = archive.getinfo(f"{name}.npy")
        with archive.open(member) as file:
            budget.spend(_declared_size(file, f"`{name}`", member.file_size), f"`{name}`")
    for column, name in names.items():
        with archive.open(f"{name}.npy") as file:
            arrays[column] = npy.read_array(file, allow_pickle=False)
    return arrays


def _declared_size(file: IO[bytes], what: str, stored: int) -> int:
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(f"{what} holds pickled objects, expected numbers. {CONVERT_PICKLE}")
    size = math.prod(shape) * dtype.itemsize
    SizeBudget().spend(size, what)
    if not 0 <= size <= stored:
        raise InputError(
            f"{what} declares {size:,} bytes, but only {stored:,} are stored. "
            "The file is cut off; copy or download it again."
        )
    return size
