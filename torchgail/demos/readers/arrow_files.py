"""Arrow and Parquet tables, with their sizes checked before they are expanded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from torchgail.demos.columns import listed
from torchgail.demos.limits import SizeBudget
from torchgail.errors import InputError, import_extra
from torchgail.spaces import Array

_FILE_MAGIC = b"ARROW1\0\0"


def read_arrow(path: Path, names: Sequence[str], budget: SizeBudget) -> dict[str, Any]:
    """Read those of the named columns that an Arrow file or stream has."""
    arrow = _pyarrow()
    budget.spend(path.stat().st_size, path.name)
    content = path.read_bytes()
    stream = arrow.py_buffer(content)
    if content.startswith(_FILE_MAGIC):  # The file format is a stream with an index appended.
        if not content.endswith(_FILE_MAGIC.rstrip(b"\0")):
            raise InputError(f"{path.name} is cut off before its index. Copy it again.")
        stream = stream.slice(len(_FILE_MAGIC))
    schema = arrow.ipc.open_stream(stream).schema
    for message in arrow.ipc.MessageReader.open_stream(stream):
        if message.type != "schema" and (
            message.type != "record batch" or _is_compressed(message, schema)
        ):
            raise InputError(
                f"{path.name} is compressed, so its size cannot be checked before it is expanded. "
                "Save it without compression, as Minari and imitation do."
            )
    return _columns(arrow.ipc.open_stream(stream).read_all(), names)


def read_parquet(path: Path, names: Sequence[str], budget: SizeBudget) -> dict[str, Any]:
    """Read those of the named columns that a Parquet file has."""
    parquet = import_extra("pyarrow.parquet", "formats", "Reading Parquet files")
    with parquet.ParquetFile(path) as file:
        for group in map(file.metadata.row_group, range(file.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                if chunk.path_in_schema.split(".")[0] in names:
                    # Run-length coding stores many values in a few "uncompressed" bytes.
                    width = 8 if chunk.physical_type in ("INT64", "DOUBLE") else 4
                    size = max(chunk.total_uncompressed_size, chunk.num_values * width)
                    budget.spend(size, path.name)
        present = [name for name in names if name in file.schema_arrow.names]
        return _columns(file.read(present, use_threads=False), names)


def to_numpy(values: Any, name: str) -> Array:
    """Turn numbers, or equally long lists of them, into an array."""
    if values.null_count:
        raise InputError(f"`{name}` has missing values, expected numbers. Save the data again.")
    if hasattr(values.type, "value_type"):
        lengths, entries = unnest(values, name)
        if len(sizes := np.unique(lengths).tolist()) > 1:
            raise InputError(
                f"`{name}` has rows of {sizes[0]} to {sizes[-1]} values, expected one size. "
                "Give every step the same layout."
            )
        return entries.reshape(len(values), max(sizes, default=0), *entries.shape[1:])
    types = _pyarrow().types
    if not any(
        test(values.type) for test in (types.is_integer, types.is_floating, types.is_boolean)
    ):
        raise InputError(
            f"`{name}` has the type {listed([values.type])}, expected numbers. Check that the "
            "demonstrations come from this environment."
        )
    return np.asarray(values.to_numpy(zero_copy_only=False))


def unnest(lists: Any, name: str) -> tuple[Array, Array]:
    """Return the length of each list, and their entries end to end."""
    if not hasattr(lists.type, "value_type"):
        raise InputError(f"`{name}` has the type {listed([lists.type])}, expected lists.")
    compute = import_extra("pyarrow.compute", "formats", "Reading Arrow files")
    lengths = to_numpy(compute.list_value_length(lists), name)
    return lengths.astype(np.int64), to_numpy(lists.flatten(), name)


def require(columns: dict[str, Any], names: Sequence[str], path: Path) -> None:
    if missing := [name for name in names if name not in columns]:
        raise InputError(
            f"{path.name} lacks {listed(missing)}, expected the columns {listed(names)}. "
            "Check that this is a dataset of episodes."
        )


def _pyarrow() -> Any:
    return import_extra("pyarrow", "formats", "Reading Arrow files")


def _columns(table: Any, names: Sequence[str]) -> dict[str, Any]:
    columns = {name: table[name] for name in names if name in table.column_names}
    for column in columns.values():
        column.validate(full=True)  # Arrow otherwise trusts the offsets in the file.
    return {
        name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for name, column in columns.items()
    }


def _is_compressed(message: Any, schema: Any) -> bool:
    """Try the batch with a body of zeros, which expands to nothing and which no codec accepts."""
    whole = np.frombuffer(message.serialize(), np.uint8)
    whole[len(whole) - message.body.size :] = 0
    try:
        _pyarrow().ipc.read_record_batch(_pyarrow().py_buffer(whole), schema)
    except OSError:
        return True
    return False
