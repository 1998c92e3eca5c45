"""Arrow and Parquet tables, with their sizes checked before they are expanded."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.source import LazyColumns, Piece, row_number
from torchgail.errors import InputError, import_extra

_FILE_MAGIC = b"ARROW1\0\0"
_WIDE = ("INT64", "DOUBLE")
_UNREAD = "infos"  # Often the largest column, and in imitation's datasets one that can run code.


def table_pieces(path: Path, budget: SizeBudget) -> Iterator[Piece]:
    first = 0
    for table in read_tables(path, budget):
        yield Piece(table_columns(table), partial(row_number, first=first))
        first += len(table)


def read_tables(path: Path, budget: SizeBudget) -> Iterator[Any]:
    """Yield a file's batches or row groups."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    return filter(len, _parquet_groups(path, budget) if is_parquet else _batches(path, budget))


def table_columns(table: Any) -> LazyColumns:
    found = {k: v for name in table.schema.names for k, v in _parts(name, table[name]).items()}
    return LazyColumns(found, lambda name: to_numpy(found[name], name))


def to_numpy(values: Any, name: str) -> Any:
    """Return an array, or a list of arrays where the rows are lists of different lengths."""
    if isinstance(values, _pyarrow().ChunkedArray):
        values = values.combine_chunks()
    values.validate(full=True)  # Arrow otherwise trusts the offsets in the file.
    if not hasattr(values, "flatten") or not hasattr(values.type, "value_type"):
        return np.asarray(values.to_numpy(zero_copy_only=False))
    if values.null_count:
        raise InputError(f"`{name}` has missing values, expected numbers. Save the data again.")
    entries = to_numpy(values.flatten(), name)
    if hasattr(values.type, "list_size"):
        lengths = np.full(len(values), values.type.list_size)
    else:
        lengths = np.diff(values.offsets.to_numpy())
    if isinstance(entries, list):
        raise InputError(f"`{name}` has rows of several sizes. Give every step the same layout.")
    if len(lengths) and lengths.min() < lengths.max():
        return np.split(entries, lengths.cumsum()[:-1])
    return entries.reshape(len(values), lengths.max(initial=0), *entries.shape[1:])


def _parts(name: str, values: Any) -> dict[str, Any]:
    if name == _UNREAD or not _pyarrow().types.is_struct(values.type):
        return {name: values}
    members = zip(values.type, values.flatten(), strict=True)
    return {k: v for key, part in members for k, v in _parts(f"{name}/{key.name}", part).items()}


def _batches(path: Path, budget: SizeBudget) -> Iterator[Any]:
    arrow = _pyarrow()
    budget.foresee(size := path.stat().st_size, path.name)
    with arrow.OSFile(str(path)) as file:
        start = len(_FILE_MAGIC) * (file.read(len(_FILE_MAGIC)) == _FILE_MAGIC)
        # The file format is a stream with an index appended.
        if start and file.read_at(6, size - 6) != _FILE_MAGIC[:6]:
            raise InputError(f"{path.name} is cut off before its index. Copy it again.")
        file.seek(start)
        messages = arrow.ipc.MessageReader.open_stream(file)
        schema = arrow.ipc.read_schema(messages.read_next_message())
        for message in messages:
            if message.type != "record batch" or _is_compressed(message, schema):
                raise InputError(
                    f"{path.name} is compressed, so its size cannot be checked before it is "
                    "expanded. Save it without compression, or as Parquet."
                )
            budget.spend(message.body.size, path.name)
            yield arrow.ipc.read_record_batch(message, schema)


def _parquet_groups(path: Path, budget: SizeBudget) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", "formats", "Reading Parquet files")
    with parquet.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if name != _UNREAD]
        sizes = [_expanded(file.metadata.row_group(i)) for i in range(file.num_row_groups)]
        budget.foresee(sum(sizes), path.name)
        for number, size in enumerate(sizes):
            budget.spend(size, path.name)
            yield file.read_row_group(number, names, use_threads=False)


def _expanded(group: Any) -> int:
    """Run-length coding stores many values in a few "uncompressed" bytes."""
    return sum(
        max(x.total_uncompressed_size, x.num_values * (8 if x.physical_type in _WIDE else 4))
        for x in map(group.column, range(group.num_columns))
        if x.path_in_schema.split(".")[0] != _UNREAD
    )


def _is_compressed(message: Any, schema: Any) -> bool:
    """Try the batch with a body of zeros, which expands to nothing and which no codec accepts."""
    whole = np.frombuffer(message.serialize(), np.uint8)
    whole[len(whole) - message.body.size :] = 0
    try:
        _pyarrow().ipc.read_record_batch(_pyarrow().py_buffer(whole), schema)
    except OSError:
        return True
    return False


def _pyarrow() -> Any:
    return import_extra("pyarrow", "formats", "Reading Arrow files")
