"""The files that `Demonstrations.save` writes, in which nothing is left to infer."""

import math
from typing import Any

from torchgail.demos.demonstrations import (
    EPISODE_FIELDS,
    FORMAT_VERSION,
    ROW_FIELDS,
    Demonstrations,
)
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.numpy_files import read_whole
from torchgail.demos.readers.source import LazyColumns
from torchgail.errors import InputError, listed


def is_saved(columns: LazyColumns) -> bool:
    if "format_version" not in columns.names:
        return False
    version = read_whole(columns["format_version"])
    if version.shape or version.dtype.kind not in "iu" or version > FORMAT_VERSION:
        raise InputError(
            f"`format_version` is {listed([version])}, but this torchgail reads up to version "
            f"{FORMAT_VERSION}. Upgrade torchgail."
        )
    return set(columns) >= set(ROW_FIELDS[:4])


def read_saved(columns: LazyColumns, budget: SizeBudget) -> Demonstrations:
    """Read all of the file, or the rows that `budget` asks for, of which the last is a cut."""
    stored = {name: columns[name] for name in ROW_FIELDS if name in columns.names}
    size = sum(array.size for array in stored.values())
    budget.spend((share := budget.share_of(size)) * size, "the arrays")
    fields: dict[str, Any] = {k: x.read(math.ceil(share * x.rows)) for k, x in stored.items()}
    for name, kind in (("has_boundaries", bool), ("environment", str)):
        if name in columns.names:
            fields[name] = kind(read_whole(columns[name]))
    kept = slice(Demonstrations(**fields).num_episodes if share < 1 else None)
    fields |= {k: read_whole(columns[k])[kept] for k in EPISODE_FIELDS if k in columns.names}
    return Demonstrations(**fields)
