"""Minari datasets, read from their files so that nothing named in them is imported or made."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.arrow_files import read_tables, table_columns
from torchgail.demos.readers.hdf5_files import numbered_episodes, opened_hdf5
from torchgail.demos.readers.numpy_files import read_whole
from torchgail.demos.readers.source import LazyColumns, Piece, Source, Stored
from torchgail.errors import InputError, import_extra, listed

_JPEG_START = b"\xff\xd8\xff\xe0"


def minari_root() -> Path:
    """Return the folder in which Minari keeps datasets by id."""
    return Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()


def read_minari(folder: Path, budget: SizeBudget) -> Source:
    """Read the `data` folder of a dataset."""
    metadata = json.loads((folder / "metadata.json").read_bytes())
    storage = metadata.get("data_format", "hdf5")
    if storage not in ("hdf5", "arrow", "parquet"):
        raise InputError(
            f"`data_format` is {listed([storage])}, expected hdf5, arrow or parquet. "
            "Save the dataset in one of those."
        )
    declared = {"steps": int(metadata["total_steps"])}
    for name, key in (("actions", "action_space"), ("states", "observation_space")):
        if (space := json.loads(metadata.get(key, "{}"))).get("type") == "Discrete":
            declared[name] = int(space["n"])
    pieces = (
        Piece(LazyColumns(episode, partial(_column, episode, budget)), is_episode=True)
        for episode in _episodes(folder, int(metadata["total_episodes"]), storage, budget)
    )
    return Source(f"Minari {storage}", pieces, rewards_are_real=True, declared=declared)


def _episodes(
    folder: Path, count: int, storage: str, budget: SizeBudget
) -> Iterator[Mapping[str, Any]]:
    if storage == "hdf5":
        with opened_hdf5(folder / "main_data.hdf5") as root:
            yield from (piece.columns for piece in numbered_episodes(root, count))
        return
    arrow = import_extra("pyarrow", "formats", "Reading Arrow files")
    for number in range(count):
        first, *more = read_tables(folder / str(number) / f"part-0.{storage}", budget)
        columns = table_columns(
            arrow.concat_tables(map(arrow.table, [first, *more])) if more else first
        )
        yield LazyColumns(columns, partial(_unpadded, columns))


def _unpadded(columns: Mapping[str, Any], name: str) -> Any:
    """The last row holds the final observation; its other columns are padding."""
    return columns[name] if name.startswith("observations") else columns[name][:-1]


def _column(episode: Mapping[str, Any], budget: SizeBudget, name: str) -> Any:
    values = episode[name]
    if not name.startswith("observations"):
        return values
    frames = read_whole(values, budget) if isinstance(values, Stored) else values
    # Images of 32×32 and more are stored as one row of JPEG bytes each.
    first: Any = frames[0] if len(frames) else None
    is_bytes = isinstance(first, bytes) or (np.ndim(first) == 1 and first.dtype == np.uint8)
    if not is_bytes or bytes(frames[0][:4]) != _JPEG_START:
        return frames
    jpeg = import_extra("PIL.JpegImagePlugin", "formats", "Reading JPEG observations")
    images = [jpeg.JpegImageFile(io.BytesIO(bytes(frame))) for frame in frames]  # Headers only.
    budget.spend(sum(x.height * x.width * x.layers for x in images), "the decoded images")
    return np.stack([np.asarray(images.pop()) for _ in frames][::-1])
