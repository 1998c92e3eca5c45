"""Observations and actions kept apart, as two tables with no episode boundaries."""

from pathlib import Path

import numpy as np

from torchgail.demos.columns import Place, row_number
from torchgail.demos.readers.numpy_files import read_npy
from torchgail.demos.readers.text_layout import TextLayout, find_layout
from torchgail.demos.readers.text_table import Field, observation_field, read_table
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces


def read_half(path: Path, column: str, spaces: Spaces, *, is_npy: bool) -> tuple[Array, Place]:
    """Read the table of "observations" or of "actions"."""
    if is_npy:
        return read_npy(path), row_number
    layout = find_layout(path, has_header=False)
    cells = layout.first_row
    positions = list(range(len(cells) - (not cells[-1])))  # A delimiter may end every line.
    if column == "actions":
        field = Field(positions)
    else:
        _refuse_numbered_header(layout, spaces)
        field = observation_field(layout, positions, spaces)
    arrays, place = read_table(layout, {column: field})
    return arrays[column], place


def _refuse_numbered_header(layout: TextLayout, spaces: Spaces) -> None:
    cells = layout.first_row
    has_fractions = any(np.dtype(leaf.dtype).kind == "f" for leaf in spaces.leaves)
    if has_fractions and len(cells) > 1 and cells == list(map(str, range(len(cells)))):
        raise InputError(
            f"line {layout.skipped + 1} counts 0, 1, ..., so it may be a header or a step. If "
            "pandas wrote the tables, save both with header=False; if it is a step, write 0.0."
        )
