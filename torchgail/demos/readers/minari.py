"""Minari datasets, read from their files so that nothing named in them is imported or made."""

import io
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from torchgail.demos.columns import Columns, listed
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.arrow_files import read_arrow, read_parquet, require, to_numpy
from torchgail.demos.readers.episodes import join_episodes
from torchgail.demos.readers.hdf5_files import Hdf5File
from torchgail.demos.rows import leaf_name, pack, row_size
from torchgail.demos.validation import blaming
from torchgail.errors import InputError, import_extra
from torchgail.spaces import Array, Leaf, Spaces

_PER_STEP = ("actions", "rewards", "terminations", "truncations")
_COLUMNS = ("observations", *_PER_STEP)


def minari_root() -> Path:
    """Return the folder in which Minari keeps datasets by id."""
    return Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()


def read_minari(folder: Path, spaces: Spaces) -> Columns:
    """Read the `data` folder of a dataset."""
    metadata = json.loads((folder / "metadata.json").read_bytes())
    episodes, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
    _check_spaces(metadata, spaces)
    SizeBudget().spend(2 * steps * row_size(spaces), f"{steps:,} steps")

    storage = metadata.get("data_format", "hdf5")
    if storage not in ("hdf5", "arrow", "parquet"):
        raise InputError(
            f"`data_format` is {listed([storage])}, expected hdf5, arrow or parquet. "
            "Save the dataset in one of those."
        )
    if storage == "hdf5":
        stored = _hdf5_episodes(folder, episodes, spaces)
    else:
        stored = _table_episodes(folder, episodes, spaces, storage)
    columns = join_episodes(f"Minari {storage}", stored)
    if (found := len(columns.arrays["actions"])) != steps:
        raise InputError(
            f"found {found:,} steps, but metadata.json announces {steps:,}. Copy the dataset again."
        )
    columns.rewards_are_real = True
    return columns


def _check_spaces(metadata: dict[str, Any], spaces: Spaces) -> None:
    """Refuse another environment's states or actions, even where their numbers are in range."""
    sizes = {"action_space": spaces.num_actions}
    if not spaces.is_nested and spaces.num_states and not spaces.row_shape:
        sizes["observation_space"] = spaces.num_states
    for name, size in sizes.items():
        recorded = json.loads(metadata.get(name, "{}"))
        if "n" in recorded and recorded["n"] != size:
            raise InputError(
                f"the recorded {name} has {recorded['n']} values, but the environment's has "
                f"{size}. Choose the environment that the demonstrations come from."
            )


def _hdf5_episodes(folder: Path, count: int, spaces: Spaces) -> Iterator[dict[str, Array]]:
    budget = SizeBudget()
    with Hdf5File(folder / "main_data.hdf5", budget) as file:
        for number in range(count):
            group = file.member(file.root, f"episode_{number}")
            with blaming(f"episode {number}"):
                datasets = {name: file.dataset(group, name) for name in _PER_STEP}
                parts = {}
                for leaf, dataset in file.leaves(group, "observations", spaces).items():
                    # JPEG frames are stored as one row of bytes each.
                    is_jpeg = _is_image(leaf) and dataset.ndim <= 2
                    parts[leaf] = _decode(dataset, leaf, budget) if is_jpeg else dataset[()]
                episode = {name: dataset[()] for name, dataset in datasets.items()}
            yield {"observations": pack(parts), **episode}


def _table_episodes(
    folder: Path, count: int, spaces: Spaces, storage: str
) -> Iterator[dict[str, Array]]:
    budget, read = SizeBudget(), read_arrow if storage == "arrow" else read_parquet
    for number in range(count):
        path = folder / str(number) / f"part-0.{storage}"
        with blaming(f"episode {number}"):
            table = read(path, _COLUMNS, budget)
            require(table, _COLUMNS, path)
            parts = {leaf: _leaf(table["observations"], leaf, budget) for leaf in spaces.leaves}
            # The last row holds the final observation; its other columns are padding.
            episode = {name: to_numpy(table[name], name)[:-1] for name in _PER_STEP}
        yield {"observations": pack(parts), **episode}


def _leaf(values: Any, leaf: Leaf, budget: SizeBudget) -> Array:
    name = leaf_name("observations", leaf)
    for key in map(str, leaf.path):
        if not hasattr(values, "field") or values.type.get_field_index(key) < 0:
            raise InputError(
                f"expected `{name}`, but found the type {listed([values.type])}. Check that the "
                "demonstrations come from this environment."
            )
        values = values.field(key)
    if _is_image(leaf) and values.type == "binary":
        return _decode(values.to_pylist(), leaf, budget)
    return to_numpy(values, name)


def _is_image(leaf: Leaf) -> bool:
    return leaf.dtype == "uint8" and len(leaf.shape) in (2, 3) and min(leaf.shape[:2]) >= 32


def _decode(frames: Any, leaf: Leaf, budget: SizeBudget) -> Array:
    jpeg = import_extra("PIL.JpegImagePlugin", "formats", "Reading JPEG observations")
    budget.spend(len(frames) * math.prod(leaf.shape), "the decoded images")
    images = np.empty((len(frames), *leaf.shape), np.uint8)
    for step, frame in enumerate(frames):
        image = jpeg.JpegImageFile(io.BytesIO(bytes(frame)))  # Reads the header only.
        shape = (image.height, image.width, *([] if image.mode == "L" else [image.layers]))
        if shape != leaf.shape:
            raise InputError(
                f"the image at step {step} has shape {shape}, but the environment gives "
                f"{leaf.shape}. Check that the demonstrations come from this environment."
            )
        images[step] = np.asarray(image)
    return images
