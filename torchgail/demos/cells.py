"""The numbers in cells that a table's parser left as text."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from torchgail.demos.readers.source import Place
from torchgail.errors import InputError, listed
from torchgail.spaces import Array

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "none": "nan", "null": "nan"}
# What NumPy and torch print around their values, and the info that `env.reset` returns beside them.
_PRINTING = re.compile(
    r"\b(?:dtype|device|requires_grad|grad_fn)=[^,)]+|\bshape=\([^)]*\)|,\s*\{.*\}\)$"
    r"|\b(?:np|numpy|torch)\.|\b(?:array|tensor|u?int\d*|float\d*|bool_?)\(|(?<=true|alse)_"
)
_BRACKETS = str.maketrans("[](),−", "     -")
_WITH_COMMA = re.compile(r"\s*[-+−]?\d*,\d+(e[-+]?\d+)?\s*", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2},\d{3}\s*")
_IN_ACCOUNTS = re.compile(r"\([^,(]*\)")  # There, (2) is minus 2.


def parse_text(columns: dict[Any, Array], place: Place) -> dict[Any, Array]:
    """Read numbers, truth values, and lists of them as Python prints them. A blank is NaN."""
    for name, values in columns.items():
        if values.dtype.kind in "OU" and values.ndim > 1:  # JSON's lists may hold text or null.
            with suppress(ValueError, TypeError):
                columns[name] = values.astype(np.float64)
    texts = {k: v.tolist() for k, v in columns.items() if v.dtype.kind in "OU" and v.ndim == 1}
    if not texts:
        return columns
    if has_commas := _has_decimal_commas(texts, place):
        for name in columns.keys() - texts.keys():
            values = columns[name]
            if values.dtype.kind == "f" and ((abs(values) > 1) & (values % 1 > 0)).any():
                texts[name] = values.tolist()  # To be refused, since a point may mark thousands.
    return columns | {name: _parse(cells, name, has_commas, place) for name, cells in texts.items()}


def cell_error(name: Any, place: str, found: str, expected: str) -> InputError:
    column = name + 1 if isinstance(name, int) else listed([name])
    return InputError(
        f"{place}, column {column} holds {found}, expected {expected}. "
        "Correct the cell, or remove the row if it is not a step."
    )


def _has_decimal_commas(texts: dict[Any, list[Any]], place: Place) -> bool:
    doubtful = None
    for name, cells in texts.items():
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and "," in cell:
                if not _WITH_COMMA.fullmatch(cell):
                    break
                if not _COULD_BE_THOUSANDS.fullmatch(cell):
                    return True
                doubtful = doubtful or (name, place(row), listed([cell]))
    if doubtful:
        raise cell_error(*doubtful, "no comma that may mark either decimals or thousands")
    return False


def _parse(cells: list[Any], name: Any, has_commas: bool, place: Place) -> Array:
    whole = "\0".join(map(str, cells)).casefold()
    if has_commas and "[" not in whole and "(" not in whole:
        whole = whole.replace(".", "?").replace(",", ".")
    texts = whole.split("\0")
    with suppress(ValueError):
        return np.array(texts, np.float64).reshape(len(cells))
    parsed = {text: _numbers(text.strip()) for text in set(texts)}
    rows = [parsed[text] for text in texts]
    width = next((len(row) for row in rows if row and row[0] == row[0]), 1)
    for index, row in enumerate(rows[: len(cells)]):
        if len(row) == 1 and row[0] != row[0]:
            rows[index] = row * width
        elif len(row) != width:
            number = f"a number like 2 or 0{',' if has_commas else '.'}5"
            expected = number if width == 1 else f"a list of {width} numbers"
            raise cell_error(name, place(index), listed([cells[index]]), expected)
    return np.array(rows).reshape(len(cells), *[width] * (width > 1))


def _numbers(text: str) -> list[float]:
    """Return no numbers for a cell that holds anything else."""
    if _IN_ACCOUNTS.fullmatch(text):
        return []
    words = (_PRINTING.sub(" ", text) if "(" in text or "_" in text else text).translate(_BRACKETS)
    try:
        return [float(_WORDS.get(word, word)) for word in (words or "nan").split()]
    except ValueError:
        return []
