"""Parsing the numbers of a text table, a block of rows at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from torchgail.demos.columns import Place, listed
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.text_layout import TextLayout
from torchgail.demos.rows import table_width
from torchgail.errors import InputError, import_extra
from torchgail.spaces import Array, Spaces, one_line

_BLOCK_CELLS = 200_000
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}


@dataclass(frozen=True)
class Field:
    """The columns of a table that make up one array.

    Attributes:
        per_cell: How many numbers each cell lists, as in "[0.1 0.2]".
        is_label: The cells are names, which are numbered in order of appearance.
    """

    positions: list[int]
    dtype: DTypeLike = np.float64
    per_cell: int = 1
    is_label: bool = False


def observation_field(layout: TextLayout, positions: list[int], spaces: Spaces) -> Field:
    dtype = np.float32 if spaces.row_dtype == np.float32 else np.float64
    first_cell = "".join(layout.first_row[positions[0] :][:1])
    is_list = len(positions) == 1 and first_cell.startswith(("[", "("))
    return Field(positions, dtype, per_cell=table_width(spaces) if is_list else 1)


def read_table(layout: TextLayout, fields: Mapping[str, Field]) -> tuple[dict[str, Array], Place]:
    """Return each field as a [rows, columns] array, and a function that gives a row's line."""
    arrays = _allocate(layout, fields)
    labels: dict[str, int] = {}
    filled, blank_rows = 0, []
    for block in _blocks(layout, [f.positions[0] for f in fields.values() if f.is_label]):
        is_blank = _blank_rows(block)
        blank_rows.append(filled + np.cumsum(~is_blank)[is_blank])
        block = block[~is_blank]
        _check_width(block, layout)
        for name, field in fields.items():
            target = arrays[name][filled : filled + len(block)]
            parts = np.hsplit(target, len(field.positions))
            for position, part in zip(field.positions, parts, strict=True):
                cells = block[position]
                if field.is_label:
                    part[:, 0] = _number_labels(cells, labels, layout)
                else:
                    with np.errstate(over="ignore"):  # Infinities are refused later.
                        part[...] = _numbers(cells, field.per_cell, layout, name == "rewards")
        filled += len(block)
    rows_after_blanks = np.concatenate(blank_rows)

    def place(row: int) -> str:
        blanks = np.searchsorted(rows_after_blanks, row, side="right")
        return f"line {layout.skipped + blanks + row + 1}"

    return {name: array[:filled] for name, array in arrays.items()}, place


def _allocate(layout: TextLayout, fields: Mapping[str, Field]) -> dict[str, Array]:
    """Size the arrays by counting lines, which spares a second copy of them at the end."""
    SizeBudget().spend(layout.path.stat().st_size, "the text")
    with layout.open() as text:
        lines = 1 + sum(piece.count("\n") for piece in iter(lambda: text.read(2**20), ""))
    row_types = {
        name: np.dtype((field.dtype, (len(field.positions) * field.per_cell,)))
        for name, field in fields.items()
    }
    SizeBudget().spend(lines * sum(row.itemsize for row in row_types.values()), f"{lines:,} lines")
    return {name: np.empty(lines, row) for name, row in row_types.items()}


def _width(layout: TextLayout) -> int:
    return len(layout.header or layout.first_row)


def _blocks(layout: TextLayout, label_positions: list[int]) -> Iterator[Any]:
    pandas = import_extra("pandas", "formats", "Reading CSV files")
    # With a spare column, a row that has too many cells is seen and not silently shifted.
    width = max(_width(layout), len(layout.first_row)) + 1
    with layout.open() as text:
        for _ in range(layout.skipped):
            text.readline()
        try:
            yield from pandas.read_csv(
                text,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                decimal=layout.decimal,
                names=range(width),
                dtype=dict.fromkeys(label_positions, str),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(1, _BLOCK_CELLS // width),
            )
        except pandas.errors.ParserError as error:
            raise InputError(
                f"expected {_width(layout)} cells in every row; counting from line "
                f"{layout.skipped + 1}, the parser reports: {one_line(error)}. Correct that row."
            ) from error


def _blank_rows(block: Any) -> Array:
    blank = np.ones(len(block), bool)
    for _, cells in block.items():
        empty = cells.isna()
        if cells.dtype.kind == "O":
            empty |= cells.astype(str).str.strip() == ""
        blank &= empty.to_numpy(bool)
        if not blank.any():
            break
    return blank


def _check_width(block: Any, layout: TextLayout) -> None:
    surplus = block.iloc[:, _width(layout) :]
    if (has_surplus := ~_blank_rows(surplus)).any():
        raise InputError(
            f"line {_line(block.index[has_surplus][0], layout)} has more than the expected "
            f"{_width(layout)} cells. Correct the row; decimal commas need quotes or semicolons."
        )


def _number_labels(cells: Any, labels: dict[str, int], layout: TextLayout) -> Array:
    _refuse(cells, cells.isna().to_numpy(), layout, "the episode's number or name")
    codes, names = cells.factorize()
    numbers: Array = np.array([labels.setdefault(name.strip(), len(labels)) for name in names])[
        codes
    ]
    return numbers


def _numbers(cells: Any, per_cell: int, layout: TextLayout, may_be_empty: bool) -> Array:
    if cells.dtype.kind in "biuf" and per_cell == 1:
        numbers: Array = cells.to_numpy(np.float64)[:, None]
    else:
        numbers = _parse_text(cells, per_cell, layout.decimal)
    is_bad = np.asarray(np.isnan(numbers).any(axis=1))
    if may_be_empty:  # A column left empty throughout is simply absent.
        is_bad &= ~(cells.isna() | cells.isin(["nan", "NaN"])).to_numpy()
    expected = "a number" if per_cell == 1 else f"a list of {per_cell} numbers"
    _refuse(cells, is_bad, layout, f"{expected} like 2 or 0{layout.decimal}5")
    return numbers


def _parse_text(cells: Any, per_cell: int, decimal: str) -> Array:
    """Read the cells that the fast parser left as text. What is not a number becomes NaN."""
    numbers = np.full((len(cells), per_cell), np.nan)
    for row, cell in enumerate(cells.tolist()):
        text = str(cell).strip().strip("[]").casefold().replace("−", "-")
        if per_cell > 1:
            parts = text.strip("()").replace(",", " ").split()
        elif decimal == "," and isinstance(cell, str):
            parts = [] if "." in text else [text.replace(",", ".")]
        else:
            parts = [text]
        if len(parts) == per_cell:
            with suppress(ValueError):
                numbers[row] = [float(_TRUTH.get(part, part)) for part in parts]
    return numbers


def _refuse(cells: Any, is_bad: Array, layout: TextLayout, expected: str) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        column = listed([layout.header[cells.name]]) if layout.header else cells.name + 1
        found = "nothing" if cells.isna().iloc[row] else listed([cells.iloc[row]])
        raise InputError(
            f"line {_line(cells.index[row], layout)}, column {column} holds {found}, expected "
            f"{expected}. Correct the cell, or remove the row if it is not a step."
        )


def _line(index: int, layout: TextLayout) -> int:
    return layout.skipped + index + 1
